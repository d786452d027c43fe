"""Fuses the many small ops of a transformer's layers, and takes them apart again."""
