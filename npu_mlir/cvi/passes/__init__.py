"""The back end's passes: expand, select, alias-concats, tile, prefetch, place and synchronize."""
