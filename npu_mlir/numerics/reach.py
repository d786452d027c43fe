"""Which input rows a range of output rows reads. Columns work the same way."""

from typing import NamedTuple


class Reach(NamedTuple):
    """A window along one axis, with `padding` before the input. The default is elementwise."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 0

    def span(self, count: int) -> int:
        """The rows that `count` adjacent output rows read, padding included."""
        return (count - 1) * self.stride + (self.size - 1) * self.dilation + 1

    def inputs(self, outputs: range, length: int) -> range:
        """The rows that `outputs` read of an input with `length` rows: none if all are padding."""
        first = outputs.start * self.stride - self.padding
        end = first + self.span(len(outputs))
        return range(min(max(first, 0), length), min(max(end, 0), length))

    def padding_of(self, outputs: range, length: int) -> int:
        """The padding that `outputs` need if the input is cut to the rows that they read."""
        return self.inputs(outputs, length).start + self.padding - outputs.start * self.stride


InputWindow = tuple[Reach | None, ...]
"""For each axis of a result: what it reads along that axis of an operand. None is any of it."""
