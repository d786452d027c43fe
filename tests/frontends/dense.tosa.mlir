!image = tensor<?x1x1x2xf32>
module @m attributes {my.producer = {name = "a -> b", versions = [1, 2]}} {
  func.func private @unused(tensor<2xf32>) -> tensor<2xf32>
  func.func @main(%arg0: !image {ml_program.identifier = "in"} loc(#loc)) -> (!image {ml_program.identifier = "out"}) {
    %w = "tosa.const"() <{values = dense_resource<w.0> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
    %b = "tosa.const"() <{values = dense<[5.000000e-01, 0xC0000000]> : tensor<2xf32>}> : () -> tensor<2xf32>
    %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
    %0 = tosa.conv2d %arg0, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!image, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> !image loc(#loc2)
    %1 = tosa.clamp %0 {max_val = 0x7F800000 : f32, min_val = 0.0 : f32} : (!image) -> !image loc("relu") // "(
    return %1 : !image loc(unknown)
  } loc(#loc)
} loc(#loc)
#loc = loc("m.py":1:1 to :9)
#loc1 = loc("d\C3\A9nse"(#loc))
#loc2 = loc(fused<"why">[#loc, callsite(#loc1 at #loc)])
{-#
  dialect_resources: {builtin: {w.0: "0x040000000000803F000000400000404000008040"}}
#-}
