/* Starts a Cortex-M under QEMU. Include it in the file that has main. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)

extern void _start(void);
extern char __stack[];

static void reset(void) {
    COPROCESSOR_ACCESS |= 0xFu << 20; /* the FPU and Helium */
    __asm__ volatile("dsb; isb");
    _start();
}

__attribute__((section(".vectors"), used)) void *const vectors[] = {__stack, (void *)reset};
