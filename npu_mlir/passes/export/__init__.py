"""Passes that make a graph legal for another runtime."""
