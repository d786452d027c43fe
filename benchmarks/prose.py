"""English text that needs no download: the language reference, as `help()` prints it."""

import random
from pydoc_data.topics import topics

SHORTEST = 20  # words


def paragraphs() -> tuple[list[str], list[str]]:
    """Some to calibrate, and others to evaluate. Code, tables and lists are left out."""
    blocks = (block for text in topics.values() for block in text.split("\n\n"))
    words = (block.split() for block in blocks if block[:1].isupper())
    # Topics overlap, so one paragraph could otherwise be in both halves.
    found = sorted({" ".join(each) for each in words if len(each) >= SHORTEST})
    random.Random(0).shuffle(found)
    return found[::2], found[1::2]
