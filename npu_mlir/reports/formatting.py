"""Names and figures as short text, for pages, pictures and the terminal."""

LONGEST_NAME = 72


def printable(text: str) -> str:
    """Control characters, which XML forbids and terminals obey, become their escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def brief(name: str) -> str:
    """A name that fits a column. TFLite's converter joins those of fused layers by semicolons."""
    if len(name) > LONGEST_NAME and ";" in name:
        name = f"{name.partition(';')[0]};…"
    return printable(name if len(name) <= LONGEST_NAME else f"…{name[1 - LONGEST_NAME :]}")


def duration(microseconds: float) -> str:
    return _scaled(microseconds, 1000, ("µs", "ms", "s"))


def size(nbytes: float) -> str:
    return _scaled(nbytes, 1024, ("B", "KiB", "MiB", "GiB"))


def count(number: float) -> str:
    return _scaled(number, 1000, ("", "k", "M", "G"))


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def _scaled(number: float, step: int, units: tuple[str, ...]) -> str:
    """Three significant digits, in the largest unit that leaves one before the point."""
    power = max(p for p in range(len(units)) if not p or number >= step**p)
    number /= step**power
    digits = f"{number:.3g}" if 0.01 <= number < 100 else f"{number:.0f}"
    return f"{digits} {units[power]}".strip()
