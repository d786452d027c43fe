/* The DSP extension of the Cortex-M4, M7 and M33. scalar.h explains the layout. */
#ifndef NPU_DSP_H
#define NPU_DSP_H

#include "mcu/traits.h"

enum { NPU_BLOCK_CHANNELS = 1, NPU_BLOCK_DEPTH = 4, NPU_CHANNEL_UNIT = 2, NPU_TAP_CHANNELS = 4 };
enum { NPU_SPARSE_CHANNELS = 1, NPU_SPARSE_SEGMENT = 128 };
/* The two values of a group are the even or the odd bytes of a word. */
#define NPU_SPARSE_PLACE(value) ((value) / 4 * 4 + (value) % 2 * 2 + (value) / 2 % 2)

#include "mcu/scalar_lanes.h"

#if defined(__ARM_FEATURE_SIMD32) && defined(__thumb2__) && !defined(__ARM_BIG_ENDIAN)
#include "mcu/dsp_dots.h"
#else
#ifdef __thumb__
#pragma message "slow, since the flags name a big-endian core, or one without the DSP extension"
#endif
#include "mcu/lane_dots.h"
#endif

#endif
