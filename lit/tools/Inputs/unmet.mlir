// expected-error @+1 {{nothing is wrong here}}
func.func @unseen(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}
// -----
func.func @wrong_line(%x: tensor<2xf32>) -> tensor<3xf32> {
  // expected-error @+2 {{tf.Relu}}
  %y = tf.Relu %x : tensor<3xf32>
  return %y : tensor<3xf32>
}
// -----
func.func @wrong_severity(%x: tensor<2xf32>) -> tensor<3xf32> {
  %y = tf.Relu %x : tensor<3xf32> // expected-warning {{tf.Relu}}
  return %y : tensor<3xf32>
}
// -----
// expected-eror {{misspelt}}
func.func @misspelt(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}
