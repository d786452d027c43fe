"""The processors that firmware can be built for, and the boards of QEMU that run it."""

from typing import NamedTuple

from npu_mlir.diagnostics import CompileError, suggest


class Architecture(NamedTuple):
    """`prefix` starts the names of its GNU tools. The packages are Debian's."""

    prefix: str
    gcc_packages: str
    qemu: str
    qemu_package: str
    clang_flags: str
    has_libc: bool


class Board(NamedTuple):
    """It starts at `boot`, and has `size` bytes at `origin`. `macros` are for its header."""

    qemu_flags: str
    boot: int
    origin: int
    size: int
    macros: str = ""


class Core(NamedTuple):
    """`stand_in` says what differs from the real core. With `clang_flags`, GCC only links."""

    name: str
    architecture: Architecture
    flags: str
    board: Board
    stand_in: str = ""
    clang_flags: str = ""


ARM = Architecture(
    "arm-none-eabi-",
    "gcc-arm-none-eabi libnewlib-arm-none-eabi",
    "qemu-system-arm",
    "qemu-system-arm",
    "--target=arm-none-eabi -ffreestanding -fbuiltin -fshort-enums",
    has_libc=True,
)
RISCV = Architecture(
    "riscv64-unknown-elf-",
    "gcc-riscv64-unknown-elf",
    "qemu-system-riscv32",
    "qemu-system-misc",
    "--target=riscv32-unknown-elf",
    has_libc=False,
)


def _mps(name: str, boot: int, origin: int, counters: int, megahertz: int) -> Board:
    """An instruction takes 128 ns, which is over two ticks, so that the count is exact."""
    macros = f"-DCOUNTERS={counters:#x} -DMEGAHERTZ={megahertz} -DNANOSECONDS=128"
    return Board(f"-M {name} -icount shift=7,sleep=off", boot, origin, 16 << 20, macros)


def _virt(cpu: str) -> Board:
    flags = f"-M virt -m 256M -bios none -cpu rv32,d=false,{cpu} -icount shift=0,sleep=off"
    return Board(flags, 0x8000_0000, 0x8000_1000, 240 << 20)


_AN385 = _mps("mps2-an385", 0, 0x2100_0000, 0x4002_8000, 25)
_AN386 = _mps("mps2-an386", 0, 0x2100_0000, 0x4002_8000, 25)
_AN500 = _mps("mps2-an500", 0, 0x6000_0000, 0x4002_8000, 25)
_AN505 = _mps("mps2-an505", 0x1000_0000, 0x8000_0000, 0x5030_2000, 20)
_AN547 = _mps("mps3-an547", 0, 0x6000_0000, 0x5930_2000, 20)
# Lanes that an instruction may leave undefined are spoiled, as hardware might.
_VECTORS = "Zve32f=true,vlen=128,elen=32,vext_spec=v1.0,rvv_ta_all_1s=true,rvv_ma_all_1s=true"


def _cortex(name: str, abi: str, board: Board, stand_in: str = "", cpu: str = "") -> Core:
    return Core(name, ARM, f"-mcpu={cpu or name} -mthumb -mfloat-abi={abi}", board, stand_in)


CORES = {
    core.name: core
    for core in (
        _cortex("cortex-m0", "soft", _AN385, "run on a Cortex-M3 that traps unaligned accesses"),
        _cortex("cortex-m3", "soft", _AN385),
        _cortex("cortex-m4", "hard", _AN386),
        _cortex("cortex-m7", "hard", _AN500),
        _cortex("cortex-m33", "hard", _AN505),
        _cortex("cortex-m55", "hard", _AN547),
        _cortex("cortex-m85", "hard", _AN547, "built for a Cortex-M55, run on one", "cortex-m55"),
        Core("rv32", RISCV, "-march=rv32imc -mabi=ilp32", _virt("f=false")),
        Core(
            "rv32v",
            RISCV,
            "-march=rv32im -mabi=ilp32",
            _virt(f"c=false,{_VECTORS}"),
            clang_flags="-march=rv32imf_zve32x_zvl128b_zicsr_zbb",
        ),
    )
}


def core_named(name: str) -> Core:
    if name not in CORES:
        raise CompileError(f"there is no core '{name}'; {suggest(name, CORES, len(CORES))}")
    return CORES[name]
