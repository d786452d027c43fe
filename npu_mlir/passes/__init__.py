"""The passes, one a file, and the named pipelines."""
