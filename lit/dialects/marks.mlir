// RUN: npu-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: mine.tiel = "banana"
func.func @own_prefix(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.copy %x {mine.tiel = "banana", npu.tile = array<i64: 1, 1, 4>} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{unknown mark 'npu.tiel'; did you mean 'npu.tile'}}
  %y = npu.copy %x {npu.tiel = "banana"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{npu.tile takes positive rows, columns and channels}}
  %y = npu.copy %x {npu.tile = "banana"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{npu.tile takes positive rows}}
  %y = npu.copy %x {npu.tile = array<i64: 1, 0, 4>} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{npu.engine takes "matrix" or "vector" or "host"}}
  %y = npu.copy %x {npu.engine = "gpu"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{npu.offsets takes an offset for each result}}
  %y = npu.copy %x {npu.offsets = array<f32: 0.5>} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{npu.shares takes indices of its operands}}
  %y = npu.copy %x {npu.shares = array<i64: 1>} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{npu.strides takes a stride for each axis}}
  %y = npu.copy %x {npu.strides = array<i64: 4, 1>} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{npu.rolling takes a chain, a positive period}}
  %y = npu.copy %x {npu.rolling = array<i64: 0, 0, 0, 0>} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{unknown mark 'npu.arena'}}
  %y = npu.copy %x {npu.arena = array<i64: 16, 16>} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// expected-error @+1 {{npu.on_chip takes shared bytes, local bytes and cores}}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> attributes {npu.on_chip = array<i64: 1>} {
  return %x : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  // expected-error @+1 {{such that no two elements meet}}
  %y = npu.copy %x {npu.strides = array<i64: 4, 1>} : tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// -----

// expected-error @+1 {{unknown mark 'npu.nxet'; did you mean 'npu.next'}}
func.func @main(%x: tensor<4xf32> {npu.nxet = 0}) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}

// -----

// expected-error @+1 {{npu.next takes the index of a result}}
func.func @main(%x: tensor<4xf32> {npu.next = "y"}) -> (tensor<4xf32> {npu.name = "y"}) {
  return %x : tensor<4xf32>
}

// -----

// expected-error @+1 {{unknown mark 'npu.next'}}
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32> {npu.next = 0}) {
  return %x : tensor<4xf32>
}
