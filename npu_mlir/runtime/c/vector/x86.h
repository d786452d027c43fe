/* What the x86 instruction sets share. */
#ifndef NPU_X86_H
#define NPU_X86_H

#include "npu_kernel.h"

#ifndef NPU_ON_X86
#error "these kernels are for x86; emit the model on this machine, or for the target portable"
#endif

/* GCC 12's own intrinsics draw these warnings in C++. */
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

/* An operand that may stay in memory. Clang would first copy it there. */
#ifdef __clang__
#define NPU_OR_MEMORY(registers) registers
#else
#define NPU_OR_MEMORY(registers) registers "m"
#endif

#endif
