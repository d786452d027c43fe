"""The command line and the Markdown that the benchmarks share."""

import argparse
import logging
import sys
from pathlib import Path


def choose(rows: dict, words: list[str]) -> dict:
    """The rows whose names hold any of the words, or all of them if there is no word."""
    for word in words:
        if not any(word.lower() in name.lower() for name in rows):
            sys.exit(f"no row has '{word}' in its name; the rows are: {', '.join(rows)}")
    return {
        name: row
        for name, row in rows.items()
        if not words or any(word.lower() in name.lower() for word in words)
    }


def command_line(description: str, rows: dict) -> tuple[Path, dict]:
    """The corpus and the chosen rows."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="the folder with manifest.json")
    parser.add_argument("words", nargs="*", help=f"choose among: {', '.join(rows)}")
    args = parser.parse_args()
    if not (args.corpus / "manifest.json").is_file():
        parser.error(f"{args.corpus} has no manifest.json")
    logging.disable(logging.WARNING)
    return args.corpus, choose(rows, args.words)


def print_tables(tables: dict, words: list[str]) -> None:
    """The first word chooses among the tables, and the others among their rows."""
    for lines in choose(tables, words[:1]).values():
        for line in lines(words[1:]):
            print(line, flush=True)
        print()


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1))


def print_row(*cells: object) -> None:
    print("|", *(f"{cell} |".lstrip() for cell in cells), flush=True)
