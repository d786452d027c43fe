"""The options of custom operators, which are bytes that usually hold a FlexBuffers map."""

from contextlib import suppress
from typing import Any

from npu_mlir.frontends.tflite.schema import DAMAGE, Operator

_WITH_MAPS: tuple[str, ...] = ("Signal", "TFLite_Detection_PostProcess", "AudioSpectrogram", "Mfcc")
_WITH_MAPS += ("Landmarks2TransformMatrix", "TransformTensorBilinear", "AvgPool3D", "MaxPool3D")


def map_in(options: bytes) -> dict[str, Any] | None:
    from flatbuffers import flexbuffers

    with suppress(*DAMAGE, RecursionError):
        return dict(flexbuffers.GetRoot(options).AsMap.Value)
    return None


def with_named_options(op: Operator) -> Operator:
    """Names that start with an underscore are the converter's notes to itself."""
    if not op.kind.removeprefix("custom op '").startswith(_WITH_MAPS):
        return op
    stored = op.options.get("custom_options", b"")
    named = {key: value for key, value in (map_in(stored) or {}).items() if key[:1] != "_"}
    return op._replace(options=named | {"custom_options": stored})
