// RUN: npu-opt %s --split-input-file --verify-diagnostics --check-numerics --dce

// A result may replace an operand that it reads in step, if nothing reads that later.
func.func @sound(%x: tensor<4xf32>) -> tensor<4xf32> attributes {npu.target = "portable", npu.arena = array<i64: 16, 16>, npu.offsets = array<i64: 0>} {
  %a = npu.unary %x {function = "exp", npu.offsets = array<i64: 0>} : tensor<4xf32>
  return %a : tensor<4xf32>
}

// -----

func.func @read_later(%x: tensor<4xf32> {npu.name = "x"}) -> tensor<4xf32> attributes {npu.target = "portable", npu.arena = array<i64: 32, 32>, npu.offsets = array<i64: 0>} {
  %a = npu.unary %x {function = "exp", npu.offsets = array<i64: 0>} : tensor<4xf32> loc("exp")
  // expected-error @+1 {{reads 'x' after 'exp' has overwritten it}}
  %b = npu.binary %x, %a {function = "sub", npu.offsets = array<i64: 16>} : tensor<4xf32>
  return %b : tensor<4xf32>
}

// -----

func.func @out_of_step(%x: tensor<4xf32> {npu.name = "x"}) -> tensor<4xf32> attributes {npu.target = "portable", npu.arena = array<i64: 32, 32>, npu.offsets = array<i64: 0>} {
  // expected-error @+1 {{reads 'x' after 'exp' has overwritten it}}
  %a = npu.unary %x {function = "exp", npu.offsets = array<i64: 4>} : tensor<4xf32> loc("exp")
  return %a : tensor<4xf32>
}

// -----

// expected-error @+1 {{reads 'x' after an input has overwritten it}}
func.func @inputs_meet(%x: tensor<4xf32> {npu.name = "x"}, %y: tensor<4xf32>) -> tensor<4xf32> attributes {npu.target = "portable", npu.arena = array<i64: 48, 48>, npu.offsets = array<i64: 0, 12>} {
  %a = npu.binary %x, %y {function = "sub", npu.offsets = array<i64: 32>} : tensor<4xf32>
  return %a : tensor<4xf32>
}

// -----

// The columns of two tensors alternate without meeting.
func.func @interleaved(%x: tensor<2x2xf32>) -> tensor<2x4xf32> attributes {npu.target = "portable", npu.arena = array<i64: 48, 48>, npu.offsets = array<i64: 32>} {
  %a = npu.unary %x {function = "exp", npu.offsets = array<i64: 0>, npu.strides = array<i64: 4, 1>} : tensor<2x2xf32>
  %b = npu.unary %x {function = "tanh", npu.offsets = array<i64: 8>, npu.strides = array<i64: 4, 1>} : tensor<2x2xf32>
  %c = npu.concat %a, %b {axis = 1, npu.offsets = array<i64: 0>} : tensor<2x4xf32>
  return %c : tensor<2x4xf32>
}

// -----

func.func @state_left_behind(%h: tensor<4xf32> {npu.next = 0 : i64}) -> tensor<4xf32> attributes {npu.target = "portable", npu.arena = array<i64: 32, 32>, npu.offsets = array<i64: 0>} {
  %a = npu.unary %h {function = "exp", npu.offsets = array<i64: 16>} : tensor<4xf32>
  // expected-error @+1 {{leaves a carried value away from its place}}
  return %a : tensor<4xf32>
}

// -----

// The first step overwrites what only the second would miss.
func.func @next_step(%h: tensor<4xf32>, %k: tensor<4xf32> {npu.name = "k"}) -> tensor<4xf32> attributes {npu.target = "portable", npu.arena = array<i64: 32, 32>, npu.offsets = array<i64: 0, 16>} {
  %last = npu.for %h {count = 2, carried = 1, npu.offsets = array<i64: 0>} : tensor<4xf32> {
  ^step(%sum: tensor<4xf32>):
    // expected-error @+1 {{reads 'k' after 'exp' has overwritten it}}
    %e = npu.unary %k {function = "exp", npu.offsets = array<i64: 16>} : tensor<4xf32> loc("exp")
    %next = npu.binary %sum, %e {function = "add", npu.offsets = array<i64: 0>} : tensor<4xf32>
    npu.yield %next
  }
  return %last : tensor<4xf32>
}

// -----

func.func @gaps(%x: tensor<2x2xf32>) -> tensor<2x2xf32> attributes {npu.target = "portable", npu.arena = array<i64: 64, 64>, npu.offsets = array<i64: 32>} {
  %a = npu.unary %x {function = "exp", npu.offsets = array<i64: 0>, npu.strides = array<i64: 4, 1>} : tensor<2x2xf32>
  // expected-error @+1 {{cannot follow the gaps of npu.strides}}
  %b = npu.softmax %a {axes = [1], npu.offsets = array<i64: 48>} : tensor<2x2xf32>
  return %b : tensor<2x2xf32>
}
