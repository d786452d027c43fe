"""What a file is to hold: bytes, or pieces that are made as they are written."""

import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self


class SideFile(bytes):
    """The bytes of a file that the user did not name. Any that we wrote starts with `signature`."""

    signature: re.Pattern[bytes]

    @classmethod
    def of(cls, content: bytes, signature: re.Pattern[bytes]) -> Self:
        side = cls(content)
        side.signature = signature
        return side


@dataclass(frozen=True)
class Streamed:
    """Each call of `pieces` gives them anew. With a `signature`, it is a side file."""

    pieces: Callable[[], Iterable[bytes]]
    signature: re.Pattern[bytes] | None = None


Content = bytes | Streamed


def as_side_file(content: Content, signature: re.Pattern[bytes]) -> Content:
    if isinstance(content, Streamed):
        return replace(content, signature=signature)
    return SideFile.of(content, signature)


def pieces_of(content: Content) -> Iterable[bytes]:
    return content.pieces() if isinstance(content, Streamed) else [content]


def joined(content: Content) -> bytes:
    if not isinstance(content, Streamed):
        return content
    whole = io.BytesIO()  # which hands over its bytes without a copy
    whole.writelines(content.pieces())
    signature = content.signature
    return SideFile.of(whole.getvalue(), signature) if signature else whole.getvalue()
