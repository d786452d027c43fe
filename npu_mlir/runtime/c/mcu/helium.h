/* Helium, the vector extension of the Cortex-M55 and M85. scalar.h explains the layout. */
#ifndef NPU_HELIUM_H
#define NPU_HELIUM_H

#include "mcu/traits.h"

enum { NPU_BLOCK_CHANNELS = 2, NPU_BLOCK_DEPTH = 16, NPU_CHANNEL_UNIT = 2, NPU_TAP_CHANNELS = 8 };
enum { NPU_SPARSE_CHANNELS = 1, NPU_SPARSE_SEGMENT = NPU_SEGMENT };
/* A value lies in a lane to which a copy of the word of positions brings its own byte. */
#define NPU_SPARSE_PLACE(value) ((value) % 4 * 4 + (value) / 4)

#if defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN)
#include "mcu/helium_lanes.h"

#include "mcu/helium_dots.h"
#else
#ifdef __thumb__
#pragma message                                                                                    \
    "slow, since the flags name a big-endian core, one without Helium, or -mfloat-abi=soft"
#endif
#include "mcu/scalar_lanes.h"

#include "mcu/lane_dots.h"
#endif

#endif
