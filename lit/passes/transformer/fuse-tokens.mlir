// RUN: npu-opt %s --fuse-tokens --check-numerics | filecheck %s

!tokens = tensor<3x64xf32>
!peaks = tensor<3x1xf32>
!two = tensor<3x2xf32>
!q = !quant.uniform<i8:f32, 0.007843138>
!w = !quant.uniform<i8:f32, 0.01>

// CHECK-LABEL: @from_a_norm_to_a_residual
// CHECK: %[[T:.*]] = npu.tokenwise %x {function = "layer_norm"{{.*}}block = 64, least_peak = 1.0e-20} : tensor<3x68x
// CHECK-NEXT: npu.token_conv %[[T]], %w, %b, %r {{.*}}offsets = {{.*}}["dense", {{.*}}"sum"]
// CHECK-NEXT: return
func.func @from_a_norm_to_a_residual(%x: !tokens, %r: !two) -> !two {
  %w = npu.constant dense<3> : tensor<2x1x1x64x!w>
  %b = npu.constant dense<0> : tensor<2xi32>
  %bias = npu.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %n = npu.normalize %x {axes = [1], epsilon = 0.001} : !tokens
  %h = npu.hadamard %n {factors = dense<0.125> : tensor<64xf32>, block = 64} : !tokens
  %a = npu.unary %h {function = "abs"} : !tokens
  %peaks = npu.reduce %a {clamp = [1.0e-20, inf], axes = [1], function = "max"} : !peaks
  %unit = npu.binary %h, %peaks {function = "div"} : !tokens
  %steps = npu.convert %unit : tensor<3x64x!q>
  %rows = npu.reshape %steps : tensor<1x3x1x64x!q>
  %c = npu.conv %rows, %w, %b {multiplier = dense<0.001> : tensor<2xf32>} : tensor<1x3x1x2xf32> loc("dense")
  %flat = npu.reshape %c : !two
  %whole = npu.binary %flat, %peaks {function = "mul"} : !two
  %biased = npu.binary %whole, %bias {function = "add"} : !two
  %y = npu.binary %r, %biased {function = "add"} : !two loc("sum")
  return %y : !two
}

// CHECK-LABEL: @rms_norm
// CHECK-NEXT: npu.tokenwise %x {function = "rms_norm", epsilon = 0.5, gains = dense<[2.0,
// CHECK-NEXT: return
func.func @rms_norm(%x: !tokens) -> !tokens {
  %half = npu.constant dense<0.5> : tensor<f32>
  %gains = npu.constant dense<2.0> : tensor<64xf32>
  %squares = npu.unary %x {function = "square"} : !tokens
  %mean = npu.reduce %squares {axes = [1], function = "mean"} : !peaks
  %sum = npu.binary %mean, %half {function = "add"} : !peaks
  %root = npu.unary %sum {function = "sqrt"} : !peaks
  %n = npu.binary %x, %root {function = "div"} : !tokens
  %y = npu.binary %n, %gains {function = "mul"} : !tokens
  return %y : !tokens
}

// CHECK-LABEL: @a_norm_with_another_reader
// CHECK: %[[N:.*]] = npu.tokenwise %x {function = "layer_norm", epsilon = 0.001} :
// CHECK-NEXT: npu.binary %[[N]], %gains
func.func @a_norm_with_another_reader(%x: !tokens) -> (!tokens, !tokens) {
  %gains = npu.constant dense<2.0> : tensor<64xf32>
  %n = npu.normalize %x {axes = [1], epsilon = 0.001} : !tokens
  %y = npu.binary %n, %gains {function = "mul"} : !tokens
  return %y, %n : !tokens, !tokens
}

// CHECK-LABEL: @no_tokens
// CHECK-NOT: npu.tokenwise
func.func @no_tokens(%x: !tokens, %short: !two) -> (!tokens, !tokens, !two) {
  %along_time = npu.normalize %x {axes = [0], epsilon = 0.001} : !tokens
  %after_no_layer = npu.unary %x {function = "gelu"} : !tokens
  %n = npu.normalize %short {axes = [1], epsilon = 0.001} : !two
  return %along_time, %after_no_layer, %n : !tokens, !tokens, !two
}
