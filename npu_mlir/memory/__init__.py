"""Allocators over plain buffers. Nothing here knows the IR."""
