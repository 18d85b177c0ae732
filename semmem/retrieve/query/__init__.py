"""SQL and patterns over stored text. Neither ever touches the store's own tables.

`databases` builds a private SQLite database from each source that is named, and `sandbox` runs the
statement on those in a process of its own, which is what bounds its time and memory.
"""
