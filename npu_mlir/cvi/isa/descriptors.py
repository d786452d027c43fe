"""The bits of the two engines' descriptors: one table, for the encoder and the decoder alike."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

# `name bit:width=default`. r is the result, and a, b and c are the operands. The defaults are what
# the vendor's assembler writes into fields that an instruction does not use.
_TIU = """
enable 0:1=1  last 1:1  numbered 2:1=1  keep 3:1  interrupt 4:1  task 5:4  subtask 9:5
operands 14:2  rshift 16:6  lshift 22:5=2  arithmetic 27:1=1  round 28:1=1  bf16 30:1
per_channel 31:1  id 32:16  wait 48:16  multiplier 64:32
r_signed 96:1  a_signed 97:1  b_signed 98:1=1  c_signed 99:1=1
r_8bit 100:2=1  a_8bit 102:2=1  b_8bit 104:2=1  c_8bit 106:1  partial 107:2  double 109:1
a_transposed 110:1  float_round 111:1  relu 112:2  relu_value 114:8  early_kind 122:1
accumulate 123:1  word_0 124:4
insert_x 128:4  insert_y 132:4  insert_last_x 136:4  insert_last_y 140:4  gap_x 144:4  gap_y 148:4
pad_value 160:16  top 176:4  bottom 180:4  left 184:4  right 188:4
r_n 192:12=1  r_c 204:12=1  r_h 216:12=1  r_w 228:12=16
stride_x 240:5=1  stride_y 245:5=1  early 250:2  word_1 252:4=1
r_address 256:24  a_address 280:24  b_address 304:16  c_address 320:16
a_const 336:1  b_const 337:1  c_const 338:1  same_strides 339:1
r_mode 340:2  a_mode 342:2  b_mode 344:2  c_mode 346:2
a_n 352:12=1  a_c 364:12=1  word_2 380:4=2  a_h 384:12=1  a_w 396:12=16
b_n 408:12=1  b_c 420:12=1  b_h 432:12=1  b_w 444:12=16
c_n 456:12=1  c_c 468:12=1  c_h 480:12=1  c_w 492:12=16  word_3 508:4=3  label 512:16
r_n_stride 528:16=16  r_c_stride 544:16=16  r_h_stride 560:16  r_w_stride 576:16=1
r_plane_stride 592:16=16  a_n_stride 608:16=16  word_4 636:4=4  a_c_stride 640:16=16
a_h_stride 656:16  a_w_stride 672:16=1  a_plane_stride 688:16=16
b_n_stride 704:16=16  b_c_stride 720:16=16  b_h_stride 736:16  word_5 764:4=5
b_w_stride 768:16=1  b_plane_stride 784:16=16
c_n_stride 800:16=16  c_c_stride 816:16=16  c_h_stride 832:16  c_w_stride 848:16=1
c_plane_stride 864:16=16  word_6 892:4=6
"""
_TDMA = """
enable 0:1=1  compress 1:1  last 2:1  interrupt 3:1  barrier 4:1=1  check_bf16 5:1  direction 6:2
plain 10:1  transpose 11:2  parallel 14:1  outstanding 15:1  id 16:16  function 32:3
r_format 35:2=1  a_format 37:2=1  compress_signed 39:1  matrix 40:1  signed 45:1  zero_guard 46:1
truncate 47:1  wait 48:16  constant 96:16  a_base 112:3  to_index 115:1  r_base 116:3
to_exponent 119:1  r_h_stride 128:16=1  r_c_stride 144:16=1  r_n_stride 160:32=1
a_h_stride 192:16=1  a_c_stride 208:16=1  a_n_stride 224:32=1
r_c 256:16=1  a_c 272:16=1  r_w 288:16=1  r_h 304:16=1  a_w 320:16=1  a_h 336:16=1
r_address 352:32  a_address 384:32  n 416:16=1  a_c_stride_high 448:16  r_c_stride_high 464:16
compress_bias_0 480:8  compress_bias_1 488:8  label 496:16
"""


class Field(NamedTuple):
    bit: int
    width: int
    default: int = 0


class Descriptor:
    """`number` is the engine's in a command stream."""

    def __init__(self, number: int, size: int, table: str) -> None:
        self.number, self.size, self.fields = number, size, dict(_parse(table))
        self.defaults = {name: field.default for name, field in self.fields.items()}
        self._usual = sum(field.default << field.bit for field in self.fields.values())
        self._known = sum((1 << width) - 1 << bit for bit, width, _ in self.fields.values())

    def misfit(self, values: Mapping[str, int]) -> str | None:
        """The first field that cannot hold its value."""
        return next((name for name, n in values.items() if n >> self.fields[name].width), None)

    def pack(self, values: Mapping[str, int]) -> bytes:
        bits = self._usual
        for name, value in values.items():
            bit, _, default = self.fields[name]
            bits ^= (value ^ default) << bit
        return bits.to_bytes(self.size, "little")

    def unpack(self, content: bytes) -> dict[str, int]:
        if (bits := int.from_bytes(content, "little")) & ~self._known:
            raise ValueError("a command sets bits that have no known meaning")
        return {name: bits >> f.bit & (1 << f.width) - 1 for name, f in self.fields.items()}


def _parse(table: str) -> Iterator[tuple[str, Field]]:
    words = table.split()
    for name, numbers in zip(words[::2], words[1::2], strict=True):
        yield name, Field(*map(int, numbers.replace("=", ":").split(":")))


DESCRIPTORS = {"tiu": Descriptor(0, 112, _TIU), "tdma": Descriptor(2, 64, _TDMA)}
