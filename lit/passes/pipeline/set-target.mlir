// RUN: npu-opt %s -p 'set-target{target=ascend310},plan-memory,assign-engines,schedule' --check-numerics -o %t.mlir
// RUN: filecheck %s --check-prefix NPU < %t.mlir
// RUN: npu-opt %s -p 'plan-memory{target=ascend310},assign-engines,schedule' | filecheck %s --check-prefix NPU
// RUN: npu-opt %s -p 'set-target{target=ascend310},compile' | filecheck %s --check-prefix NPU
// RUN: npu-opt %s -p 'set-target{target=ascend310}' | npu-opt --compile | filecheck %s --check-prefix NPU
// RUN: npu-opt %t.mlir -p 'set-target{target=ascend310}' | filecheck %s --check-prefix NPU
// RUN: npu-opt %t.mlir -p 'set-target{target=portable}' | filecheck %s --check-prefix OTHER
// RUN: npu-opt %s --plan-memory | filecheck %s --check-prefix HOST
// RUN: not npu-opt %t.mlir -p 'lower-to-cmd,set-target{target=leo}' 2>&1 | filecheck %s --check-prefix LATE
// RUN: not npu-opt %s -p 'assign-engines{target=leo},schedule' 2>&1 | filecheck %s --check-prefix UNPLANNED

// NPU: npu.target = "ascend310"
// NPU-SAME: npu.arena
// NPU: npu.engine = "vector"
// NPU-SAME: npu.tile

// Another target voids the plan and the schedule.
// OTHER: npu.target = "portable"
// OTHER-NOT: npu.arena
// OTHER-NOT: npu.engine

// HOST: npu.target = "host"
// LATE: these commands were made for ascend310
// UNPLANNED: run plan-memory first
func.func @main(%x: tensor<16xf16>) -> tensor<16xf16> {
  %y = npu.unary %x {function = "tanh"} : tensor<16xf16> loc("y")
  return %y : tensor<16xf16>
}
