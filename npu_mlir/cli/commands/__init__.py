"""The commands of npuc, one a file."""
