"""Parses a module of tosa ops: generic, or in any of the custom forms since TOSA 1.0."""

import re
from typing import Any

from npu_mlir.frontends.tosa.attributes import BANGED, HASHED, SYMBOL, AttributeParser
from npu_mlir.frontends.tosa.records import File, Operation, TensorType
from npu_mlir.frontends.tosa.scanner import WORD
from npu_mlir.ir.limits import check_op_count

_VALUE = re.compile(r"%[\w$.-]+(?:#[0-9]+)?")
_COUNT = re.compile(r"[0-9]{1,4}")
_LABEL = re.compile(r"\^[\w$.-]+")
_VISIBILITY = re.compile(r"(?:public|private|nested)\b")
_WITH_REGIONS = ("tosa.cond_if", "tosa.while_loop")


def parse(text: str, name: str) -> File:
    parser = _Parser(text, name)
    try:
        return parser.read()
    except RecursionError:
        parser.fail("the text is nested too deeply; check that it is a model")


class _Parser(AttributeParser):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        self._file, self._count = File(), 0

    def read(self) -> File:
        while not self.at_end:
            if self.take("{-#"):
                self._metadata()
            elif name := self.match(HASHED) or self.match(BANGED):
                self.expect("=")
                if self.sees("loc("):
                    self._file.locations[name] = self.location()
                else:
                    self.aliases[name] = self.type() if name[0] == "!" else self.attribute()
            else:
                self._operation()
        return self._file

    def _metadata(self) -> None:
        def section() -> Any:
            key = self.string() if self.sees('"') else self.need(WORD, "a resource's name")
            self.expect(":")
            value = dict(self.listed("{", section, "}")) if self.sees("{") else self.attribute()
            if isinstance(value, str):
                self._file.resources[key] = value
            return key, value

        while not self.take("#-}"):
            section()
            self.take(",")

    def _operation(self) -> Operation:
        check_op_count(count := self._count + 1)
        self._count, place, results = count, self.place, self._results()
        is_generic = self.sees('"')
        kind = self.string() if is_generic else self.need(WORD, "an op")
        op = Operation({"return": "func.return", "module": "builtin.module"}.get(kind, kind), place)
        op.results = results
        if is_generic:
            self._generic(op)
        elif op.kind == "builtin.module":
            self.match(SYMBOL)
            self._attributes_and_body(op)
        elif op.kind == "func.func":
            self._function(op)
        elif op.kind == "func.return":
            op.operands = self._operands()
            while op.operands and (self.take(":") or self.take(",")):
                self.type()
        elif kind in _WITH_REGIONS:
            self.fail(f"{kind} is not supported; export the model without control flow")
        elif kind.startswith("tosa."):
            self._custom(op)
        else:
            self.fail(f"{kind} is no tosa op; lower it to tosa, or inline it if it is a call")
        op.location = self.location()
        if op.kind == "func.func" and op.body:
            self._file.functions.append(op)
        return op

    def _results(self) -> list[str]:
        results = []
        while name := self.match(_VALUE):
            count = int(self.need(_COUNT, "a count")) if self.take(":") else 0
            results += [f"{name}#{index}" for index in range(count)] or [name]
            if not self.take(","):
                self.expect("=")
                break
        return results

    def _operands(self) -> list[str]:
        operands = [self._value()] if self.sees("%") else []
        while operands and self.take(","):
            operands.append(self._value())
        return operands

    def _value(self) -> str:
        return self.need(_VALUE, "a value")

    def _generic(self, op: Operation) -> None:
        op.operands = self.listed("(", self._value, ")")
        if self.take("<"):
            op.attributes = self.dictionary()
            self.expect(">")
        if self.sees("("):
            self.listed("(", lambda: self._region(op), ")")
        if self.sees("{"):
            op.attributes |= self.dictionary()
        self.expect(":")
        op.types = self.result_types()

    def _custom(self, op: Operation) -> None:
        """Attributes come as `{name = value}`, `name(value)` or `name<VALUE>`."""
        op.operands = self._operands()
        while not self.take(":"):
            if self.sees("{"):
                op.attributes |= self.dictionary()
                continue
            name = self.need(WORD, "an attribute or ':'")
            if self.sees("<"):
                op.attributes[name] = self.bracketed()
            else:
                self.expect("(")
                op.attributes[name] = self.attribute()
                self.expect(")")
        op.types = self.result_types()

    def _function(self, op: Operation) -> None:
        def result() -> dict[str, Any]:
            types.append(self.type())
            return self.dictionary() if self.sees("{") else {}

        types: list[TensorType] = []
        op.attributes["sym_visibility"] = self.match(_VISIBILITY)
        op.attributes["sym_name"] = self.need(SYMBOL, "the function's name")[1:].strip('"')
        arguments = self.listed("(", self._argument, ")")
        op.arguments = [(name, type) for name, type, _ in arguments]
        op.attributes["arg_attrs"] = [attributes for *_, attributes in arguments]
        if self.take("->"):
            if self.sees("("):
                op.attributes["res_attrs"] = self.listed("(", result, ")")
            else:
                types.append(self.type())
        op.attributes["function_type"] = types
        self._attributes_and_body(op)

    def _argument(self) -> tuple[str, TensorType, dict[str, Any]]:
        """That of a function without a body has no name."""
        if name := self.match(_VALUE):
            self.expect(":")
        type, attributes = self.type(), self.dictionary() if self.sees("{") else {}
        self.location()
        return name or "", type, attributes

    def _attributes_and_body(self, op: Operation) -> None:
        if self.take("attributes"):
            op.attributes |= self.dictionary()
        if self.sees("{") and not self.sees("{-#"):
            self._region(op)

    def _region(self, op: Operation) -> None:
        self.expect("{")
        if self.match(_LABEL):
            arguments = self.listed("(", self._argument, ")") if self.sees("(") else []
            op.arguments = [(name, type) for name, type, _ in arguments]
            self.expect(":")
        body = []
        while not self.take("}"):
            body.append(self._operation())
        op.body = body
