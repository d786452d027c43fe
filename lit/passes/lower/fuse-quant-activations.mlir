// RUN: npu-opt %s --split-input-file --lower | filecheck %s

// An int16 tanh with a Q15 result takes the kernel that it shares with the sigmoid.
// CHECK: npu.sigmoid %{{.*}} {factor = [24576, 13], tanh = true}
func.func @main(%x: tensor<4x!quant.uniform<i16:f32, 0.000244140625>>) -> tensor<4x!quant.uniform<i16:f32, 3.0517578125e-05>> {
  %0 = quant.dcast %x : tensor<4xf32>
  %1 = tf.Tanh %0 : tensor<4xf32>
  %2 = quant.qcast %1 : tensor<4x!quant.uniform<i16:f32, 3.0517578125e-05>>
  func.return %2 : tensor<4x!quant.uniform<i16:f32, 3.0517578125e-05>>
}

// -----

// With any other scale, it is a table.
// CHECK-NOT: npu.sigmoid
// CHECK: npu.lookup
func.func @main(%x: tensor<4x!quant.uniform<i16:f32, 0.000244140625>>) -> tensor<4x!quant.uniform<i16:f32, 0.001>> {
  %0 = quant.dcast %x : tensor<4xf32>
  %1 = tf.Tanh %0 : tensor<4xf32>
  %2 = quant.qcast %1 : tensor<4x!quant.uniform<i16:f32, 0.001>>
  func.return %2 : tensor<4x!quant.uniform<i16:f32, 0.001>>
}

// -----

// An int16 leaky ReLU needs no table, and a cast keeps its way with ties.
// CHECK: npu.convert %{{.*}} {ties_away = true}
// CHECK: npu.binary {{.*}}prelu
func.func @main(%x: tensor<4xf32>) -> tensor<4x!quant.uniform<i16:f32, 0.001>> {
  %0 = quant.qcast %x {ties_away = true} : tensor<4x!quant.uniform<i16:f32, 0.002>>
  %1 = quant.dcast %0 : tensor<4xf32>
  %2 = tf.LeakyRelu %1 : tensor<4xf32>
  %3 = quant.qcast %2 : tensor<4x!quant.uniform<i16:f32, 0.001>>
  func.return %3 : tensor<4x!quant.uniform<i16:f32, 0.001>>
}
