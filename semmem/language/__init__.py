"""What semmem knows about words, sentences and names. Pure functions."""
