"""The weights of emitted C as a `.npuw` file. docs/formats.md has the format."""

import struct
import zlib

from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters.c.source import HASH_DIGITS, Source
from npu_mlir.emitters.c.weights import BlobWeights

MAGIC, VERSION = b"NPUW", 1
_OPENING = struct.Struct("<4s3I")


def blob(source: Source, known_answers: bytes) -> bytes:
    assert isinstance(source.weights, BlobWeights)
    ends = (*source.summary.inputs.values(), *source.summary.outputs.values())
    quantization = b"".join(struct.pack("<fi", end.scale or 0, end.zero_point or 0) for end in ends)
    first = (f"{source.model_hash}\0".encode(), quantization, known_answers)
    pieces = [*((content, 4) for content in first), *source.weights.pieces()]
    start = _OPENING.size + HASH_DIGITS + 4 * (1 + len(pieces))
    data, offsets = bytearray(), {}
    for content, alignment in dict.fromkeys(pieces):
        data += bytes(-(start + len(data)) % alignment)
        offsets[content, alignment] = start + len(data)
        data += content
    data += bytes(-(start + len(data)) % source.weights.alignment)
    if (size := start + len(data)) >= 1 << 32:
        raise CompileError(f"a blob holds at most 4 GiB, not {size:,} bytes; quantize the model")
    table = struct.pack(f"<{1 + len(pieces)}I", len(pieces), *(offsets[key] for key in pieces))
    rest = source.code_hash.encode() + table + data
    return _OPENING.pack(MAGIC, VERSION, size, zlib.crc32(rest)) + rest
