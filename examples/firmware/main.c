/* Bare-metal firmware that tests its model, classifies a picture, and times each layer. */
#include "fashion.h"
#include "startup.h"

#include <stdio.h>

#define TICK_CONTROL REGISTER(0xE000E010)
#define TICK_RELOAD REGISTER(0xE000E014)
#define TICK_VALUE REGISTER(0xE000E018) /* 24 bits, which count down */

static const char *const classes[] = {"T-shirt", "trousers", "pullover", "dress", "coat",
                                      "sandal",  "shirt",    "sneaker",  "bag",   "boot"};

FASHION_ARENA static fashion_model model;
static uint32_t start, ticks[FASHION_LAYER_COUNT];

void fashion_layer_begin(int32_t layer) {
    (void)layer;
    start = TICK_VALUE;
}

void fashion_layer_end(int32_t layer) {
    ticks[layer] += (start - TICK_VALUE) & 0xFFFFFF;
}

/* A waist and two legs stand in for a camera. A pixel's step is 1, so no float is needed. */
static void draw(int8_t *pixel) {
    for (int y = 0; y < FASHION_INPUT_IMAGE_DIM_1; y++)
        for (int x = 0; x < FASHION_INPUT_IMAGE_DIM_2; x++) {
            const int is_cloth = x >= 9 && x < 19 && (y < 9 || x < 13 || x >= 15);
            *pixel++ = (int8_t)(200 * is_cloth + FASHION_INPUT_IMAGE_ZERO_POINT);
        }
}

int main(void) {
    if (fashion_self_test(&model)) {
        puts("the self-test FAILED");
        return 1;
    }
    printf("model %s passed its self-test\n", FASHION_MODEL_HASH);

    TICK_RELOAD = 0xFFFFFF, TICK_VALUE = 0, TICK_CONTROL = 5;
    draw(fashion_input_image(&model));
    fashion_run(&model);
    const int8_t *scores = fashion_output_logits(&model);
    int best = 0;
    for (int i = 1; i < FASHION_OUTPUT_LOGITS_COUNT; i++)
        if (scores[i] > scores[best]) best = i;
    printf("it sees %s\n", classes[best]);

    for (int i = 0; i < FASHION_LAYER_COUNT; i++)
        printf("%8lu ticks  %s\n", (unsigned long)ticks[i], fashion_layer_names[i]);
    return 0;
}
