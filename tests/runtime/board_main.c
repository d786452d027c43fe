/* Runs net.c on input.bin and writes output.bin, after the start-up code of the C library, which
 * -Ofast changes. NET_INPUT and NET_OUTPUT name the header's accessors. */
#include "../../examples/firmware/startup.h"
#include "net.h"

#include <stdio.h>

int main(void) {
    static net_model model;
    FILE *input = fopen("input.bin", "rb"), *output = fopen("output.bin", "wb");
    if (!input || !output) return 1;
    net_reset(&model);
    if (!fread(NET_INPUT(&model), INPUT_BYTES, 1, input)) return 1;
    net_run(&model);
    fwrite(NET_OUTPUT(&model), OUTPUT_BYTES, 1, output);
    return fclose(output);
}
