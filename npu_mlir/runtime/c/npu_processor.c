/* The variants that this processor can run. It links alone, before any of them is built. */
#include "npu_runtime.h"
#include "npu_variant.h"
#include "vector/features.h"

static int npu_has_portable(void) {
    return 1;
}

#define AS_QUESTION(name) {#name, npu_has_##name, -1},
static struct {
    const char *name;
    int (*ask)(void);
    int answer;
} questions[] = {NPU_VARIANTS(AS_QUESTION)};

const char *npu_variant_name(uint32_t index) {
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++)
        if (npu_ask_once(&questions[i].answer, questions[i].ask) && index-- == 0)
            return questions[i].name;
    return NULL;
}
