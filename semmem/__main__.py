from semmem.cli import program

program()
