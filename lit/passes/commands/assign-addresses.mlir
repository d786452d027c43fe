// RUN: npu-opt %s --synchronize --assign-addresses --check-numerics | filecheck %s

// CHECK: %in = cmd.input %x {offset = 0}
// CHECK: %out = cmd.alloc {offset = 256}
// A new buffer goes above those that have an offset.
// CHECK: %between = cmd.alloc {offset = 320}
// What two launches touch lies clear of the slots of both, which share their bytes.
// CHECK: %both = cmd.alloc {offset = 0}
// CHECK: %first = cmd.alloc {offset = 32}
// CHECK: %second = cmd.alloc {offset = 32}
// CHECK: %third = cmd.alloc {offset = 96}
func.func @main(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 256} : memref<64xi8, "main">
  %between = cmd.alloc : memref<64xi8, "main">
  %both = cmd.alloc : memref<4xi8, "local">
  cmd.launch {
    %first = cmd.alloc : memref<64xi8, "local">
    cmd.copy %in to %first on load[0]
    cmd.copy %in[0 : 1xf32] to %both[0 : 1xf32] on load[0]
    cmd.copy %first to %between on store[0]
  }
  cmd.launch {
    %second = cmd.alloc : memref<64xi8, "local">
    %third = cmd.alloc : memref<64xi8, "local">
    cmd.copy %between to %second on load[0]
    cmd.call "binary_real" %second[0 : 16xf32], %both[0 : 16xf32, strides [0]] to %third[0 : 16xf32] on vector[0]
    cmd.copy %third to %out on store[0]
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}
