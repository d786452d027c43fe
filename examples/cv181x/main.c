/* Classifies one image on a board: main MODEL.cvimodel < 784 bytes of pixels.
 * Build it with the board's SDK, and link -lcviruntime. */

#include <stdio.h>

#include "cviruntime.h"

int main(int argc, char **argv)
{
    CVI_MODEL_HANDLE model;
    CVI_TENSOR *inputs, *outputs;
    int32_t input_count, output_count;

    if (argc != 2 || CVI_NN_RegisterModel(argv[1], &model))
        return 1;
    CVI_NN_GetInputOutputTensors(model, &inputs, &input_count, &outputs, &output_count);

    float *image = CVI_NN_TensorPtr(inputs);
    for (size_t i = 0; i < CVI_NN_TensorCount(inputs); i++)
        image[i] = (float)getchar();
    if (feof(stdin) || CVI_NN_Forward(model, inputs, input_count, outputs, output_count))
        return 1;

    const float *logits = CVI_NN_TensorPtr(outputs);
    size_t best = 0;
    for (size_t i = 1; i < CVI_NN_TensorCount(outputs); i++)
        best = logits[i] > logits[best] ? i : best;
    printf("class %zu\n", best);
    return CVI_NN_CleanupModel(model);
}
