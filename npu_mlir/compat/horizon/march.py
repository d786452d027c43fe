"""Which BPU the calls compile for when they are not told."""

from enum import StrEnum

from npu_mlir.diagnostics import CompileError


class March(StrEnum):
    BAYES = "bayes"
    BERNOULLI2 = "bernoulli2"


_default = March.BAYES


def set_march(march: str) -> None:
    global _default
    _default = resolve_march(march)


def get_march() -> March:
    return _default


def resolve_march(march: str | None) -> March:
    try:
        return _default if march is None else March(str(march).lower())
    except ValueError:
        raise CompileError(f"march cannot be {march!r}; choose {' or '.join(March)}") from None
