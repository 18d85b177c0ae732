"""The memory served to other programs."""
