/* An RV32 core in machine mode, on QEMU's board virt. */
#define WITH_CSR(text) ".option push\n.option arch, +zicsr\n" text "\n.option pop\n"

/* The three instructions must be uncompressed, and in one page. */
INLINE uintptr_t semihost(uintptr_t request, const void *argument) {
    register uintptr_t a0 __asm__("a0") = request;
    register const void *a1 __asm__("a1") = argument;
    __asm__ volatile(".balign 16\n.option push\n.option norvc\n"
                     "slli zero, zero, 0x1f; ebreak; srai zero, zero, 7\n.option pop"
                     : "+r"(a0)
                     : "r"(a1)
                     : "memory");
    return a0;
}

INLINE uint32_t *stack_pointer(void) {
    uint32_t *pointer;
    __asm__ volatile("mv %0, sp" : "=r"(pointer));
    return pointer;
}

INLINE moment now(void) {
    uint32_t low, high, again;
    do {
        __asm__ volatile(WITH_CSR("csrr %0, minstreth; csrr %1, minstret; csrr %2, minstreth")
                         : "=r"(high), "=r"(low), "=r"(again));
    } while (high != again);
    return (moment){low, high};
}

static uint64_t instructions_between(moment start, moment end) {
    return ((uint64_t)(end.high - start.high) << 32) + end.low - start.low;
}

/* The bits of mstatus switch on the floats and the vectors of a core that has them. */
__asm__(WITH_CSR(".pushsection .boot, \"ax\"\n"
                 "la sp, __stack\n"
                 "la t0, 1f; csrw mtvec, t0\n"
                 "li t0, 0x2200; csrs mstatus, t0\n"
                 "tail run_samples\n"
                 ".balign 4\n"
                 "1: csrr a0, mepc; la sp, __stack; tail report_fault\n"
                 ".popsection"));
