"""Holds the peers to an older x86 instruction set, for which neither has a switch.

Linux can make the instruction `cpuid` fault in a thread and those that it starts. A handler then
answers in its place, without the newer features. The peers' files stay as they are.
"""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

# Bits of CPUID's leaf 7: in ebx, ecx and edx, and in eax and edx of its second part.
AVX512, AVX512_EXTRAS, AMX_AND_FP16 = 0xDC230000, 0x00005F42, 0x03C0010C
AVX_VNNI, ALL = 1 << 4, 0xFFFFFFFF
HIDDEN = {
    "avx512": (0, AVX512_EXTRAS, AMX_AND_FP16, ALL, ALL),
    "avx_vnni": (AVX512, AVX512_EXTRAS, AMX_AND_FP16, ALL ^ AVX_VNNI, ALL),
    "avx2": (AVX512, AVX512_EXTRAS, AMX_AND_FP16, ALL, ALL),
}
SOURCE = r"""
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned hidden[5];

static long allow_cpuid(int allowed) {
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed);
}

static void on_fault(int number, siginfo_t *cause, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (cause->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], "\x0f\xa2", 2)) {
        signal(number, SIG_DFL);
        return;
    }
    const unsigned leaf = registers[REG_RAX], part = registers[REG_RCX];
    unsigned eax, ebx, ecx, edx;
    allow_cpuid(1);
    __cpuid_count(leaf, part, eax, ebx, ecx, edx);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) ebx &= ~hidden[0], ecx &= ~hidden[1], edx &= ~hidden[2];
    if (leaf == 7 && part == 1) eax &= ~hidden[3], edx &= ~hidden[4];
    registers[REG_RAX] = eax, registers[REG_RBX] = ebx;
    registers[REG_RCX] = ecx, registers[REG_RDX] = edx;
    registers[REG_RIP] += 2;
}

int hide(const unsigned *bits) {
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    memcpy(hidden, bits, sizeof hidden);
    return sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0);
}
"""


def hold_peers_to(variant: str) -> None:
    """Call it before they are imported."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "hide.so"))
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path]
        subprocess.run(command, input=SOURCE, text=True, check=True)
        if ctypes.CDLL(path).hide((ctypes.c_uint * 5)(*HIDDEN[variant])):
            sys.exit("this machine lacks cpuid_fault, so the peers cannot be held back")
