// RUN: npu-opt %s %close -p 'remember,lower,require-close{db=30}' --check-numerics --split-input-file | filecheck %s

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

// -----

// Storage bounds cost no op of their own: they join the quantize, or the layer with its ReLU.
// CHECK-LABEL: @storage_bounds
// CHECK-NEXT: npu.convert %x {clamp = [-8.0, 7.0]} : tensor<1x1x1x2x!quant.uniform<i8:f32, 0.25>>
// CHECK-NOT: npu.convert
// CHECK: npu.conv {{.*}}clamp = [0.0, 5.0]
// CHECK-NEXT: return
!f = tensor<1x1x1x2xf32>
!q = tensor<1x1x1x2x!quant.uniform<i4<-5:5>:f32, 0.25>>
func.func @storage_bounds(%x: !f) -> !q {
  %stored = tf.Const dense<1> : tensor<1x1x2x2x!quant.uniform<i4:f32, 1.0>>
  %w = quant.dcast %stored : tensor<1x1x2x2xf32>
  %steps = quant.qcast %x : tensor<1x1x1x2x!quant.uniform<i4:f32, 0.25>>
  %real = quant.dcast %steps : !f
  %c = tf.Conv2D %real, %w : !f
  %r = tf.Relu %c : !f
  %y = quant.qcast %r : !q
  return %y : !q
}

// -----

// The kernels compute on int8, so uint8 is converted at the ends only.
// CHECK-LABEL: @unsigned
// CHECK-NEXT: npu.convert %x : tensor<4x!quant.uniform<i8:f32, 0.5>>
// CHECK-NEXT: npu.binary {{.*}}"add"{{.*}}i8:f32, 1.0>>
// CHECK-NEXT: npu.binary {{.*}}"sub"{{.*}}i8:f32, 1.0>>
// CHECK-NEXT: npu.convert {{.*}}u8:f32, 1.0:128>>
// CHECK-NEXT: return
!q = tensor<4x!quant.uniform<u8:f32, 1.0:128>>
func.func @unsigned(%x: tensor<4x!quant.uniform<u8:f32, 0.5:128>>) -> !q {
  %real = quant.dcast %x : tensor<4xf32>
  %sum = tf.AddV2 %real, %real : tensor<4xf32>
  %steps = quant.qcast %sum : !q
  %twice = quant.dcast %steps : tensor<4xf32>
  %rest = tf.Sub %twice, %real : tensor<4xf32>
  %y = quant.qcast %rest : !q
  return %y : !q
}
