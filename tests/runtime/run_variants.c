/* Runs a .npum file on the inputs on stdin, with every variant that the processor has, on two
 * threads. Their names go to stderr, and their outputs to stdout. */
#include "npu_runtime.h"

#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
    static uint64_t file[1 << 18];
    static unsigned char inputs[1 << 26];
    FILE *stream = count == 2 ? fopen(words[1], "rb") : NULL;
    if (!stream) return 1;
    const size_t size = fread(file, 1, sizeof file, stream);
    if (!fread(inputs, 1, sizeof inputs, stdin)) return 1;
    for (uint32_t variant = 0; npu_variant_name(variant); variant++) {
        npu_model *model;
        void *at;
        size_t bytes, used = 0;
        if (npu_model_open_variant(file, size, 0, npu_variant_name(variant), &model)) return 1;
        if (npu_model_set_threads(model, 2)) return 1;
        for (uint32_t i = 0; (at = npu_model_input(model, i, &bytes)); i++, used += bytes)
            memcpy(at, inputs + used, bytes);
        npu_model_run(model);
        for (uint32_t i = 0; (at = npu_model_output(model, i, &bytes)); i++)
            fwrite(at, bytes, 1, stdout);
        fprintf(stderr, "%s\n", npu_variant_name(variant));
        npu_model_close(model);
    }
    return 0;
}
