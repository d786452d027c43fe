"""Passes that tidy an imported graph, and the patterns that they are made of."""
