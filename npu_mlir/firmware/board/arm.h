/* A Cortex-M on one of QEMU's MPS boards. The board's counters tell the instructions, each of which
 * takes NANOSECONDS. */
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CONFIGURATION REGISTER(0xE000ED14)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define HUNDREDTHS REGISTER(COUNTERS + 0x14)
#define TICKS REGISTER(COUNTERS + 0x18)

INLINE uintptr_t semihost(uintptr_t request, const void *argument) {
    register uintptr_t r0 __asm__("r0") = request;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

INLINE uint32_t *stack_pointer(void) {
    uint32_t *pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return pointer;
}

INLINE moment now(void) {
    return (moment){TICKS, HUNDREDTHS};
}

/* The slow counter tells how often the fast one wrapped around. */
static uint64_t instructions_between(moment start, moment end) {
    const uint64_t roughly = (uint64_t)(end.high - start.high) * MEGAHERTZ * 10000;
    const uint32_t rest = end.low - start.low;
    const uint64_t ticks = (roughly - rest + 0x80000000u) >> 32 << 32 | rest;
    return (ticks * 1000 + MEGAHERTZ * NANOSECONDS / 2) / (MEGAHERTZ * NANOSECONDS);
}

static void on_reset(void) {
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= 0xFu << 20; /* the FPU and Helium */
#endif
#ifndef __ARM_FEATURE_UNALIGNED
    CONFIGURATION |= 1u << 3; /* trap unaligned accesses */
#endif
    __asm__ volatile("dsb; isb" : : : "memory");
    run_samples();
}

/* The processor has pushed eight words, and the seventh is the instruction's address. */
__attribute__((naked)) static void on_fault(void) {
    __asm__("ldr r0, [sp, #24]; bl report_fault");
}

extern uint32_t __stack[];
__attribute__((section(".boot"), used)) static void *const vectors[] = {__stack, on_reset, on_fault,
                                                                        on_fault};
