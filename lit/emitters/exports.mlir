// RUN: npu-opt %s --compile -o %t/int8.mlir
// RUN: npu-translate %t/int8.mlir -o %t/net.tflite
// RUN: npu-translate %t/net.tflite | filecheck %s --check-prefix AGAIN
// RUN: npu-translate %t/int8.mlir -o %t/net.onnx
// RUN: %python -c "import onnx, sys; print(onnx.printer.to_text(onnx.load(sys.argv[1])))" %t/net.onnx | filecheck %s --check-prefix ONNX
// RUN: not npu-translate %s -o %t/early.onnx 2>&1 | filecheck %s --check-prefix EARLY
// RUN: not npuc compile %s --precision fp32 -o %t/float.tflite 2>&1 | filecheck %s --check-prefix FLOAT

// AGAIN: tensor<1x2x!quant.uniform<i8:f32, 0.5:3>> {npu.name = "audio/in"}
// AGAIN-SAME: {npu.name = "score"}
// AGAIN: tf.MatMul

// ONNX: opset_import: ["" : 18]
// ONNX: int8[1,2] "audio/in"
// ONNX: DequantizeLinear ("audio/in"
// ONNX: Gemm
// ONNX-NEXT: Relu
// ONNX-NEXT: score = QuantizeLinear

// EARLY: run npu-opt --compile first

// FLOAT: works on float32{{.*}}integer_io, or emit onnx
!in = tensor<1x2x!quant.uniform<i8:f32, 0.5:3>>
!out = tensor<1x2x!quant.uniform<i8:f32, 0.25:-8>>
func.func @main(%x: !in {npu.name = "audio/in"}) -> (!out {npu.name = "score"}) {
  %real = quant.dcast %x : tensor<1x2xf32>
  %stored = tf.Const dense<[[1, 2], [-3, 4]]> : tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 0.25}>>
  %w = quant.dcast %stored : tensor<2x2xf32>
  %sums = tf.MatMul %real, %w : tensor<1x2xf32> loc("dense")
  %y = tf.Relu %sums : tensor<1x2xf32> loc("relu")
  %q = quant.qcast %y : !out
  return %q : !out
}
