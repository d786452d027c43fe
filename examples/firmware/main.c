/* Bare-metal firmware for QEMU's MPS2 and MPS3 boards. It runs the model in net.c on each record
 * of input.bin, writes the outputs to output.bin, and counts the instructions of a run.
 * Semihosting provides the files. NET_INPUT and NET_OUTPUT name the header's accessors. */
#include "net.h"
#include "startup.h"

#include <stdio.h>

#define TICK_CONTROL REGISTER(0xE000E010)
#define TICK_RELOAD REGISTER(0xE000E014)
#define TICK_VALUE REGISTER(0xE000E018) /* counts down */

int main(void) {
    static net_model model;
    FILE *inputs = fopen("input.bin", "rb"), *outputs = fopen("output.bin", "wb");
    uint32_t ticks = 0;
    if (!inputs || !outputs) return 1;
    TICK_RELOAD = 0xFFFFFF, TICK_VALUE = 0, TICK_CONTROL = 5;
    while (!TICK_VALUE) continue;
    net_reset(&model);
    while (fread(NET_INPUT(&model), INPUT_BYTES, 1, inputs)) {
        const uint32_t start = TICK_VALUE;
        net_run(&model);
        ticks = (start - TICK_VALUE) & 0xFFFFFF;
        fwrite(NET_OUTPUT(&model), OUTPUT_BYTES, 1, outputs);
    }
    printf("%lu\n", (unsigned long)ticks);
    return fclose(outputs);
}
