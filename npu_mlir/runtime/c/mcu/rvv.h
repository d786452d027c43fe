/* RISC-V vectors of 128 bits or more, from Zve32x on. scalar.h explains the layout. */
#ifndef NPU_RVV_H
#define NPU_RVV_H

#include "mcu/traits.h"

enum { NPU_BLOCK_CHANNELS = 16, NPU_BLOCK_DEPTH = 1, NPU_CHANNEL_UNIT = 16, NPU_TAP_CHANNELS = 16 };
enum { NPU_SPARSE_CHANNELS = 16, NPU_SPARSE_SEGMENT = NPU_SEGMENT };
#define NPU_SPARSE_PLACE(value) (value)

#if defined(__riscv_vector) && __riscv_v_min_vlen >= 128 && __riscv_v_intrinsic >= 12000
#include "mcu/rvv_lanes.h"
#else
#ifdef __riscv
#pragma message "slow, since the flags lack zve32x and zvl128b, or the compiler their intrinsics"
#endif
#include "mcu/scalar_lanes.h"
#endif

#include "mcu/lane_dots.h"

#endif
