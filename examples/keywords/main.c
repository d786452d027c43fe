/* Prints the word in each second of 16-bit samples in speech.raw, which semihosting provides. */
#include "../firmware/startup.h"
#include "spotter.h"

#include <stdio.h>

static const char *const words[] = {"silence", "unknown", "yes", "no",  "up",   "down",
                                    "left",    "right",   "on",  "off", "stop", "go"};

static int listen(FILE *microphone, float *samples) {
    for (int i = 0; i < SPOTTER_INPUT_DECODED_SAMPLE_DATA_COUNT; i++) {
        int16_t sample;
        if (!fread(&sample, sizeof sample, 1, microphone)) return 0;
        samples[i] = sample / 32768.0f;
    }
    return 1;
}

int main(void) {
    static spotter_model model;
    FILE *microphone = fopen("speech.raw", "rb");
    if (!microphone) return 1;
    spotter_reset(&model);
    while (listen(microphone, spotter_input_decoded_sample_data(&model))) {
        spotter_run(&model);
        const float *scores = spotter_output_labels_softmax(&model);
        int best = 0;
        for (int i = 1; i < SPOTTER_OUTPUT_LABELS_SOFTMAX_COUNT; i++)
            if (scores[i] > scores[best]) best = i;
        puts(words[best]);
    }
    return 0;
}
