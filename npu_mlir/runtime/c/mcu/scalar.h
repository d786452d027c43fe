/* Any processor, in plain C. Each instruction set's header gives the layout of the weights, as in
 * targets/mcu.py, and then its lanes and inner loops. */
#ifndef NPU_SCALAR_H
#define NPU_SCALAR_H

#include "mcu/traits.h"

/* Dense weights come NPU_BLOCK_DEPTH at a time for each of NPU_BLOCK_CHANNELS filters. */
enum { NPU_BLOCK_CHANNELS = 1, NPU_BLOCK_DEPTH = 4 };
enum { NPU_CHANNEL_UNIT = 4 }; /* filters of zeros bring their number to a multiple of this */
enum { NPU_TAP_CHANNELS = 4 }; /* depthwise weights come for this many channels at a time */
/* 2:4 weights come a byte at a time for each of NPU_SPARSE_CHANNELS filters. */
enum { NPU_SPARSE_CHANNELS = 1, NPU_SPARSE_SEGMENT = NPU_SEGMENT };
#define NPU_SPARSE_PLACE(value) (value)

#include "mcu/scalar_lanes.h"

#if defined(__GNUC__) && defined(__thumb__) && __ARM_ARCH_PROFILE == 'M'
#include "mcu/thumb_dots.h"
#endif
#include "mcu/lane_dots.h"

#endif
