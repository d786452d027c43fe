"""Thin adapters that take the vendors' calls, files and option names into the one pipeline."""
