/* After an instruction set's header. The weights are packed for it, so nothing can stand in. */
#include <stdio.h>
#include <stdlib.h>

static void npu_require_isa(const char *function) {
    if (npu_isa_supported()) return;
    fprintf(stderr, "%s: this processor lacks %s; emit the model for the target portable\n",
            function, NPU_ISA);
    exit(EXIT_FAILURE);
}
