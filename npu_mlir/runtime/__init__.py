"""The C runtime, its command set and its Python binding."""
