/* Streams test.bin through the model, as firmware would. Each record is a spectrum and its label.
 */
#include "model.c"

#include <stdio.h>

enum { FRAMES_IN_A_CLIP = 24, ONE_HALF = 0x3800 }; /* positive halves order as their bits do */

int main(void) {
    static model_model memory;
    struct input input;
    struct output output;
    npu_data_t label;
    int frames = 0, right = 0;
    for (; fread(input.spectrum, sizeof input.spectrum, 1, stdin); frames++) {
        if (!fread(&label, sizeof label, 1, stdin)) return 1;
        if (frames % FRAMES_IN_A_CLIP == 0) memset(input.state, 0, sizeof input.state);
        model_step(&memory, &input, &output);
        memcpy(input.state, output.state_out, sizeof input.state);
        right += (output.probability[0][0] > ONE_HALF) == (label != 0);
    }
    printf("%d of %d frames right\n", right, frames);
    return 0;
}
