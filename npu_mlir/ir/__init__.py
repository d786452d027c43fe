"""The machinery that every dialect and pass shares."""
