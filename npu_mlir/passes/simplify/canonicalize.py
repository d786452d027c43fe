"""The `canonicalize` pass."""

from dataclasses import dataclass

from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import Pattern, rewrite
from npu_mlir.passes.simplify import arithmetic, linear, movement, spectra
from npu_mlir.passes.simplify.duplicates import merge_duplicates
from npu_mlir.passes.simplify.loops import simplify_loops

_PATTERNS = (*arithmetic.PATTERNS, *movement.PATTERNS, *linear.PATTERNS, *spectra.PATTERNS)


@dataclass(frozen=True)
class Canonicalize(Pass):
    """Fold constants, drop needless ops, and give the rest one spelling.

    - Identities, repeated ops and dead code go, as do a loop's unused results and carried values.
      A loop of one step is inlined.
    - Constants stand on the right. Subtracting or dividing by one becomes adding or multiplying,
      a scalar bound becomes a clamp, and a power of 2, 0.5, -0.5 or -1 becomes its own op. A
      division stays if a floor, a cast, a comparison, a root or a quantize could show its last bit.
    - Chains of clamps, reshapes, transposes or slices become one op. An evenly spaced gather
      becomes a slice, and a slice of one part of a concatenation reads that part.
    - A convolution takes over the zero padding before it and, like a dense layer, the bias after
      it. With several groups of one input each, it becomes depthwise. A reshape between a layer and
      its activation moves behind both. A max pool takes over padding with minus infinity.
    - A Fourier transform takes over the sum of its parts' squares, and the root of that.
    - Last, a transpose that only moves axes of length one becomes a reshape.

    Quantized constants stay quantized, and every rounding of a quantized model stays as it is.
    """

    name = "canonicalize"

    def run(self, function: Function) -> None:
        _simplify(function, *_PATTERNS)
        if rewrite(function, movement.transpose_to_reshape):
            _simplify(function, *_PATTERNS, movement.transpose_to_reshape)


def _simplify(function: Function, *patterns: Pattern) -> None:
    # Duplicates go first: an op that seems to have one reader may have a twin with another.
    merge_duplicates(function)
    rewrite(function, *patterns)
    while simplify_loops(function) + merge_duplicates(function):
        rewrite(function, *patterns)
