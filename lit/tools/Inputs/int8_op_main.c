#include "net.h"

#include <stdio.h>

static net_model model;

int main(void) {
    const float x[NET_INPUT_X_COUNT] = {-2, -1, 1, 2, 2, 2, 0, 0};
    net_reset(&model);
    for (int i = 0; i < NET_INPUT_X_COUNT; i++) {
        const int steps = (int)(x[i] / NET_INPUT_X_SCALE + NET_INPUT_X_ZERO_POINT + 128.5f) - 128;
        net_input_x(&model)[i] = (int8_t)(steps > 127 ? 127 : steps);
    }
    net_run(&model);
    for (int i = 0; i < NET_OUTPUT_Y_COUNT; i++)
        printf("%.1f ", (net_output_y(&model)[i] - NET_OUTPUT_Y_ZERO_POINT) * NET_OUTPUT_Y_SCALE);
    return printf("\n") < 0;
}
