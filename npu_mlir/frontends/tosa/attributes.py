"""Parses MLIR's types, attributes and locations into plain values."""

import re
from typing import Any

from npu_mlir.frontends.tosa.records import Alias, Elements, Location, TensorType, number
from npu_mlir.frontends.tosa.scanner import STRING, WORD, Scanner

HASHED = re.compile(r"#[\w$.-]+")
BANGED = re.compile(r"![\w$.-]+")
SYMBOL = re.compile(rf"@(?:[\w$.-]+|{STRING.pattern})")

_NUMBER = re.compile(r"-?(?:0x[0-9A-Fa-f]+|[0-9]+(?:\.[0-9]*(?:[eE][-+]?[0-9]+)?)?)")
_TENSOR = re.compile(r"((?:(?:[0-9]{1,18}|\?|\*)\s*x\s*)*)(.+)", re.DOTALL)
_QUANT = re.compile(
    r"!quant\.uniform<([iu][0-9]+)(?:<[^>]*>)?:\w+(?::[0-9]+,.*|,([^:>]+)(?::(-?[0-9]+))?>)"
)
_LINES = re.compile(r"(?::\s*[0-9]+\s*)+(?:to\s*[0-9]*\s*:\s*[0-9]+)?")


class AttributeParser(Scanner):
    """xDSL's parser misreads floats in hex, and keeps resources for the whole process."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        self.aliases: dict[str, Any] = {}

    def type(self) -> TensorType:
        """Any other type than a tensor or a shape is only a name, in `scalar`."""
        name = self.match(BANGED) or self.need(WORD, "a type")
        if not self.sees("<"):
            return self._alias(name) if name.startswith("!") else TensorType((), name)
        inner = self.bracketed()
        if name == "!tosa.shape":
            return TensorType((None,), "index")
        if name != "tensor" or not (parts := _TENSOR.fullmatch(inner)):
            return self._element(f"{name}<{inner}>")
        lengths = parts[1].replace("x", " ").split()
        shape = None if "*" in lengths else tuple(None if n == "?" else int(n) for n in lengths)
        return self._element(parts[2])._replace(shape=shape)

    def _element(self, text: str) -> TensorType:
        if BANGED.fullmatch(text):
            return self._alias(text)
        if not (quant := _QUANT.match(re.sub(r"\s", "", text))):
            return TensorType((), text[:40])
        steps = (self._number(quant[2], "f64"), int(quant[3] or 0)) if quant[2] else None
        return TensorType((), quant[1].replace("u", "ui"), steps)

    def _alias(self, name: str) -> TensorType:
        if not isinstance(type := self.aliases.get(name), TensorType):
            self.fail(f"the type {name} is not defined; define it above, or spell it out")
        return type

    def types(self) -> list[TensorType]:
        return self.listed("(", self.type, ")") if self.sees("(") else [self.type()]

    def result_types(self) -> list[TensorType]:
        """Of `(operands) -> results`."""
        types = self.types()
        return self.types() if self.take("->") else types

    def dictionary(self) -> dict[str, Any]:
        def entry() -> tuple[str, Any]:
            key = self.string() if self.sees('"') else self.need(WORD, "an attribute's name")
            return key, self.attribute() if self.take("=") else True

        return dict(self.listed("{", entry, "}"))

    def attribute(self) -> Any:
        """An enumerator is its name, and so is a type."""
        if self.sees('"'):
            return self.string()
        if self.sees("["):
            return self.listed("[", self.attribute, "]")
        if self.sees("{"):
            return self.dictionary()
        if self.sees("("):
            return self.result_types()
        if self.sees("!"):
            return self.type()
        if word := self.match(_NUMBER):
            scalar = self.type().scalar if self.take(":") else "f64" if "." in word else "i64"
            return self._number(word, scalar)
        name = self.match(SYMBOL) or self.match(HASHED) or self.need(WORD, "an attribute")
        if not self.sees("<"):
            return {"true": True, "false": False}.get(name, self.aliases.get(name, name))
        inner = self.bracketed()
        if name in ("dense", "dense_resource"):
            self.expect(":")
            is_resource = name != "dense"
            return Elements(inner.strip('"') if is_resource else inner, self.type(), is_resource)
        if name == "array":
            scalar, _, words = map(str.strip, inner.partition(":"))
            return [self._number(word.strip(), scalar) for word in words.split(",") if words]
        return inner

    def _number(self, word: str, scalar: str) -> float:
        try:
            return number(word, scalar)
        except (ValueError, OverflowError):
            self.fail(f"'{word[:20]}' is no {scalar}; correct it")

    def location(self) -> Location:
        """The names in a `loc(...)`, if one follows."""
        return self._within_parentheses() if self.take("loc") else []

    def _within_parentheses(self) -> Location:
        self.expect("(")
        parts = self._location_parts()
        if self.take("at"):
            parts += self._location_parts()
        self.expect(")")
        return parts

    def _location_parts(self) -> Location:
        if alias := self.match(HASHED):
            return [Alias(alias)]
        if self.take("unknown"):
            return []
        if self.take("callsite"):
            return self._within_parentheses()
        if self.take("fused"):
            if self.sees("<"):
                self.bracketed()
            return [name for part in self.listed("[", self._location_parts, "]") for name in part]
        name = self.string()
        if self.match(_LINES):
            return []
        return [name, *(self._within_parentheses() if self.sees("(") else [])]
