"""What one tile of a group must hold and compute, found from its last step backward."""

from collections.abc import Mapping, Sequence

from npu_mlir.cvi.passes.tile.images import Box, Image, Step, hull, split_rows

Grid = tuple[int, ...]
"""How many tiles there are along the channels, the rows and the columns."""


def share(image: Image, grid: Grid, position: Sequence[int], lanes: int) -> Box:
    """The part of a group's result that one tile owes. The first tiles are the larger."""
    box = []
    for length, count, index, unit in zip(
        image.frame.shape[1:], grid, position, (lanes, 1, 1), strict=True
    ):
        size, extra = divmod(-(-length // unit), count)
        box.append(
            range(*(min((n * size + min(n, extra)) * unit, length) for n in (index, index + 1)))
        )
    return tuple(box)


class Needs:
    """`boxes` has what the tile holds of each image. It computes or loads only the `fresh` part.

    The rest is a halo, which an earlier tile keeps for it. `previous` has the boxes of those.
    """

    def __init__(
        self, grid: Grid, position: Sequence[int], lanes: int, previous: Mapping[Image, Box]
    ) -> None:
        self._grid, self._position, self._lanes, self.previous = grid, position, lanes, previous
        self.boxes: dict[Image, Box] = {}
        self.fresh: dict[Image, Box] = {}
        self.owed: dict[Image, Box] = {}
        self.last_readers: dict[Image, int] = {}
        self.held: set[Image] = set()  # a copy needs neither its source nor its result held

    def visit(self, step: Step, end: int) -> Box | None:
        """What a step computes, once the later steps of a group up to `end` have been told."""
        image = step.image
        if image in self.boxes or not step.only_copies:
            self.held.add(image)
        is_exported = image.is_stored or not image.readers or image.readers[-1] >= end
        if is_exported and all(owed := share(image, self._grid, self._position, self._lanes)):
            self.owed[image], self.boxes[image] = owed, hull(self.boxes.get(image), owed)
        if image in self.boxes and (fresh := self.split(image)[1]):
            self.fresh[image] = fresh
        return self.fresh.get(image)

    def read(self, step: Step, index: int, inputs: Mapping[Image, Box]) -> None:
        for image, box in inputs.items():
            self.boxes[image] = hull(self.boxes.get(image), box)
            self.last_readers.setdefault(image, index)
        self.held.update(() if step.only_copies else inputs)

    def split(self, image: Image) -> tuple[Box | None, Box | None]:
        """Its halo, and its fresh part."""
        return split_rows(
            self.boxes[image], self.previous.get(image) if image in self.held else None
        )

    def overwritten_by(self, step: Step, index: int) -> Image | None:
        """An input whose slot the step's result can take."""
        box = self.fresh.get(step.image)
        spent = (
            x
            for x in step.overwritable
            if self.last_readers.get(x) == index and self.boxes[x] == box
        )
        return next(spent, None) if box == self.boxes.get(step.image) else None
