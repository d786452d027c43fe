"""The pipeline for each format, which its emitter runs on a copy of the model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from npu_mlir.ir.passes import Pass, Pipeline
from npu_mlir.passes.export.broadcast_prelu import BroadcastPrelu
from npu_mlir.passes.export.cast_through_signed import CastThroughSigned
from npu_mlir.passes.export.check_deployable import CheckDeployable
from npu_mlir.passes.export.check_exportable import CheckExportable
from npu_mlir.passes.export.check_int8 import CheckInt8
from npu_mlir.passes.export.check_int32 import CheckInt32
from npu_mlir.passes.export.compare_steps import CompareSteps
from npu_mlir.passes.export.compute_in_floats import ComputeInFloats
from npu_mlir.passes.export.drop_wide_casts import DropWideCasts
from npu_mlir.passes.export.expand_floats import ExpandFloats
from npu_mlir.passes.export.expand_for_ascend import ExpandForAscend
from npu_mlir.passes.export.expand_functions import ExpandFunctions
from npu_mlir.passes.export.expand_hadamard import ExpandHadamard
from npu_mlir.passes.export.expand_integers import ExpandIntegers
from npu_mlir.passes.export.expand_lookups import ExpandLookups
from npu_mlir.passes.export.gather_to_slices import GatherToSlices
from npu_mlir.passes.export.join_batch import JoinBatch
from npu_mlir.passes.export.lower_rank import LowerRank
from npu_mlir.passes.export.narrow_moves import NarrowMoves
from npu_mlir.passes.export.place_casts import PlaceCasts
from npu_mlir.passes.export.quantize_by_product import QuantizeByProduct
from npu_mlir.passes.export.simplify_pools import SimplifyPools
from npu_mlir.passes.export.split_concats import SplitConcats
from npu_mlir.passes.export.split_groups import SplitGroups
from npu_mlir.passes.export.split_padding import SplitPadding
from npu_mlir.passes.export.split_residuals import SplitResiduals
from npu_mlir.passes.export.strip_placement import StripPlacement
from npu_mlir.passes.export.tabulate_rescales import TabulateRescales
from npu_mlir.passes.export.unpack_weights import UnpackWeights
from npu_mlir.passes.export.unroll_loops import UnrollLoops
from npu_mlir.passes.simplify.expand_fft import ExpandFft
from npu_mlir.passes.transformer.split_transformers import SplitTransformers


def _plain_graph(unpack: UnpackWeights) -> Iterator[Pass]:
    """No placement, fused adds or loops, and only the packed weights that the format has."""
    yield from (CheckExportable(), StripPlacement(), SplitTransformers(), JoinBatch(), unpack)
    yield from (ExpandHadamard(), SplitResiduals(), UnrollLoops())


@dataclass(frozen=True)
class LegalizeForTflite(Pipeline):
    """From a compiled int8 model to the npu ops that TFLite Micro has."""

    name = "legalize-for-tflite"

    def stages(self) -> Iterator[Pass]:
        yield from _plain_graph(UnpackWeights("TFLite"))
        yield from (CheckInt32("TFLite"), CompareSteps(), TabulateRescales())
        yield from (ExpandIntegers(), CastThroughSigned(), SimplifyPools(same_padding=True))
        yield from (GatherToSlices(), SplitConcats(), BroadcastPrelu(), LowerRank())
        yield from (NarrowMoves(), CheckInt8("TFLite"))


@dataclass(frozen=True)
class LegalizeForTosa(Pipeline):
    """From a compiled int8 model to the npu ops that TOSA has. With `floats`, from any model."""

    name = "legalize-for-tosa"
    floats: bool = False

    def stages(self) -> Iterator[Pass]:
        yield from _plain_graph(UnpackWeights("TOSA"))
        yield from (CheckInt32("TOSA"), CompareSteps(), TabulateRescales())
        if self.floats:
            yield from (QuantizeByProduct(), ComputeInFloats(), ExpandLookups(), ExpandFloats())
        yield from (ExpandIntegers(), CastThroughSigned(), SimplifyPools(), SplitGroups())
        yield from (GatherToSlices(), SplitConcats(), LowerRank())
        if not self.floats:
            yield CheckInt8("TOSA")


@dataclass(frozen=True)
class LegalizeForOnnx(Pipeline):
    """From a compiled model of any precision to the npu ops that ONNX has."""

    name = "legalize-for-onnx"

    def stages(self) -> Iterator[Pass]:
        yield from _plain_graph(UnpackWeights("ONNX"))
        yield from (ExpandIntegers(), SimplifyPools(), BroadcastPrelu(), ExpandFunctions())


@dataclass(frozen=True)
class LegalizeForAscend(Pipeline):
    """From tf and quant ops to those of a deploy graph in `format`.

    Its only casts are to and from int8 with one scale, or from stored weights.
    """

    name = "legalize-for-ascend"
    format: Literal["onnx", "pb"] = "onnx"

    def stages(self) -> Iterator[Pass]:
        yield from (ExpandFft(), ExpandHadamard(), CheckDeployable(), DropWideCasts())
        yield ExpandFunctions() if self.format == "onnx" else SplitPadding()
        yield from (PlaceCasts(), ExpandForAscend())
