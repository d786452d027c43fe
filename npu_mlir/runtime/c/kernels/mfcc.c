/* Mel cepstra of power spectra. From bin `first` on, each bin's magnitude is shared between two
 * neighbouring bands. The tables are the lower of these, its share, and the cosine transform. */
#include "kernels/routine.h"
#include "npu_math.h"

typedef struct {
    npu_tensor input, output;
    int32_t first, bins, bands;
} npu_cepstrum;

NPU_KERNEL void npu_mfcc(const npu_cepstrum *p, const npu_call *call) {
    const npu_f32 *shares = (const npu_f32 *)call->in[2];
    npu_f32 *bands = (npu_f32 *)call->scratch + 1; /* with a spare one at each end */
    NPU_EACH_LINE(y, x, call, p->output) {
        for (int32_t i = -1; i <= p->bands; i++) bands[i] = 0;
        for (int32_t i = 0; i < p->bins; i++) {
            const float size =
                npu_sqrt(NPU_AT(const npu_f32, call->in[0], p->input, y, x, p->first + i));
            const int32_t lower = npu_clamp(((const npu_i32 *)call->in[1])[i], -1, p->bands - 1);
            bands[lower] += size * shares[i];
            bands[lower + 1] += size * (1 - shares[i]);
        }
        for (int32_t i = 0; i < p->bands; i++)
            bands[i] = npu_log(bands[i] < 1e-12f ? 1e-12f : bands[i]);
        for (int32_t c = 0; c < p->output.channels; c++) {
            const npu_f32 *cosines = (const npu_f32 *)call->in[3] + c * p->bands;
            float sum = 0;
            for (int32_t i = 0; i < p->bands; i++) sum += cosines[i] * bands[i];
            NPU_AT(npu_f32, call->out, p->output, y, x, c) = sum;
        }
    }
}

#ifdef NPU_CHECKS
static int check_npu_cepstrum(const site *s, const npu_cepstrum *p) {
    if (!within(p->first, 0, MAX_STRIDE) || !within(p->bins, 1, MAX_STRIDE)) return 0;
    const shape used = {p->output.height, p->output.width, p->first + p->bins};
    return gives(s, &p->output, NPU_F32) && takes(s, 0, &p->input, NPU_F32, used) &&
           within(p->bands, 1, MAX_STRIDE) && has_scratch(s, p->bands + 2) &&
           has_table(s, 1, p->bins, 4) && has_table(s, 2, p->bins, 4) &&
           has_table(s, 3, times(p->bands, p->output.channels), 4);
}
#endif
