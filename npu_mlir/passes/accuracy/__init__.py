"""Statistics from sample data, and the passes that use them to keep a model accurate."""
