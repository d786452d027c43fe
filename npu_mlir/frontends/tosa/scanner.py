"""The tokens of MLIR text, read on demand."""

import re
from collections.abc import Callable
from typing import NoReturn, TypeVar

from npu_mlir.diagnostics import CompileError

T = TypeVar("T")

WORD = re.compile(r"[A-Za-z_][\w$.]*")
STRING = re.compile(r'"(?:[^"\\\n]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"')

_BLANK = re.compile(r"(?:\s+|//.*)*+")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_LETTERS = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_BRACKET = re.compile(rf"->|[<>]|{STRING.pattern}")


class Scanner:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self._line, self._counted = 1, 0
        self.seek(0)

    def seek(self, position: int) -> None:
        blank = _BLANK.match(self.text, position)
        assert blank is not None
        self.position = blank.end()

    @property
    def at_end(self) -> bool:
        return self.position == len(self.text)

    @property
    def place(self) -> str:
        self._line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position
        return f"{self.name}:{self._line}"

    def sees(self, token: str | tuple[str, ...]) -> bool:
        return self.text.startswith(token, self.position)

    def take(self, token: str) -> bool:
        """A keyword must stand alone."""
        word = WORD.match(self.text, self.position)
        if found := word[0] == token if word else self.sees(token):
            self.seek(self.position + len(token))
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.expected(f"'{token}'")

    def match(self, pattern: re.Pattern[str]) -> str | None:
        if (found := pattern.match(self.text, self.position)) is None:
            return None
        self.seek(found.end())
        return found[0]

    def need(self, pattern: re.Pattern[str], what: str) -> str:
        return self.match(pattern) or self.expected(what)

    def string(self) -> str:
        quoted = self.need(STRING, "a string that ends on its line")[1:-1].encode()
        plain = _ESCAPE.sub(lambda m: _LETTERS.get(m[1]) or bytes.fromhex(m[1].decode()), quoted)
        return plain.decode(errors="replace")

    def listed(self, opening: str, item: Callable[[], T], closing: str) -> list[T]:
        self.expect(opening)
        items = [] if self.sees(closing) else [item()]
        while items and self.take(","):
            items.append(item())
        self.expect(closing)
        return items

    def bracketed(self) -> str:
        """Whatever stands between a '<' and its '>'."""
        self.expect("<")
        depth, start = 1, self.position
        for found in _BRACKET.finditer(self.text, start):
            depth += {"<": 1, ">": -1}.get(found[0], 0)
            if not depth:
                break
        else:
            self.fail("a '<' is never closed; check that the file is whole")
        self.seek(found.end())
        return self.text[start : found.start()].strip()

    def expected(self, what: str) -> NoReturn:
        if self.at_end:
            self.fail(f"expected {what}, but the text ends; check that the file is whole")
        found = self.text[self.position : self.position + 20].split()[0]
        self.fail(f"expected {what}, not '{found}'; correct it, or print the file again with MLIR")

    def fail(self, message: str) -> NoReturn:
        raise CompileError(f"{self.place}: {message}")
