/* IEEE arithmetic under any flags, -Ofast included: the kernels round by adding large numbers, and
 * pass on NaN and infinities. It holds for the rest of the file, or up to emitted/end.h. */
#ifndef NPU_IEEE_H
#define NPU_IEEE_H

#if defined(__x86_64__) || defined(__i386__)
#define NPU_ON_X86
#endif

#if defined(__clang__)
#if defined(NPU_ON_X86) || ((defined(__aarch64__) || defined(__riscv)) && __clang_major__ >= 17)
#define NPU_HAS_FLOAT_CONTROL
#pragma float_control(precise, on, push)
#elif __clang_major__ >= 18
#pragma clang fp reciprocal(off)
#endif
#pragma clang fp contract(off) reassociate(off)

/* Whatever the pragmas say, Clang's optimizer takes arguments and results for finite. */
#if __FINITE_MATH_ONLY__ && !defined(NPU_INTEGERS_ONLY)
#define NPU_UNOPTIMIZED
#pragma message "slow, to keep NaN and infinity: add -fno-finite-math-only for this file"
#pragma clang optimize off
#endif

#elif defined(__GNUC__)
/* Without it, a function's comparisons ignore NaN. As a pragma, it reaches only one function. */
#if defined(NPU_ON_X86) && __FINITE_MATH_ONLY__
#define NPU_IEEE __attribute__((target("ieee-fp")))
#endif
#pragma GCC push_options
#if defined(NPU_ON_X86) && !defined(__SSE_MATH__)
#pragma GCC optimize("float-store")
#endif
#pragma GCC optimize("no-unsafe-math-optimizations", "no-associative-math", "no-reciprocal-math")
#pragma GCC optimize("no-finite-math-only", "signed-zeros", "no-trapping-math", "fp-contract=off")
#pragma GCC optimize("no-single-precision-constant")
#endif

#ifndef NPU_IEEE
#define NPU_IEEE
#endif

#endif
