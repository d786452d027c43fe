builtin.module attributes {npu.version = 1 : i64} {
  func.func @main(%0: tensor<1x7x5x4xf32> {npu.name = "x"}, %1: tensor<1x6x2x3x!quant.uniform<i8:f32, 0.0065276157:-17>> {npu.name = "state0", npu.next = 3 : i64}, %2: tensor<1x6x2x3x!quant.uniform<i8:f32, 0.006259627:30>> {npu.name = "state1", npu.next = 4 : i64}) -> (tensor<1x6x2x3xf32> {npu.name = "y0"}, tensor<1x1x3x17xf32> {npu.name = "y1"}, tensor<1x5x1x1xf32> {npu.name = "y2"}, tensor<1x6x2x3x!quant.uniform<i8:f32, 0.0065276157:-17>> {npu.name = "next0"}, tensor<1x6x2x3x!quant.uniform<i8:f32, 0.006259627:30>> {npu.name = "next1"}) attributes {npu.target = "name = \22small\22\0Abase = \22bernoulli2\22\0A[assumed]\0Alocal_bytes = 1024\0Ashared_bytes = 4096\0Acopy_latency = 0\0A", npu.arena = array<i64: 1440, 1440>} {
    %x = cmd.input %0 {offset = 0} : memref<560xi8, "main"> loc("x")
    %state0 = cmd.input %1 {offset = 1008} : memref<36xi8, "main"> loc("state0")
    %state1 = cmd.input %2 {offset = 960} : memref<36xi8, "main"> loc("state1")
    %3 = cmd.constant {value = dense<-17> : tensor<i8>} : memref<1xi8, "weights">
    %4 = cmd.constant {value = dense<30> : tensor<i8>} : memref<1xi8, "weights">
    cmd.reset {
      cmd.copy %3[0 : 36xi8, strides [0]] to %state0[0 : 36xi8, zero -17]
      cmd.copy %4[0 : 36xi8, strides [0]] to %state1[0 : 36xi8, zero 30]
    }
    %layer = cmd.layer {op = "npu.convert", precision = "int8", fallback = "the vector engine takes int8, not fp32"} : !cmd.layer
    %npu.convert.1 = cmd.alloc {offset = 560} : memref<140xi8, "main"> loc("npu.convert#1")
    cmd.call "quantize" %x[0 : 140xf32] to %npu.convert.1[0 : 140xi8] of %layer {scale = 0.024205387, bounds = {low = -128, high = 127, real_low = -inf, real_high = inf}}
    %layer_1 = cmd.layer {op = "npu.conv", precision = "int8", macs = 864} : !cmd.layer loc("conv0")
    %layer_2 = cmd.layer {op = "npu.pool", precision = "int8", tile = [6, 2, 3]} : !cmd.layer loc("pool1")
    %pool1 = cmd.alloc {offset = 0} : memref<36xi8, "main"> loc("pool1")
    %5 = cmd.constant {value = stored<"7fc04ead39493970d9f9160d"> : tensor<3x2x3x4xi8>} : memref<72xi8, "weights">
    %6 = cmd.constant {value = dense<[0, 0, 0]> : tensor<3xi32>} : memref<12xi8, "weights">
    %7 = cmd.constant {value = dense<[2118598671, 1155429061, 1488397686]> : tensor<3xi32>} : memref<12xi8, "weights">
    %8 = cmd.constant {value = dense<[-7, -6, -6]> : tensor<3xi8>} : memref<3xi8, "weights">
    cmd.launch {
      %in = cmd.alloc {offset = 0} : memref<140xi8, "local">
      %weights = cmd.alloc {offset = 144} : memref<72xi8, "local">
      %weights_1 = cmd.alloc {offset = 224} : memref<12xi8, "local">
      %weights_2 = cmd.alloc {offset = 240} : memref<12xi8, "local">
      %weights_3 = cmd.alloc {offset = 256} : memref<3xi8, "local">
      %out = cmd.alloc {offset = 272} : memref<36xi8, "local">
      %out_1 = cmd.alloc {offset = 320} : memref<36xi8, "local">
      cmd.signal host to load[0]
      cmd.wait load[0] for host
      cmd.copy %npu.convert.1[0 : 7x5x4xi8] to %in[0 : 7x5x4xi8] on load[0] of %layer_1
      cmd.copy %5 to %weights on load[0] of %layer_1
      cmd.copy %6 to %weights_1 on load[0] of %layer_1
      cmd.copy %7 to %weights_2 on load[0] of %layer_1
      cmd.copy %8 to %weights_3 on load[0] of %layer_1
      cmd.signal load[0] to matrix[0]
      cmd.wait matrix[0] for load[0]
      cmd.call "conv_int" %in[0 : 7x5x4xi8], %weights, %weights_1, %weights_2, %weights_3 to %out[0 : 6x2x3xi8] on matrix[0] of %layer_1 {window = {rows = {size = 2, dilation = 2, padding = 1}, columns = {size = 3, dilation = 2}}, bounds = {low = -127, high = 127}}
      cmd.signal matrix[0] to vector[0]
      cmd.wait vector[0] for matrix[0]
      cmd.call "reduce_int" %out[0 : 6x2x3xi8] to %out_1[0 : 6x2x3xi8, zero -35] on vector[0] of %layer_2 {window = {rows = {size = 3, padding = 1}, columns = {size = 2, padding = 1}}, function = "mean", factor = {multiplier = 1462692478, shift = -7}, bounds = {low = -128, high = 127}}
      cmd.signal vector[0] to store[0]
      cmd.wait store[0] for vector[0]
      cmd.copy %out_1[0 : 6x2x3xi8] to %pool1[0 : 6x2x3xi8] on store[0] of %layer_2
      cmd.signal store[0] to host
      cmd.wait host for store[0]
    } loc("pool1")
    %layer_3 = cmd.layer {op = "npu.for"} : !cmd.layer loc("loop2")
    %loop2.2 = cmd.alloc {offset = 96} : memref<6xi8, "main"> loc("loop2#2")
    %loop2.3 = cmd.alloc {offset = 64} : memref<6xi8, "main"> loc("loop2#3")
    %loop2.4 = cmd.alloc {offset = 1056} : memref<36xi8, "main"> loc("loop2#4")
    %9 = cmd.constant {value = dense<[[[-17, -17, -17], [-17, -17, -17]]]> : tensor<1x2x3xi8>} : memref<6xi8, "weights">
    cmd.copy %9[0 : 6xi8, zero -17] to %loop2.2[0 : 6xi8, zero -17] of %layer_3
    cmd.copy %9[0 : 6xi8, zero -17] to %loop2.3[0 : 6xi8, zero -17] of %layer_3
    %10 = cmd.constant {value = dense<[[[[-127, 122, -97]]], [[[-75, -127, 89]]], [[[60, -7, -127]]]]> : tensor<3x1x1x3xi8>} : memref<9xi8, "weights">
    %11 = cmd.constant {value = dense<[-36781, -3284, 25230]> : tensor<3xi32>} : memref<12xi8, "weights">
    %12 = cmd.constant {value = dense<[1393998780, 1399752896, 1869632297]> : tensor<3xi32>} : memref<12xi8, "weights">
    %13 = cmd.constant {value = dense<[-9, -7, -7]> : tensor<3xi8>} : memref<3xi8, "weights">
    %14 = cmd.constant {value = stored<"6e7bb7e0994d627095e719bb"> : tensor<256xi8>} : memref<256xi8, "weights">
    cmd.for i to 6 {
      %layer_4 = cmd.layer {op = "npu.conv", precision = "int8", macs = 108} : !cmd.layer loc("loop2")
      %layer_5 = cmd.layer {op = "npu.binary", precision = "int8"} : !cmd.layer loc("loop2")
      %layer_6 = cmd.layer {op = "npu.lookup", precision = "int8", tile = [1, 1, 6]} : !cmd.layer loc("loop2")
      %loop2.12 = cmd.alloc {offset = 0} : memref<6xi8, "shared"> loc("loop2#12")
      cmd.launch {
        %in_1 = cmd.alloc {offset = 0} : memref<6xi8, "local">
        %weights_4 = cmd.alloc {offset = 16} : memref<9xi8, "local">
        %weights_5 = cmd.alloc {offset = 32} : memref<12xi8, "local">
        %weights_6 = cmd.alloc {offset = 48} : memref<12xi8, "local">
        %weights_7 = cmd.alloc {offset = 64} : memref<3xi8, "local">
        %out_2 = cmd.alloc {offset = 80} : memref<6xi8, "local">
        %in_2 = cmd.alloc {offset = 96} : memref<6xi8, "local">
        %out_3 = cmd.alloc {offset = 112} : memref<6xi8, "local">
        %weights_8 = cmd.alloc {offset = 128} : memref<256xi8, "local">
        %out_4 = cmd.alloc {offset = 384} : memref<6xi8, "local">
        cmd.signal host to load[0]
        cmd.wait load[0] for host
        cmd.copy %loop2.2[0 : 2x1x3xi8] to %in_1[0 : 2x1x3xi8] on load[0] of %layer_4
        cmd.copy %10 to %weights_4 on load[0] of %layer_4
        cmd.copy %11 to %weights_5 on load[0] of %layer_4
        cmd.copy %12 to %weights_6 on load[0] of %layer_4
        cmd.copy %13 to %weights_7 on load[0] of %layer_4
        cmd.signal load[0] to matrix[0]
        cmd.wait matrix[0] for load[0]
        cmd.call "conv_int" %in_1[0 : 2x1x3xi8, zero -17], %weights_4, %weights_5, %weights_6, %weights_7 to %out_2[0 : 2x1x3xi8, zero -45] on matrix[0] of %layer_4 {bounds = {low = -128, high = 127}}
        cmd.signal matrix[0] to vector[0]
        cmd.wait vector[0] for matrix[0]
        cmd.copy %pool1[6 * i : 6xi8] to %in_2[0 : 6xi8] on load[0] of %layer_5
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.call "binary_int" %out_2[0 : 6xi8, zero -45], %in_2[0 : 6xi8, zero -35] to %out_3[0 : 6xi8, zero -39] on vector[0] of %layer_5 {function = "add", alignment = {left_shift = 20, lhs = {multiplier = 1073741824}, rhs = {multiplier = 1495393655, shift = -1}, output = {multiplier = 1716066521, shift = -19}}, bounds = {low = -128, high = 127}}
        cmd.copy %14 to %weights_8 on load[0] of %layer_6
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.call "lookup" %out_3[0 : 6xi8, zero -128], %weights_8 to %out_4[0 : 6xi8, zero -17] on vector[0] of %layer_6
        cmd.signal vector[0] to store[0]
        cmd.wait store[0] for vector[0]
        cmd.copy %out_4[0 : 6xi8] to %loop2.12[0 : 6xi8] on store[0] of %layer_6
        cmd.signal store[0] to host
        cmd.wait host for store[0]
      } loc("loop2")
      %layer_7 = cmd.layer {op = "npu.binary", precision = "int8", tile = [1, 1, 1]} : !cmd.layer loc("loop2")
      cmd.launch {
        %in_3 = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
        %in_4 = cmd.alloc {offset = 32} : memref<2x16xi8, "local">
        %out_5 = cmd.alloc {offset = 64} : memref<2x16xi8, "local">
        cmd.for j to 2 {
          cmd.signal host to load[j]
          cmd.wait load[j] for host
          cmd.signal vector[j] to load[j]
          cmd.signal store[j] to vector[j]
        }
        cmd.for j to 2 {
          cmd.for k to 3 {
            cmd.copy %loop2.12[3 * j + k : 1xi8] to %in_3[0 : 1xi8, place k] on load[j] of %layer_7
            cmd.copy %loop2.3[3 * j + k : 1xi8] to %in_4[0 : 1xi8, place k] on load[j] of %layer_7
            cmd.signal load[j] to vector[j]
            cmd.wait vector[j] for load[j]
            cmd.call "binary_int" %in_3[0 : 1xi8, zero -17, place k], %in_4[0 : 1xi8, zero -17, place k] to %out_5[0 : 1xi8, zero -17, place k] on vector[j] of %layer_7 {function = "sub", alignment = {left_shift = 20, lhs = {multiplier = 1073741824}, rhs = {multiplier = 1073741824}, output = {multiplier = 1073741824, shift = -18}}, bounds = {low = -128, high = 127}}
            cmd.signal vector[j] to load[j]
            cmd.wait load[j] for vector[j]
            cmd.signal vector[j] to store[j]
            cmd.wait store[j] for vector[j]
            cmd.copy %out_5[0 : 1xi8, place k] to %loop2.4[6 * i + 3 * j + k : 1xi8] on store[j] of %layer_7
            cmd.signal store[j] to vector[j]
            cmd.wait vector[j] for store[j]
          }
        }
        cmd.for j to 2 {
          cmd.wait load[j] for vector[j]
          cmd.wait vector[j] for store[j]
          cmd.signal store[j] to host
          cmd.wait host for store[j]
        }
      } loc("loop2")
      %layer_8 = cmd.layer {op = "npu.copy", precision = "int8", tile = [1, 1, 1]} : !cmd.layer
      %npu.copy.1 = cmd.alloc {offset = 64} : memref<6xi8, "main"> loc("npu.copy#1")
      cmd.launch {
        %in_5 = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
        %out_6 = cmd.alloc {offset = 32} : memref<2x16xi8, "local">
        cmd.signal host to load[0]
        cmd.wait load[0] for host
        cmd.signal vector[0] to load[0]
        cmd.signal store[0] to vector[0]
        cmd.for j to 6 {
          cmd.copy %loop2.2[j : 1xi8] to %in_5[0 : 1xi8, place j] on load[0] of %layer_8
          cmd.signal load[0] to vector[0]
          cmd.wait vector[0] for load[0]
          cmd.copy %in_5[0 : 1xi8, zero -17, place j] to %out_6[0 : 1xi8, zero -17, place j] on vector[0] of %layer_8
          cmd.signal vector[0] to load[0]
          cmd.wait load[0] for vector[0]
          cmd.signal vector[0] to store[0]
          cmd.wait store[0] for vector[0]
          cmd.copy %out_6[0 : 1xi8, place j] to %npu.copy.1[j : 1xi8] on store[0] of %layer_8
          cmd.signal store[0] to vector[0]
          cmd.wait vector[0] for store[0]
        }
        cmd.wait load[0] for vector[0]
        cmd.wait vector[0] for store[0]
        cmd.signal store[0] to host
        cmd.wait host for store[0]
      }
      %layer_9 = cmd.layer {op = "npu.copy", precision = "int8", tile = [1, 1, 1]} : !cmd.layer loc("loop2")
      %loop2.13 = cmd.alloc {offset = 96} : memref<6xi8, "main"> loc("loop2#13")
      cmd.launch {
        %in_6 = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
        %out_7 = cmd.alloc {offset = 32} : memref<2x16xi8, "local">
        cmd.signal host to load[0]
        cmd.wait load[0] for host
        cmd.signal vector[0] to load[0]
        cmd.signal store[0] to vector[0]
        cmd.for j to 6 {
          cmd.copy %loop2.12[j : 1xi8] to %in_6[0 : 1xi8, place j] on load[0] of %layer_9
          cmd.signal load[0] to vector[0]
          cmd.wait vector[0] for load[0]
          cmd.copy %in_6[0 : 1xi8, zero -17, place j] to %out_7[0 : 1xi8, zero -17, place j] on vector[0] of %layer_9
          cmd.signal vector[0] to load[0]
          cmd.wait load[0] for vector[0]
          cmd.signal vector[0] to store[0]
          cmd.wait store[0] for vector[0]
          cmd.copy %out_7[0 : 1xi8, place j] to %loop2.13[j : 1xi8] on store[0] of %layer_9
          cmd.signal store[0] to vector[0]
          cmd.wait vector[0] for store[0]
        }
        cmd.wait load[0] for vector[0]
        cmd.wait vector[0] for store[0]
        cmd.signal store[0] to host
        cmd.wait host for store[0]
      } loc("loop2")
      cmd.alias %loop2.13[0 : 6xi8, zero -17] to %loop2.2[0 : 6xi8, zero -17] of %layer_3
      cmd.alias %npu.copy.1[0 : 6xi8, zero -17] to %loop2.3[0 : 6xi8, zero -17] of %layer_3
    }
    %layer_10 = cmd.layer {op = "npu.conv", precision = "int8", macs = 108} : !cmd.layer loc("state15")
    %layer_11 = cmd.layer {op = "npu.binary", precision = "int8"} : !cmd.layer loc("state15")
    %layer_12 = cmd.layer {op = "npu.lookup", precision = "int8", tile = [6, 1, 6]} : !cmd.layer loc("state15")
    %state15 = cmd.alloc {offset = 0} : memref<36xi8, "shared"> loc("state15")
    %15 = cmd.constant {value = dense<[[[[1, -127, 42]]], [[[127, 63, 48]]], [[[-2, 62, -127]]]]> : tensor<3x1x1x3xi8>} : memref<9xi8, "weights">
    %16 = cmd.constant {value = dense<[-20241, 2737, -60175]> : tensor<3xi32>} : memref<12xi8, "weights">
    %17 = cmd.constant {value = dense<[1167353289, 1266525294, 1338769286]> : tensor<3xi32>} : memref<12xi8, "weights">
    %18 = cmd.constant {value = dense<[-7, -7, -8]> : tensor<3xi8>} : memref<3xi8, "weights">
    %19 = cmd.constant {value = stored<"5f00b620fc6935dcaec56a2b"> : tensor<256xi8>} : memref<256xi8, "weights">
    %layer_13 = cmd.layer {op = "npu.conv", precision = "int8", macs = 108} : !cmd.layer loc("state16")
    %layer_14 = cmd.layer {op = "npu.binary", precision = "int8", tile = [6, 1, 6]} : !cmd.layer loc("state16")
    %20 = cmd.constant {value = dense<[[[[26, -35, 127]]], [[[103, 127, -88]]], [[[-6, -127, 2]]]]> : tensor<3x1x1x3xi8>} : memref<9xi8, "weights">
    %21 = cmd.constant {value = dense<[-23498, -29293, 25002]> : tensor<3xi32>} : memref<12xi8, "weights">
    %22 = cmd.constant {value = dense<[1590328190, 1251334864, 1323389946]> : tensor<3xi32>} : memref<12xi8, "weights">
    %23 = cmd.constant {value = dense<[-8, -8, -8]> : tensor<3xi8>} : memref<3xi8, "weights">
    %weights_9 = cmd.alloc {offset = 0} : memref<9xi8, "local">
    %weights_10 = cmd.alloc {offset = 16} : memref<12xi8, "local">
    %weights_11 = cmd.alloc {offset = 32} : memref<12xi8, "local">
    %weights_12 = cmd.alloc {offset = 48} : memref<3xi8, "local">
    cmd.launch {
      %in_7 = cmd.alloc {offset = 64} : memref<36xi8, "local">
      %weights_13 = cmd.alloc {offset = 112} : memref<9xi8, "local">
      %weights_14 = cmd.alloc {offset = 128} : memref<12xi8, "local">
      %weights_15 = cmd.alloc {offset = 144} : memref<12xi8, "local">
      %weights_16 = cmd.alloc {offset = 160} : memref<3xi8, "local">
      %out_8 = cmd.alloc {offset = 176} : memref<36xi8, "local">
      %in_8 = cmd.alloc {offset = 224} : memref<36xi8, "local">
      %out_9 = cmd.alloc {offset = 272} : memref<36xi8, "local">
      %weights_17 = cmd.alloc {offset = 320} : memref<256xi8, "local">
      %out_10 = cmd.alloc {offset = 576} : memref<36xi8, "local">
      cmd.signal host to load[0]
      cmd.wait load[0] for host
      cmd.copy %state0[0 : 12x1x3xi8] to %in_7[0 : 12x1x3xi8] on load[0] of %layer_10
      cmd.copy %15 to %weights_13 on load[0] of %layer_10
      cmd.copy %16 to %weights_14 on load[0] of %layer_10
      cmd.copy %17 to %weights_15 on load[0] of %layer_10
      cmd.copy %18 to %weights_16 on load[0] of %layer_10
      cmd.signal load[0] to matrix[0]
      cmd.wait matrix[0] for load[0]
      cmd.call "conv_int" %in_7[0 : 12x1x3xi8, zero -17], %weights_13, %weights_14, %weights_15, %weights_16 to %out_8[0 : 12x1x3xi8, zero 67] on matrix[0] of %layer_10 {bounds = {low = -128, high = 127}}
      cmd.signal matrix[0] to vector[0]
      cmd.wait vector[0] for matrix[0]
      cmd.copy %loop2.4[0 : 6x1x6xi8, strides [6, 0, 1]] to %in_8[0 : 6x1x6xi8, strides [6, 0, 1]] on load[0] of %layer_11
      cmd.signal load[0] to vector[0]
      cmd.wait vector[0] for load[0]
      cmd.call "binary_int" %out_8[0 : 6x1x6xi8, strides [6, 0, 1], zero 67], %in_8[0 : 6x1x6xi8, strides [6, 0, 1], zero -17] to %out_9[0 : 6x1x6xi8, strides [6, 0, 1], zero 41] on vector[0] of %layer_11 {function = "add", alignment = {left_shift = 20, lhs = {multiplier = 1073741824}, rhs = {multiplier = 1277740431, shift = -1}, output = {multiplier = 2036904082, shift = -19}}, bounds = {low = -128, high = 127}}
      cmd.copy %19 to %weights_17 on load[0] of %layer_12
      cmd.signal load[0] to vector[0]
      cmd.wait vector[0] for load[0]
      cmd.call "lookup" %out_9[0 : 6x1x6xi8, strides [6, 0, 1], zero -128], %weights_17 to %out_10[0 : 6x1x6xi8, strides [6, 0, 1], zero 14] on vector[0] of %layer_12
      cmd.signal vector[0] to store[0]
      cmd.wait store[0] for vector[0]
      cmd.copy %out_10[0 : 6x1x6xi8, strides [6, 0, 1]] to %state15[0 : 6x1x6xi8, strides [6, 0, 1]] on store[0] of %layer_12
      cmd.copy %20 to %weights_9 on load[0] of %layer_13
      cmd.copy %21 to %weights_10 on load[0] of %layer_13
      cmd.copy %22 to %weights_11 on load[0] of %layer_13
      cmd.copy %23 to %weights_12 on load[0] of %layer_13
      cmd.signal store[0] to host
      cmd.wait host for store[0]
    } loc("state15")
    %state16.4 = cmd.alloc {offset = 1248} : memref<36xi8, "shared"> loc("state16#4")
    %layer_15 = cmd.layer {op = "npu.resize", precision = "int8"} : !cmd.layer loc("resize5")
    %layer_16 = cmd.layer {op = "npu.convert", precision = "int8", tile = [3, 1, 12]} : !cmd.layer loc("resize5")
    %24 = cmd.constant {value = dense<[[0, 0, 0, 1], [0, 0, 1, 2], [0, 0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4, 5], [2, 3, 4, 5], [3, 4, 5, 5], [3, 4, 5, 5], [4, 5, 5, 5]]> : tensor<11x4xi32>} : memref<176xi8, "weights">
    %25 = cmd.constant {value = dense<[[-31, 239, 920, -104], [-114, 832, 359, -53], [-12, 130, 984, -78], [-110, 726, 484, -76], [-2, 38, 1020, -32], [-96, 608, 608, -96], [-32, 1020, 38, -2], [-76, 484, 726, -110], [-78, 984, 130, -12], [-53, 359, 832, -114], [-104, 920, 239, -31]]> : tensor<11x4xi32>} : memref<176xi8, "weights">
    %26 = cmd.constant {value = dense<[[0, 0, 0, 1], [0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1]]> : tensor<4x4xi32>} : memref<64xi8, "weights">
    %27 = cmd.constant {value = dense<[[-36, 268, 900, -108], [-108, 900, 268, -36], [-36, 268, 900, -108], [-108, 900, 268, -36]]> : tensor<4x4xi32>} : memref<64xi8, "weights">
    %weights_18 = cmd.alloc {offset = 880} : memref<2x48xi8, "local">
    %weights_19 = cmd.alloc {offset = 784} : memref<2x48xi8, "local">
    %weights_20 = cmd.alloc {offset = 720} : memref<64xi8, "local">
    %weights_21 = cmd.alloc {offset = 656} : memref<64xi8, "local">
    cmd.launch {
      %in_9 = cmd.alloc {offset = 64} : memref<36xi8, "local">
      %out_11 = cmd.alloc {offset = 112} : memref<36xi8, "local">
      %in_10 = cmd.alloc {offset = 160} : memref<36xi8, "local">
      %out_12 = cmd.alloc {offset = 208} : memref<36xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
      }
      cmd.copy %state1[0 : 12x1x3xi8] to %in_9[0 : 12x1x3xi8] on load[0] of %layer_13
      cmd.signal load[0] to matrix[0]
      cmd.wait matrix[0] for load[0]
      cmd.call "conv_int" %in_9[0 : 12x1x3xi8, zero 30], %weights_9, %weights_10, %weights_11, %weights_12 to %out_11[0 : 12x1x3xi8, zero 22] on matrix[0] of %layer_13 {bounds = {low = -128, high = 127}}
      cmd.signal matrix[0] to vector[0]
      cmd.wait vector[0] for matrix[0]
      cmd.copy %state15[0 : 6x1x6xi8, strides [6, 0, 1]] to %in_10[0 : 6x1x6xi8, strides [6, 0, 1]] on load[0] of %layer_14
      cmd.signal load[0] to vector[0]
      cmd.wait vector[0] for load[0]
      cmd.call "binary_int" %out_11[0 : 6x1x6xi8, strides [6, 0, 1], zero 22], %in_10[0 : 6x1x6xi8, strides [6, 0, 1], zero 14] to %out_12[0 : 6x1x6xi8, strides [6, 0, 1], zero 73] on vector[0] of %layer_14 {function = "add", alignment = {left_shift = 20, lhs = {multiplier = 1073741824}, rhs = {multiplier = 1882726772, shift = -2}, output = {multiplier = 1275932021, shift = -18}}, bounds = {low = -128, high = 127}}
      cmd.signal vector[0] to store[0]
      cmd.wait store[0] for vector[0]
      cmd.copy %out_12[0 : 6x1x6xi8, strides [6, 0, 1]] to %state16.4[0 : 6x1x6xi8, strides [6, 0, 1]] on store[0] of %layer_14
      cmd.for i to 2 {
        cmd.copy %24[96 * i : 48xui8] to %weights_18 on load[i] of %layer_15
        cmd.copy %25[96 * i : 48xui8] to %weights_19 on load[i] of %layer_15
        cmd.copy %26 to %weights_20 on load[i] of %layer_15
        cmd.copy %27 to %weights_21 on load[i] of %layer_15
      }
      cmd.for i to 2 {
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("state16")
    %resize5 = cmd.alloc {offset = 960} : memref<132xi8, "shared"> loc("resize5")
    %layer_17 = cmd.layer {op = "npu.reduce", precision = "int8"} : !cmd.layer loc("binary6")
    %layer_18 = cmd.layer {op = "npu.lookup", precision = "int8", tile = [1, 1, 3]} : !cmd.layer loc("binary6")
    %28 = cmd.constant {value = stored<"8533ac83167dc44117abb033"> : tensor<256xi8>} : memref<256xi8, "weights">
    %weights_22 = cmd.alloc {offset = 0} : memref<256xi8, "local">
    cmd.launch {
      %in_11 = cmd.alloc {offset = 256} : memref<36xi8, "local">
      %out_13 = cmd.alloc {offset = 304} : memref<36xi8, "local">
      %out_14 = cmd.alloc {offset = 352} : memref<2x48xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
      }
      cmd.copy %loop2.4[0 : 6x2x3xi8] to %in_11[0 : 6x2x3xi8] on load[0] of %layer_15
      cmd.signal load[0] to vector[0]
      cmd.wait vector[0] for load[0]
      cmd.call "resize_int" %in_11[0 : 6x2x3xi8, zero -17], %weights_18, %weights_19, %weights_20, %weights_21 to %out_13[0 : 3x4x3xi8, zero -17] on vector[0] of %layer_15 {row_taps = 4, column_taps = 4, bounds = {low = -128, high = 127}}
      cmd.call "requantize" %out_13[0 : 3x1x12xi8, strides [12, 0, 1], zero -17] to %out_14[0 : 3x1x12xi8, strides [12, 0, 1], zero -20] on vector[0] of %layer_16 {scale = 0.0065276157, factor = {multiplier = 2013921294}, bounds = {low = -128, high = 127, real_low = -inf, real_high = inf}}
      cmd.signal vector[0] to store[0]
      cmd.wait store[0] for vector[0]
      cmd.copy %out_14[0 : 3x1x12xi8, strides [12, 0, 1]] to %resize5[0 : 3x1x12xi8, strides [12, 0, 1]] on store[0] of %layer_16
      cmd.copy %24[48 : 48xui8] to %weights_18[0 : 48xui8, place 1] on load[0] of %layer_15
      cmd.copy %25[48 : 48xui8] to %weights_19[0 : 48xui8, place 1] on load[0] of %layer_15
      cmd.signal load[0] to vector[0]
      cmd.wait vector[0] for load[0]
      cmd.call "resize_int" %in_11[0 : 6x2x3xi8, zero -17], %weights_18[0 : 48xui8, place 1], %weights_19[0 : 48xui8, place 1], %weights_20, %weights_21 to %out_13[0 : 3x4x3xi8, zero -17] on vector[0] of %layer_15 {row_taps = 4, column_taps = 4, bounds = {low = -128, high = 127}}
      cmd.call "requantize" %out_13[0 : 3x1x12xi8, strides [12, 0, 1], zero -17] to %out_14[0 : 3x1x12xi8, strides [12, 0, 1], zero -20, place 1] on vector[0] of %layer_16 {scale = 0.0065276157, factor = {multiplier = 2013921294}, bounds = {low = -128, high = 127, real_low = -inf, real_high = inf}}
      cmd.signal vector[0] to store[0]
      cmd.wait store[0] for vector[0]
      cmd.copy %out_14[0 : 3x1x12xi8, strides [12, 0, 1], place 1] to %resize5[36 : 3x1x12xi8, strides [12, 0, 1]] on store[0] of %layer_16
      cmd.copy %loop2.4[0 : 6x2x3xi8] to %in_11[0 : 6x2x3xi8] on load[1] of %layer_15
      cmd.signal load[1] to vector[1]
      cmd.wait vector[1] for load[1]
      cmd.call "resize_int" %in_11[0 : 6x2x3xi8, zero -17], %weights_18, %weights_19, %weights_20, %weights_21 to %out_13[0 : 3x4x3xi8, zero -17] on vector[1] of %layer_15 {row_taps = 4, column_taps = 4, bounds = {low = -128, high = 127}}
      cmd.call "requantize" %out_13[0 : 3x1x12xi8, strides [12, 0, 1], zero -17] to %out_14[0 : 3x1x12xi8, strides [12, 0, 1], zero -20] on vector[1] of %layer_16 {scale = 0.0065276157, factor = {multiplier = 2013921294}, bounds = {low = -128, high = 127, real_low = -inf, real_high = inf}}
      cmd.signal vector[1] to store[1]
      cmd.wait store[1] for vector[1]
      cmd.copy %out_14[0 : 3x1x12xi8, strides [12, 0, 1]] to %resize5[72 : 3x1x12xi8, strides [12, 0, 1]] on store[1] of %layer_16
      cmd.copy %24[144 : 32xui8] to %weights_18[0 : 32xui8, place 1] on load[1] of %layer_15
      cmd.copy %25[144 : 32xui8] to %weights_19[0 : 32xui8, place 1] on load[1] of %layer_15
      cmd.signal load[1] to vector[1]
      cmd.wait vector[1] for load[1]
      cmd.call "resize_int" %in_11[0 : 6x2x3xi8, zero -17], %weights_18[0 : 32xui8, place 1], %weights_19[0 : 32xui8, place 1], %weights_20, %weights_21 to %out_13[0 : 2x4x3xi8, zero -17] on vector[1] of %layer_15 {row_taps = 4, column_taps = 4, bounds = {low = -128, high = 127}}
      cmd.call "requantize" %out_13[0 : 2x1x12xi8, strides [12, 0, 1], zero -17] to %out_14[0 : 2x1x12xi8, strides [12, 0, 1], zero -20, place 1] on vector[1] of %layer_16 {scale = 0.0065276157, factor = {multiplier = 2013921294}, bounds = {low = -128, high = 127, real_low = -inf, real_high = inf}}
      cmd.signal vector[1] to store[1]
      cmd.wait store[1] for vector[1]
      cmd.copy %out_14[0 : 2x1x12xi8, strides [12, 0, 1], place 1] to %resize5[108 : 2x1x12xi8, strides [12, 0, 1]] on store[1] of %layer_16
      cmd.copy %28 to %weights_22 on load[0] of %layer_18
      cmd.for i to 2 {
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("resize5")
    %binary6.2 = cmd.alloc {offset = 1104} : memref<3xi8, "shared"> loc("binary6#2")
    %layer_19 = cmd.layer {op = "npu.binary", precision = "int8"} : !cmd.layer loc("binary6")
    %layer_20 = cmd.layer {op = "npu.slice", precision = "int8"} : !cmd.layer loc("slice7")
    %layer_21 = cmd.layer {op = "npu.conv", precision = "int8", macs = 11400, tile = [1, 5, 19]} : !cmd.layer loc("conv8")
    %29 = cmd.constant {value = stored<"6c7c05afacaf36518f18b291"> : tensor<19x2x2x3xi8>} : memref<228xi8, "weights">
    %30 = cmd.constant {value = dense<[27483, -38617, -177283, -5726, 11549, 13680, -57400, -19410, 106247, 25936, 40577, -17315, 28993, 50276, 42754, -13502, 12440, -25457, -15714]> : tensor<19xi32>} : memref<76xi8, "weights">
    %31 = cmd.constant {value = dense<[1872766781, 1361056715, 1523862799, 1541693307, 1530447038, 1877289860, 2071565654, 1242633031, 1806679366, 1548577416, 1678722149, 1884137867, 1405141765, 1402369623, 1955834353, 1588735486, 1294385515, 1851828719, 2025697344]> : tensor<19xi32>} : memref<76xi8, "weights">
    %32 = cmd.constant {value = dense<[-9, -8, -9, -9, -8, -9, -9, -8, -9, -8, -9, -9, -8, -8, -9, -8, -8, -8, -9]> : tensor<19xi8>} : memref<19xi8, "weights">
    %weights_23 = cmd.alloc {offset = 736} : memref<228xi8, "local">
    %weights_24 = cmd.alloc {offset = 656} : memref<76xi8, "local">
    %weights_25 = cmd.alloc {offset = 576} : memref<76xi8, "local">
    %weights_26 = cmd.alloc {offset = 544} : memref<19xi8, "local">
    cmd.launch {
      %in_12 = cmd.alloc {offset = 256} : memref<132xi8, "local">
      %out_15 = cmd.alloc {offset = 400} : memref<3xi8, "local">
      %out_16 = cmd.alloc {offset = 416} : memref<3xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
      }
      cmd.copy %resize5[0 : 1x44x3xi8] to %in_12[0 : 1x44x3xi8] on load[0] of %layer_17
      cmd.signal load[0] to vector[0]
      cmd.wait vector[0] for load[0]
      cmd.call "reduce_int" %in_12[0 : 1x44x3xi8, zero -20] to %out_15[0 : 1x1x3xi8, zero -97] on vector[0] of %layer_17 {window = {columns = {size = 44}}, function = "sum", factor = {multiplier = 1314128931, shift = -2}, bounds = {low = -128, high = 127}}
      cmd.call "lookup" %out_15[0 : 3xi8, zero -128], %weights_22 to %out_16[0 : 3xi8, zero -128] on vector[0] of %layer_18
      cmd.signal vector[0] to store[0]
      cmd.wait store[0] for vector[0]
      cmd.copy %out_16[0 : 3xi8] to %binary6.2[0 : 3xi8] on store[0] of %layer_18
      cmd.for i to 2 {
        cmd.copy %29 to %weights_23 on load[i] of %layer_21
        cmd.copy %30 to %weights_24 on load[i] of %layer_21
        cmd.copy %31 to %weights_25 on load[i] of %layer_21
        cmd.copy %32 to %weights_26 on load[i] of %layer_21
      }
      cmd.for i to 2 {
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("binary6")
    %conv8 = cmd.alloc {offset = 0} : memref<950xi8, "shared"> loc("conv8")
    %layer_22 = cmd.layer {op = "npu.depthwise", precision = "int8", macs = 2565, tile = [5, 3, 8]} : !cmd.layer loc("depthwise9")
    %33 = cmd.constant {value = stored<"d17f49ad50fce7ddb6bffb61"> : tensor<3x3x19xi8>} : memref<171xi8, "weights">
    %34 = cmd.constant {value = dense<[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]> : tensor<19xi32>} : memref<76xi8, "weights">
    %35 = cmd.constant {value = dense<[1824194666, 1354320588, 1886606760, 1092446212, 2061190589, 2073299255, 1630256707, 1823370683, 1272457545, 1099833827, 1629202450, 1660425398, 1875768361, 1150021874, 1325074066, 1319666492, 2012937448, 2014908012, 1860452276]> : tensor<19xi32>} : memref<76xi8, "weights">
    %36 = cmd.constant {value = dense<[-8, -7, -8, -7, -8, -8, -8, -8, -7, -8, -7, -8, -8, -7, -7, -7, -8, -8, -8]> : tensor<19xi8>} : memref<19xi8, "weights">
    %weights_27 = cmd.alloc {offset = 0} : memref<72xi8, "local">
    %weights_28 = cmd.alloc {offset = 80} : memref<32xi8, "local">
    %weights_29 = cmd.alloc {offset = 112} : memref<32xi8, "local">
    %weights_30 = cmd.alloc {offset = 144} : memref<8xi8, "local">
    cmd.launch {
      %in_13 = cmd.alloc {offset = 160} : memref<2x32xi8, "local">
      %in_14 = cmd.alloc {offset = 224} : memref<3xi8, "local">
      %out_17 = cmd.alloc {offset = 240} : memref<24xi8, "local">
      %out_18 = cmd.alloc {offset = 272} : memref<24xi8, "local">
      %out_19 = cmd.alloc {offset = 304} : memref<2x96xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
        cmd.signal vector[i] to load[i]
        cmd.signal store[i] to matrix[i]
        cmd.signal load[i] to matrix[i]
        cmd.wait matrix[i] for load[i]
      }
      cmd.for i to 2 {
        cmd.copy %resize5[108 - 60 * i : 2x4x3xi8] to %in_13[0 : 2x4x3xi8] on load[i] of %layer_19
        cmd.copy %binary6.2[0 : 3xi8] to %in_14[0 : 3xi8] on load[i] of %layer_19
        cmd.signal load[i] to vector[i]
        cmd.wait vector[i] for load[i]
        cmd.call "binary_int" %in_13[0 : 2x4x3xi8, zero -20], %in_14[0 : 2x4x3xi8, strides [0, 0, 1], zero -128] to %out_17[0 : 2x4x3xi8, zero -59] on vector[i] of %layer_19 {function = "prelu", alignment = {lhs = {multiplier = 1356875130, shift = 1}, output = {multiplier = 1519578191, shift = -8}}, bounds = {low = -128, high = 127}}
        cmd.signal vector[i] to load[i]
        cmd.wait load[i] for vector[i]
        cmd.copy %out_17[12 : 2x1x12xi8, strides [-12, 0, 1], zero -59] to %out_18[0 : 2x1x12xi8, strides [12, 0, 1], zero -59] on vector[i] of %layer_20
        cmd.signal vector[i] to matrix[i]
        cmd.wait matrix[i] for vector[i]
        cmd.call "conv_int" %out_18[0 : 2x4x3xi8, zero -59], %weights_23, %weights_24, %weights_25, %weights_26 to %out_19[0 : 1x5x19xi8, zero -128] on matrix[i] of %layer_21 {window = {rows = {size = 2}, columns = {size = 2, padding = 1}}, bounds = {low = -128, high = 127}}
        cmd.signal matrix[i] to store[i]
        cmd.wait store[i] for matrix[i]
        cmd.signal matrix[i] to vector[i]
        cmd.wait vector[i] for matrix[i]
        cmd.copy %out_19[0 : 1x5x19xi8] to %conv8[475 * i : 1x5x19xi8] on store[i] of %layer_21
        cmd.signal store[i] to matrix[i]
        cmd.wait matrix[i] for store[i]
        cmd.for j to 4 {
          cmd.copy %resize5[96 - 60 * i - 12 * j : 2x4x3xi8] to %in_13[0 : 2x4x3xi8, place 1 + j] on load[i] of %layer_19
          cmd.signal load[i] to vector[i]
          cmd.wait vector[i] for load[i]
          cmd.call "binary_int" %in_13[0 : 2x4x3xi8, zero -20, place 1 + j], %in_14[0 : 2x4x3xi8, strides [0, 0, 1], zero -128] to %out_17[0 : 2x4x3xi8, zero -59] on vector[i] of %layer_19 {function = "prelu", alignment = {lhs = {multiplier = 1356875130, shift = 1}, output = {multiplier = 1519578191, shift = -8}}, bounds = {low = -128, high = 127}}
          cmd.signal vector[i] to load[i]
          cmd.wait load[i] for vector[i]
          cmd.copy %out_17[12 : 2x1x12xi8, strides [-12, 0, 1], zero -59] to %out_18[0 : 2x1x12xi8, strides [12, 0, 1], zero -59] on vector[i] of %layer_20
          cmd.signal vector[i] to matrix[i]
          cmd.wait matrix[i] for vector[i]
          cmd.call "conv_int" %out_18[0 : 2x4x3xi8, zero -59], %weights_23, %weights_24, %weights_25, %weights_26 to %out_19[0 : 1x5x19xi8, zero -128, place 1 + j] on matrix[i] of %layer_21 {window = {rows = {size = 2}, columns = {size = 2, padding = 1}}, bounds = {low = -128, high = 127}}
          cmd.signal matrix[i] to store[i]
          cmd.wait store[i] for matrix[i]
          cmd.signal matrix[i] to vector[i]
          cmd.wait vector[i] for matrix[i]
          cmd.copy %out_19[0 : 1x5x19xi8, place 1 + j] to %conv8[95 + 475 * i + 95 * j : 1x5x19xi8] on store[i] of %layer_21
          cmd.signal store[i] to matrix[i]
          cmd.wait matrix[i] for store[i]
        }
      }
      cmd.for i to 2 {
        cmd.copy %33[8 * i : 9x8xui8, strides [19, 1]] to %weights_27[0 : 9x8xui8] on load[i] of %layer_22
        cmd.copy %34[32 * i : 32xui8] to %weights_28 on load[i] of %layer_22
        cmd.copy %35[32 * i : 32xui8] to %weights_29 on load[i] of %layer_22
        cmd.copy %36[8 * i : 8xui8] to %weights_30 on load[i] of %layer_22
      }
      cmd.for i to 2 {
        cmd.wait load[i] for vector[i]
        cmd.wait matrix[i] for store[i]
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("conv8")
    %depthwise9 = cmd.alloc {offset = 960} : memref<285xi8, "shared"> loc("depthwise9")
    %layer_23 = cmd.layer {op = "npu.depthwise", precision = "int8", macs = 684, tile = [4, 1, 16]} : !cmd.layer loc("depthwise10")
    %37 = cmd.constant {value = stored<"48423b41e0ea6c34b2699f25"> : tensor<3x3x19xi8>} : memref<171xi8, "weights">
    %38 = cmd.constant {value = dense<[1969719466, 1310715119, 1322764238, 1742040386, 1579438458, 1388869171, 1903032307, 2016295760, 1640996892, 1704818639, 1636046679, 1564160360, 1431080710, 1827812244, 1517753854, 1142768878, 1246947571, 1534798501, 1441315543]> : tensor<19xi32>} : memref<76xi8, "weights">
    %39 = cmd.constant {value = dense<[-6, -6, -5, -6, -7, -6, -6, -6, -6, -7, -6, -6, -6, -6, -6, -6, -5, -6, -5]> : tensor<19xi8>} : memref<19xi8, "weights">
    %weights_31 = cmd.alloc {offset = 832} : memref<144xi8, "local">
    %weights_32 = cmd.alloc {offset = 768} : memref<64xi8, "local">
    %weights_33 = cmd.alloc {offset = 704} : memref<64xi8, "local">
    %weights_34 = cmd.alloc {offset = 688} : memref<16xi8, "local">
    cmd.launch {
      %in_15 = cmd.alloc {offset = 160} : memref<400xi8, "local">
      %out_20 = cmd.alloc {offset = 560} : memref<120xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
      }
      cmd.copy %conv8[0 : 10x5x8xi8, strides [95, 19, 1]] to %in_15[0 : 10x5x8xi8] on load[0] of %layer_22
      cmd.signal load[0] to matrix[0]
      cmd.wait matrix[0] for load[0]
      cmd.call "depthwise_int" %in_15[0 : 10x5x8xi8, zero -128], %weights_27, %weights_28, %weights_29, %weights_30 to %out_20[0 : 5x3x8xi8, zero -128] on matrix[0] of %layer_22 {window = {rows = {size = 3, stride = 2, padding = 1}, columns = {size = 3, stride = 2, padding = 1}}, groups = 8, bounds = {low = -128, high = 127}}
      cmd.signal matrix[0] to store[0]
      cmd.wait store[0] for matrix[0]
      cmd.copy %out_20[0 : 5x3x8xi8] to %depthwise9[0 : 5x3x8xi8, strides [57, 19, 1]] on store[0] of %layer_22
      cmd.copy %conv8[8 : 10x5x8xi8, strides [95, 19, 1]] to %in_15[0 : 10x5x8xi8] on load[1] of %layer_22
      cmd.signal load[1] to matrix[1]
      cmd.wait matrix[1] for load[1]
      cmd.call "depthwise_int" %in_15[0 : 10x5x8xi8, zero -128], %weights_27, %weights_28, %weights_29, %weights_30 to %out_20[0 : 5x3x8xi8, zero -128] on matrix[1] of %layer_22 {window = {rows = {size = 3, stride = 2, padding = 1}, columns = {size = 3, stride = 2, padding = 1}}, groups = 8, bounds = {low = -128, high = 127}}
      cmd.signal matrix[1] to load[1]
      cmd.wait load[1] for matrix[1]
      cmd.signal matrix[1] to store[1]
      cmd.wait store[1] for matrix[1]
      cmd.copy %out_20[0 : 5x3x8xi8] to %depthwise9[8 : 5x3x8xi8, strides [57, 19, 1]] on store[1] of %layer_22
      cmd.signal store[1] to matrix[1]
      cmd.wait matrix[1] for store[1]
      cmd.copy %conv8[16 : 10x5x3xi8, strides [95, 19, 1]] to %in_15[0 : 10x5x3xi8] on load[1] of %layer_22
      cmd.copy %33[16 : 9x3xui8, strides [19, 1]] to %weights_27[0 : 9x3xui8] on load[1] of %layer_22
      cmd.copy %34[64 : 12xui8] to %weights_28[0 : 12xui8] on load[1] of %layer_22
      cmd.copy %35[64 : 12xui8] to %weights_29[0 : 12xui8] on load[1] of %layer_22
      cmd.copy %36[16 : 3xui8] to %weights_30[0 : 3xui8] on load[1] of %layer_22
      cmd.signal load[1] to matrix[1]
      cmd.wait matrix[1] for load[1]
      cmd.call "depthwise_int" %in_15[0 : 10x5x3xi8, zero -128], %weights_27[0 : 27xui8], %weights_28[0 : 12xui8], %weights_29[0 : 12xui8], %weights_30[0 : 3xui8] to %out_20[0 : 5x3x3xi8, zero -128] on matrix[1] of %layer_22 {window = {rows = {size = 3, stride = 2, padding = 1}, columns = {size = 3, stride = 2, padding = 1}}, groups = 3, bounds = {low = -128, high = 127}}
      cmd.signal matrix[1] to store[1]
      cmd.wait store[1] for matrix[1]
      cmd.copy %out_20[0 : 5x3x3xi8] to %depthwise9[16 : 5x3x3xi8, strides [57, 19, 1]] on store[1] of %layer_22
      cmd.copy %37[0 : 9x16xui8, strides [19, 1]] to %weights_31[0 : 9x16xui8] on load[0] of %layer_23
      cmd.copy %34[0 : 64xui8] to %weights_32 on load[0] of %layer_23
      cmd.copy %38[0 : 64xui8] to %weights_33 on load[0] of %layer_23
      cmd.copy %39[0 : 16xui8] to %weights_34 on load[0] of %layer_23
      cmd.copy %37[16 : 9x3xui8, strides [19, 1]] to %weights_31[0 : 9x3xui8] on load[1] of %layer_23
      cmd.copy %34[64 : 12xui8] to %weights_32[0 : 12xui8] on load[1] of %layer_23
      cmd.copy %38[64 : 12xui8] to %weights_33[0 : 12xui8] on load[1] of %layer_23
      cmd.copy %39[16 : 3xui8] to %weights_34[0 : 3xui8] on load[1] of %layer_23
      cmd.for i to 2 {
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("depthwise9")
    %depthwise10 = cmd.alloc {offset = 0} : memref<76xi8, "shared"> loc("depthwise10")
    %layer_24 = cmd.layer {op = "npu.lookup", precision = "int8", tile = [1, 1, 4]} : !cmd.layer loc("state16")
    %40 = cmd.constant {value = stored<"6b33e2bbedb749ad43493bdb"> : tensor<256xi8>} : memref<256xi8, "weights">
    %weights_35 = cmd.alloc {offset = 0} : memref<256xi8, "local">
    cmd.launch {
      %in_16 = cmd.alloc {offset = 256} : memref<240xi8, "local">
      %out_21 = cmd.alloc {offset = 496} : memref<64xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
      }
      cmd.copy %depthwise9[0 : 5x3x16xi8, strides [57, 19, 1]] to %in_16[0 : 5x3x16xi8] on load[0] of %layer_23
      cmd.signal load[0] to matrix[0]
      cmd.wait matrix[0] for load[0]
      cmd.call "depthwise_int" %in_16[0 : 5x3x16xi8, zero -128], %weights_31, %weights_32, %weights_33, %weights_34 to %out_21[0 : 4x1x16xi8, zero -128] on matrix[0] of %layer_23 {window = {rows = {size = 3}, columns = {size = 3, stride = 3}}, groups = 16, bounds = {low = -128, high = 127}}
      cmd.signal matrix[0] to store[0]
      cmd.wait store[0] for matrix[0]
      cmd.copy %out_21[0 : 4x1x16xi8] to %depthwise10[0 : 4x1x16xi8, strides [19, 19, 1]] on store[0] of %layer_23
      cmd.copy %depthwise9[16 : 5x3x3xi8, strides [57, 19, 1]] to %in_16[0 : 5x3x3xi8] on load[1] of %layer_23
      cmd.signal load[1] to matrix[1]
      cmd.wait matrix[1] for load[1]
      cmd.call "depthwise_int" %in_16[0 : 5x3x3xi8, zero -128], %weights_31[0 : 27xui8], %weights_32[0 : 12xui8], %weights_33[0 : 12xui8], %weights_34[0 : 3xui8] to %out_21[0 : 4x1x3xi8, zero -128] on matrix[1] of %layer_23 {window = {rows = {size = 3}, columns = {size = 3, stride = 3}}, groups = 3, bounds = {low = -128, high = 127}}
      cmd.signal matrix[1] to store[1]
      cmd.wait store[1] for matrix[1]
      cmd.copy %out_21[0 : 4x1x3xi8] to %depthwise10[16 : 4x1x3xi8, strides [19, 19, 1]] on store[1] of %layer_23
      cmd.copy %40 to %weights_35 on load[0] of %layer_24
      cmd.for i to 2 {
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("depthwise10")
    %state16.5 = cmd.alloc {offset = 128} : memref<36xi8, "shared"> loc("state16#5")
    %layer_25 = cmd.layer {op = "npu.binary", precision = "int8"} : !cmd.layer loc("state16")
    %layer_26 = cmd.layer {op = "npu.conv", precision = "int8", macs = 270, tile = [5, 1, 9]} : !cmd.layer loc("conv17")
    %41 = cmd.constant {value = dense<[[[[37], [16]], [[-127], [-72]], [[-74], [51]]], [[[-31], [-70]], [[-127], [-32]], [[-14], [-28]]], [[[91], [106]], [[-105], [50]], [[-20], [127]]], [[[-61], [-127]], [[-74], [-46]], [[-23], [-44]]], [[[95], [-127]], [[-12], [-6]], [[57], [-67]]], [[[-19], [14]], [[127], [9]], [[75], [13]]], [[[127], [120]], [[-23], [21]], [[-69], [-109]]], [[[-28], [56]], [[-84], [49]], [[127], [-83]]], [[[71], [-93]], [[-124], [127]], [[57], [50]]]]> : tensor<9x3x2x1xi8>} : memref<54xi8, "weights">
    %42 = cmd.constant {value = dense<[12859, -7062, 33761, 35310, 17850, 7837, -6993, 25793, -8876]> : tensor<9xi32>} : memref<36xi8, "weights">
    %43 = cmd.constant {value = dense<[5.877835e-05, 9.1988004e-05, 2.6995387e-05, 3.156529e-05, 6.134758e-05, 4.1824478e-05, 4.047761e-05, 5.693905e-05, 3.9673178e-05]> : tensor<9xf32>} : memref<36xi8, "weights">
    %weights_36 = cmd.alloc {offset = 912} : memref<54xi8, "local">
    %weights_37 = cmd.alloc {offset = 864} : memref<36xi8, "local">
    %weights_38 = cmd.alloc {offset = 816} : memref<36xi8, "local">
    cmd.launch {
      %in_17 = cmd.alloc {offset = 256} : memref<2x16xi8, "local">
      %out_22 = cmd.alloc {offset = 288} : memref<2x16xi8, "local">
      cmd.signal host to load[0]
      cmd.wait load[0] for host
      cmd.signal vector[0] to load[0]
      cmd.signal store[0] to vector[0]
      cmd.for i to 9 {
        cmd.copy %state16.4[4 * i : 4xi8] to %in_17[0 : 4xi8, place i] on load[0] of %layer_24
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.call "lookup" %in_17[0 : 4xi8, zero -128, place i], %weights_35 to %out_22[0 : 4xi8, zero 30, place i] on vector[0] of %layer_24
        cmd.signal vector[0] to load[0]
        cmd.wait load[0] for vector[0]
        cmd.signal vector[0] to store[0]
        cmd.wait store[0] for vector[0]
        cmd.copy %out_22[0 : 4xi8, place i] to %state16.5[4 * i : 4xi8] on store[0] of %layer_24
        cmd.signal store[0] to vector[0]
        cmd.wait vector[0] for store[0]
      }
      cmd.copy %41 to %weights_36 on load[0] of %layer_26
      cmd.copy %42 to %weights_37 on load[0] of %layer_26
      cmd.copy %43 to %weights_38 on load[0] of %layer_26
      cmd.wait load[0] for vector[0]
      cmd.wait vector[0] for store[0]
      cmd.signal store[0] to host
      cmd.wait host for store[0]
    } loc("state16")
    %conv17 = cmd.alloc {offset = 272} : memref<180xi8, "main"> loc("conv17")
    cmd.launch {
      %in_18 = cmd.alloc {offset = 0} : memref<36xi8, "local">
      %in_19 = cmd.alloc {offset = 48} : memref<36xi8, "local">
      %out_23 = cmd.alloc {offset = 96} : memref<36xi8, "local">
      %out_24 = cmd.alloc {offset = 144} : memref<180xi8, "local">
      cmd.signal host to load[0]
      cmd.wait load[0] for host
      cmd.signal load[0] to matrix[0]
      cmd.wait matrix[0] for load[0]
      cmd.copy %state16.5[0 : 6x1x6xi8, strides [6, 0, 1]] to %in_18[0 : 6x1x6xi8, strides [6, 0, 1]] on load[0] of %layer_25
      cmd.copy %state1[0 : 6x1x6xi8, strides [6, 0, 1]] to %in_19[0 : 6x1x6xi8, strides [6, 0, 1]] on load[0] of %layer_25
      cmd.signal load[0] to vector[0]
      cmd.wait vector[0] for load[0]
      cmd.call "binary_int" %in_18[0 : 6x1x6xi8, strides [6, 0, 1], zero 30], %in_19[0 : 6x1x6xi8, strides [6, 0, 1], zero 30] to %out_23[0 : 6x1x6xi8, strides [6, 0, 1], zero 44] on vector[0] of %layer_25 {function = "add", alignment = {left_shift = 20, lhs = {multiplier = 1073741824}, rhs = {multiplier = 1073741824}, output = {multiplier = 1198295518, shift = -19}}, bounds = {low = -128, high = 127}}
      cmd.signal vector[0] to matrix[0]
      cmd.wait matrix[0] for vector[0]
      cmd.call "conv_int" %out_23[0 : 6x2x3xi8, zero 44], %weights_36, %weights_37, %weights_38 to %out_24[0 : 5x1x9xf32] on matrix[0] of %layer_26 {window = {rows = {size = 3, padding = 1}, columns = {size = 2}}, groups = 3, rounding = 1, bounds = {real_low = -1.0, real_high = 1.0}}
      cmd.signal matrix[0] to store[0]
      cmd.wait store[0] for matrix[0]
      cmd.copy %out_24[0 : 5x1x9xf32] to %conv17[0 : 5x1x9xf32] on store[0] of %layer_26
      cmd.signal store[0] to host
      cmd.wait host for store[0]
    } loc("conv17")
    %layer_27 = cmd.layer {op = "npu.softmax", precision = "fp32", fallback = "the vector engine takes int8, not fp32"} : !cmd.layer loc("normalize19")
    %normalize19 = cmd.alloc {offset = 80} : memref<180xi8, "main"> loc("normalize19")
    cmd.call "softmax_real" %conv17[0 : 5x1x9xf32, strides [9, 1, 1]] to %normalize19[0 : 5x1x9xf32, strides [9, 1, 1]] of %layer_27 {real = 1.0}
    %layer_28 = cmd.layer {op = "npu.reduce", precision = "fp32", fallback = "the vector engine takes int8, not fp32"} : !cmd.layer loc("reduce20")
    %reduce20 = cmd.alloc {offset = 272} : memref<20xi8, "main"> loc("reduce20")
    cmd.call "reduce_real" %normalize19[0 : 5x9x1xf32] to %reduce20[0 : 5x1x1xf32] of %layer_28 {window = {columns = {size = 9}}, function = "max"}
    %layer_29 = cmd.layer {op = "npu.pool", precision = "int8", tile = [1, 2, 2]} : !cmd.layer loc("pool13")
    %pool13 = cmd.alloc {offset = 80} : memref<38xi8, "shared"> loc("pool13")
    cmd.launch {
      %in_20 = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
      %out_25 = cmd.alloc {offset = 32} : memref<2x16xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
        cmd.signal vector[i] to load[i]
        cmd.signal store[i] to vector[i]
      }
      cmd.for i to 5 {
        cmd.copy %depthwise10[2 * i : 1x4x2xi8, strides [76, 19, 1]] to %in_20[0 : 1x4x2xi8, place i] on load[0] of %layer_29
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.call "reduce_int" %in_20[0 : 1x4x2xi8, zero -128, place i] to %out_25[0 : 1x2x2xi8, zero -128, place i] on vector[0] of %layer_29 {window = {columns = {size = 3}}, function = "max", bounds = {low = -128, high = 127}}
        cmd.signal vector[0] to load[0]
        cmd.wait load[0] for vector[0]
        cmd.signal vector[0] to store[0]
        cmd.wait store[0] for vector[0]
        cmd.copy %out_25[0 : 1x2x2xi8, place i] to %pool13[2 * i : 1x2x2xi8, strides [38, 19, 1]] on store[0] of %layer_29
        cmd.signal store[0] to vector[0]
        cmd.wait vector[0] for store[0]
      }
      cmd.for i to 4 {
        cmd.copy %depthwise10[10 + 2 * i : 1x4x2xi8, strides [76, 19, 1]] to %in_20[0 : 1x4x2xi8, place i] on load[1] of %layer_29
        cmd.signal load[1] to vector[1]
        cmd.wait vector[1] for load[1]
        cmd.call "reduce_int" %in_20[0 : 1x4x2xi8, zero -128, place i] to %out_25[0 : 1x2x2xi8, zero -128, place i] on vector[1] of %layer_29 {window = {columns = {size = 3}}, function = "max", bounds = {low = -128, high = 127}}
        cmd.signal vector[1] to load[1]
        cmd.wait load[1] for vector[1]
        cmd.signal vector[1] to store[1]
        cmd.wait store[1] for vector[1]
        cmd.copy %out_25[0 : 1x2x2xi8, place i] to %pool13[10 + 2 * i : 1x2x2xi8, strides [38, 19, 1]] on store[1] of %layer_29
        cmd.signal store[1] to vector[1]
        cmd.wait vector[1] for store[1]
      }
      cmd.copy %depthwise10[18 : 1x4x1xi8, strides [76, 19, 1]] to %in_20[0 : 1x4x1xi8] on load[1] of %layer_29
      cmd.signal load[1] to vector[1]
      cmd.wait vector[1] for load[1]
      cmd.call "reduce_int" %in_20[0 : 1x4x1xi8, zero -128] to %out_25[0 : 1x2x1xi8, zero -128] on vector[1] of %layer_29 {window = {columns = {size = 3}}, function = "max", bounds = {low = -128, high = 127}}
      cmd.signal vector[1] to load[1]
      cmd.wait load[1] for vector[1]
      cmd.signal vector[1] to store[1]
      cmd.wait store[1] for vector[1]
      cmd.copy %out_25[0 : 1x2x1xi8] to %pool13[18 : 1x2x1xi8, strides [38, 19, 1]] on store[1] of %layer_29
      cmd.signal store[1] to vector[1]
      cmd.wait vector[1] for store[1]
      cmd.for i to 2 {
        cmd.wait load[i] for vector[i]
        cmd.wait vector[i] for store[i]
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("pool13")
    %layer_30 = cmd.layer {op = "npu.pool", precision = "fp32", fallback = "the vector engine takes int8, not fp32"} : !cmd.layer loc("pool21")
    %pool21 = cmd.alloc {offset = 400} : memref<20xi8, "main"> loc("pool21")
    cmd.call "reduce_real" %reduce20[0 : 5x1x1xf32] to %pool21[0 : 5x1x1xf32] of %layer_30 {window = {rows = {dilation = 2}, columns = {dilation = 2}}, function = "mean"}
    %layer_31 = cmd.layer {op = "npu.for"} : !cmd.layer loc("loop3")
    %loop3.1 = cmd.alloc {offset = 288} : memref<6xi8, "main"> loc("loop3#1")
    %loop3.2 = cmd.alloc {offset = 320} : memref<6xi8, "main"> loc("loop3#2")
    %loop3.3 = cmd.alloc {offset = 0} : memref<144xi8, "main"> loc("loop3#3")
    %44 = cmd.constant {value = dense<[[[-6, -6, -6], [-6, -6, -6]]]> : tensor<1x2x3xi8>} : memref<6xi8, "weights">
    cmd.copy %44[0 : 6xi8, zero -6] to %loop3.1[0 : 6xi8, zero -6] of %layer_31
    cmd.copy %44[0 : 6xi8, zero -6] to %loop3.2[0 : 6xi8, zero -6] of %layer_31
    %45 = cmd.constant {value = dense<[[[[-127, 35, -35]]], [[[-101, 127, 65]]], [[[83, 127, -4]]]]> : tensor<3x1x1x3xi8>} : memref<9xi8, "weights">
    %46 = cmd.constant {value = dense<[-2046, 303, 95184]> : tensor<3xi32>} : memref<12xi8, "weights">
    %47 = cmd.constant {value = dense<[2084434334, 1228886049, 1136871014]> : tensor<3xi32>} : memref<12xi8, "weights">
    %48 = cmd.constant {value = dense<[-7, -7, -9]> : tensor<3xi8>} : memref<3xi8, "weights">
    %49 = cmd.constant {value = stored<"952945fa3ed113918d95dd01"> : tensor<256xi8>} : memref<256xi8, "weights">
    cmd.for i to 6 {
      %layer_32 = cmd.layer {op = "npu.convert", precision = "int8", fallback = "the vector engine takes int8, not fp32"} : !cmd.layer
      %npu.convert = cmd.alloc {offset = 256} : memref<24xi8, "main"> loc("npu.convert")
      cmd.call "dequantize" %loop3.2[0 : 6xi8, zero -6] to %npu.convert[0 : 6xf32] of %layer_32 {scale = 0.0073466715, bounds = {real_low = -inf, real_high = inf}}
      %layer_33 = cmd.layer {op = "npu.conv", precision = "int8", macs = 108} : !cmd.layer loc("loop3")
      %layer_34 = cmd.layer {op = "npu.binary", precision = "int8"} : !cmd.layer loc("loop3")
      %layer_35 = cmd.layer {op = "npu.lookup", precision = "int8", tile = [1, 1, 6]} : !cmd.layer loc("loop3")
      %loop3.11 = cmd.alloc {offset = 304} : memref<6xi8, "main"> loc("loop3#11")
      cmd.launch {
        %in_21 = cmd.alloc {offset = 0} : memref<6xi8, "local">
        %weights_39 = cmd.alloc {offset = 16} : memref<9xi8, "local">
        %weights_40 = cmd.alloc {offset = 32} : memref<12xi8, "local">
        %weights_41 = cmd.alloc {offset = 48} : memref<12xi8, "local">
        %weights_42 = cmd.alloc {offset = 64} : memref<3xi8, "local">
        %out_26 = cmd.alloc {offset = 80} : memref<6xi8, "local">
        %in_22 = cmd.alloc {offset = 96} : memref<6xi8, "local">
        %out_27 = cmd.alloc {offset = 112} : memref<6xi8, "local">
        %weights_43 = cmd.alloc {offset = 128} : memref<256xi8, "local">
        %out_28 = cmd.alloc {offset = 384} : memref<6xi8, "local">
        cmd.signal host to load[0]
        cmd.wait load[0] for host
        cmd.copy %loop3.1[0 : 2x1x3xi8] to %in_21[0 : 2x1x3xi8] on load[0] of %layer_33
        cmd.copy %45 to %weights_39 on load[0] of %layer_33
        cmd.copy %46 to %weights_40 on load[0] of %layer_33
        cmd.copy %47 to %weights_41 on load[0] of %layer_33
        cmd.copy %48 to %weights_42 on load[0] of %layer_33
        cmd.signal load[0] to matrix[0]
        cmd.wait matrix[0] for load[0]
        cmd.call "conv_int" %in_21[0 : 2x1x3xi8, zero -6], %weights_39, %weights_40, %weights_41, %weights_42 to %out_26[0 : 2x1x3xi8, zero -10] on matrix[0] of %layer_33 {bounds = {low = -128, high = 127}}
        cmd.signal matrix[0] to vector[0]
        cmd.wait vector[0] for matrix[0]
        cmd.copy %loop2.4[6 * i : 6xi8] to %in_22[0 : 6xi8] on load[0] of %layer_34
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.call "binary_int" %out_26[0 : 6xi8, zero -10], %in_22[0 : 6xi8, zero -17] to %out_27[0 : 6xi8, zero -27] on vector[0] of %layer_34 {function = "add", alignment = {left_shift = 20, lhs = {multiplier = 1073741824}, rhs = {multiplier = 1082419046, shift = -1}, output = {multiplier = 1932884987, shift = -19}}, bounds = {low = -128, high = 127}}
        cmd.copy %49 to %weights_43 on load[0] of %layer_35
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.call "lookup" %out_27[0 : 6xi8, zero -128], %weights_43 to %out_28[0 : 6xi8, zero -6] on vector[0] of %layer_35
        cmd.signal vector[0] to store[0]
        cmd.wait store[0] for vector[0]
        cmd.copy %out_28[0 : 6xi8] to %loop3.11[0 : 6xi8] on store[0] of %layer_35
        cmd.signal store[0] to host
        cmd.wait host for store[0]
      } loc("loop3")
      %layer_36 = cmd.layer {op = "npu.convert", precision = "int8", fallback = "the vector engine takes int8, not fp32"} : !cmd.layer loc("loop3")
      %loop3.12 = cmd.alloc {offset = 176} : memref<24xi8, "main"> loc("loop3#12")
      cmd.call "dequantize" %loop3.11[0 : 6xi8, zero -6] to %loop3.12[0 : 6xf32] of %layer_36 {scale = 0.0073466715, bounds = {real_low = -inf, real_high = inf}}
      %layer_37 = cmd.layer {op = "npu.binary", precision = "fp32", fallback = "the vector engine takes int8, not fp32"} : !cmd.layer loc("loop3")
      %loop3 = cmd.alloc {offset = 144} : memref<24xi8, "main"> loc("loop3")
      cmd.call "binary_real" %loop3.12[0 : 6xf32], %npu.convert[0 : 6xf32] to %loop3[0 : 6xf32] of %layer_37 {function = "sub"}
      %layer_38 = cmd.layer {op = "npu.copy", precision = "int8", tile = [1, 1, 1]} : !cmd.layer
      %npu.copy = cmd.alloc {offset = 320} : memref<6xi8, "main"> loc("npu.copy")
      cmd.launch {
        %in_23 = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
        %out_29 = cmd.alloc {offset = 32} : memref<2x16xi8, "local">
        cmd.signal host to load[0]
        cmd.wait load[0] for host
        cmd.signal vector[0] to load[0]
        cmd.signal store[0] to vector[0]
        cmd.for j to 6 {
          cmd.copy %loop3.1[j : 1xi8] to %in_23[0 : 1xi8, place j] on load[0] of %layer_38
          cmd.signal load[0] to vector[0]
          cmd.wait vector[0] for load[0]
          cmd.copy %in_23[0 : 1xi8, zero -6, place j] to %out_29[0 : 1xi8, zero -6, place j] on vector[0] of %layer_38
          cmd.signal vector[0] to load[0]
          cmd.wait load[0] for vector[0]
          cmd.signal vector[0] to store[0]
          cmd.wait store[0] for vector[0]
          cmd.copy %out_29[0 : 1xi8, place j] to %npu.copy[j : 1xi8] on store[0] of %layer_38
          cmd.signal store[0] to vector[0]
          cmd.wait vector[0] for store[0]
        }
        cmd.wait load[0] for vector[0]
        cmd.wait vector[0] for store[0]
        cmd.signal store[0] to host
        cmd.wait host for store[0]
      }
      %layer_39 = cmd.layer {op = "npu.copy", precision = "int8", tile = [1, 1, 1]} : !cmd.layer loc("loop3")
      %loop3.13 = cmd.alloc {offset = 288} : memref<6xi8, "main"> loc("loop3#13")
      cmd.launch {
        %in_24 = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
        %out_30 = cmd.alloc {offset = 32} : memref<2x16xi8, "local">
        cmd.signal host to load[0]
        cmd.wait load[0] for host
        cmd.signal vector[0] to load[0]
        cmd.signal store[0] to vector[0]
        cmd.for j to 6 {
          cmd.copy %loop3.11[j : 1xi8] to %in_24[0 : 1xi8, place j] on load[0] of %layer_39
          cmd.signal load[0] to vector[0]
          cmd.wait vector[0] for load[0]
          cmd.copy %in_24[0 : 1xi8, zero -6, place j] to %out_30[0 : 1xi8, zero -6, place j] on vector[0] of %layer_39
          cmd.signal vector[0] to load[0]
          cmd.wait load[0] for vector[0]
          cmd.signal vector[0] to store[0]
          cmd.wait store[0] for vector[0]
          cmd.copy %out_30[0 : 1xi8, place j] to %loop3.13[j : 1xi8] on store[0] of %layer_39
          cmd.signal store[0] to vector[0]
          cmd.wait vector[0] for store[0]
        }
        cmd.wait load[0] for vector[0]
        cmd.wait vector[0] for store[0]
        cmd.signal store[0] to host
        cmd.wait host for store[0]
      } loc("loop3")
      cmd.copy %loop3[0 : 6xf32] to %loop3.3[24 * i : 6xf32] of %layer_31
      cmd.alias %loop3.13[0 : 6xi8, zero -6] to %loop3.1[0 : 6xi8, zero -6] of %layer_31
      cmd.alias %npu.copy[0 : 6xi8, zero -6] to %loop3.2[0 : 6xi8, zero -6] of %layer_31
    }
    %layer_40 = cmd.layer {op = "npu.slice", precision = "fp32", tile = [1, 1, 3]} : !cmd.layer loc("slice4")
    %slice4 = cmd.alloc {offset = 256} : memref<144xi8, "main"> loc("slice4")
    %layer_41 = cmd.layer {op = "npu.conv", precision = "int8", macs = 1938, tile = [1, 3, 4]} : !cmd.layer loc("conv14")
    %50 = cmd.constant {value = stored<"a0e9985866eec2f14d5e2ebe"> : tensor<17x1x2x19xi8>} : memref<646xi8, "weights">
    %51 = cmd.constant {value = dense<[-24104, 93440, 99974, -70630, -54700, -48061, -42547, -71382, -38299, 28673, 48650, 127883, -9594, -110202, -43163, -83638, -20913]> : tensor<17xi32>} : memref<68xi8, "weights">
    %52 = cmd.constant {value = dense<[2.0022078e-05, 1.3049465e-05, 1.3284068e-05, 1.1009338e-05, 1.3903642e-05, 1.3785569e-05, 1.6466302e-05, 1.5061602e-05, 1.6159478e-05, 2.2638787e-05, 1.481274e-05, 1.2758373e-05, 1.3779745e-05, 1.8306117e-05, 1.2015645e-05, 1.1960561e-05, 1.5151317e-05]> : tensor<17xf32>} : memref<68xi8, "weights">
    %weights_44 = cmd.alloc {offset = 0} : memref<2x160xi8, "local">
    %weights_45 = cmd.alloc {offset = 320} : memref<2x16xi8, "local">
    %weights_46 = cmd.alloc {offset = 352} : memref<2x16xi8, "local">
    cmd.launch {
      %in_25 = cmd.alloc {offset = 384} : memref<2x16xi8, "local">
      %out_31 = cmd.alloc {offset = 416} : memref<2x16xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
        cmd.signal vector[i] to load[i]
        cmd.signal store[i] to vector[i]
      }
      cmd.for i to 6 {
        cmd.copy %loop3.3[12 + 24 * i : 1x1x3xf32, strides [6, -3, 1]] to %in_25[0 : 1x1x3xf32] on load[0] of %layer_40
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.copy %in_25[0 : 1x1x3xf32] to %out_31[0 : 1x1x3xf32] on vector[0] of %layer_40
        cmd.signal vector[0] to load[0]
        cmd.wait load[0] for vector[0]
        cmd.signal vector[0] to store[0]
        cmd.wait store[0] for vector[0]
        cmd.copy %out_31[0 : 1x1x3xf32] to %slice4[24 * i : 1x1x3xf32, strides [6, 3, 1]] on store[0] of %layer_40
        cmd.signal store[0] to vector[0]
        cmd.wait vector[0] for store[0]
        cmd.copy %loop3.3[24 * i : 1x1x3xf32, strides [6, -3, 1]] to %in_25[0 : 1x1x3xf32, place 1] on load[0] of %layer_40
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.copy %in_25[0 : 1x1x3xf32, place 1] to %out_31[0 : 1x1x3xf32, place 1] on vector[0] of %layer_40
        cmd.signal vector[0] to load[0]
        cmd.wait load[0] for vector[0]
        cmd.signal vector[0] to store[0]
        cmd.wait store[0] for vector[0]
        cmd.copy %out_31[0 : 1x1x3xf32, place 1] to %slice4[12 + 24 * i : 1x1x3xf32, strides [6, 3, 1]] on store[0] of %layer_40
        cmd.signal store[0] to vector[0]
        cmd.wait vector[0] for store[0]
      }
      cmd.for i to 2 {
        cmd.copy %50[304 * i : 152xui8] to %weights_44[0 : 152xui8] on load[i] of %layer_41
        cmd.copy %51[32 * i : 16xui8] to %weights_45 on load[i] of %layer_41
        cmd.copy %52[32 * i : 16xui8] to %weights_46 on load[i] of %layer_41
      }
      cmd.for i to 2 {
        cmd.wait load[i] for vector[i]
        cmd.wait vector[i] for store[i]
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("slice4")
    %conv14 = cmd.alloc {offset = 0} : memref<204xi8, "main"> loc("conv14")
    cmd.launch {
      %in_26 = cmd.alloc {offset = 384} : memref<38xi8, "local">
      %out_32 = cmd.alloc {offset = 432} : memref<2x48xi8, "local">
      cmd.for i to 2 {
        cmd.signal host to load[i]
        cmd.wait load[i] for host
        cmd.signal store[i] to matrix[i]
        cmd.signal matrix[i] to load[i]
      }
      cmd.copy %pool13[0 : 1x2x19xi8] to %in_26[0 : 1x2x19xi8] on load[0] of %layer_41
      cmd.signal load[0] to matrix[0]
      cmd.wait matrix[0] for load[0]
      cmd.call "conv_int" %in_26[0 : 1x2x19xi8, zero -128], %weights_44[0 : 152xui8], %weights_45, %weights_46 to %out_32[0 : 1x3x4xf32] on matrix[0] of %layer_41 {window = {columns = {size = 2, padding = 1}}, rounding = 1, bounds = {real_low = 0.0}}
      cmd.signal matrix[0] to load[0]
      cmd.wait load[0] for matrix[0]
      cmd.signal matrix[0] to store[0]
      cmd.wait store[0] for matrix[0]
      cmd.copy %out_32[0 : 1x3x4xf32] to %conv14[0 : 1x3x4xf32, strides [51, 17, 1]] on store[0] of %layer_41
      cmd.signal store[0] to matrix[0]
      cmd.wait matrix[0] for store[0]
      cmd.copy %50[152 : 152xui8] to %weights_44[0 : 152xui8, place 1] on load[0] of %layer_41
      cmd.copy %51[16 : 16xui8] to %weights_45[0 : 16xui8, place 1] on load[0] of %layer_41
      cmd.copy %52[16 : 16xui8] to %weights_46[0 : 16xui8, place 1] on load[0] of %layer_41
      cmd.signal load[0] to matrix[0]
      cmd.wait matrix[0] for load[0]
      cmd.call "conv_int" %in_26[0 : 1x2x19xi8, zero -128], %weights_44[0 : 152xui8, place 1], %weights_45[0 : 16xui8, place 1], %weights_46[0 : 16xui8, place 1] to %out_32[0 : 1x3x4xf32, place 1] on matrix[0] of %layer_41 {window = {columns = {size = 2, padding = 1}}, rounding = 1, bounds = {real_low = 0.0}}
      cmd.signal matrix[0] to load[0]
      cmd.wait load[0] for matrix[0]
      cmd.signal matrix[0] to store[0]
      cmd.wait store[0] for matrix[0]
      cmd.copy %out_32[0 : 1x3x4xf32, place 1] to %conv14[16 : 1x3x4xf32, strides [51, 17, 1]] on store[0] of %layer_41
      cmd.signal store[0] to matrix[0]
      cmd.wait matrix[0] for store[0]
      cmd.copy %pool13[0 : 1x2x19xi8] to %in_26[0 : 1x2x19xi8] on load[1] of %layer_41
      cmd.signal load[1] to matrix[1]
      cmd.wait matrix[1] for load[1]
      cmd.call "conv_int" %in_26[0 : 1x2x19xi8, zero -128], %weights_44[0 : 152xui8], %weights_45, %weights_46 to %out_32[0 : 1x3x4xf32] on matrix[1] of %layer_41 {window = {columns = {size = 2, padding = 1}}, rounding = 1, bounds = {real_low = 0.0}}
      cmd.signal matrix[1] to load[1]
      cmd.wait load[1] for matrix[1]
      cmd.signal matrix[1] to store[1]
      cmd.wait store[1] for matrix[1]
      cmd.copy %out_32[0 : 1x3x4xf32] to %conv14[32 : 1x3x4xf32, strides [51, 17, 1]] on store[1] of %layer_41
      cmd.signal store[1] to matrix[1]
      cmd.wait matrix[1] for store[1]
      cmd.copy %50[456 : 152xui8] to %weights_44[0 : 152xui8, place 1] on load[1] of %layer_41
      cmd.copy %51[48 : 16xui8] to %weights_45[0 : 16xui8, place 1] on load[1] of %layer_41
      cmd.copy %52[48 : 16xui8] to %weights_46[0 : 16xui8, place 1] on load[1] of %layer_41
      cmd.signal load[1] to matrix[1]
      cmd.wait matrix[1] for load[1]
      cmd.call "conv_int" %in_26[0 : 1x2x19xi8, zero -128], %weights_44[0 : 152xui8, place 1], %weights_45[0 : 16xui8, place 1], %weights_46[0 : 16xui8, place 1] to %out_32[0 : 1x3x4xf32, place 1] on matrix[1] of %layer_41 {window = {columns = {size = 2, padding = 1}}, rounding = 1, bounds = {real_low = 0.0}}
      cmd.signal matrix[1] to load[1]
      cmd.wait load[1] for matrix[1]
      cmd.signal matrix[1] to store[1]
      cmd.wait store[1] for matrix[1]
      cmd.copy %out_32[0 : 1x3x4xf32, place 1] to %conv14[48 : 1x3x4xf32, strides [51, 17, 1]] on store[1] of %layer_41
      cmd.signal store[1] to matrix[1]
      cmd.wait matrix[1] for store[1]
      cmd.copy %50[608 : 38xui8] to %weights_44[0 : 38xui8] on load[1] of %layer_41
      cmd.copy %51[64 : 4xui8] to %weights_45[0 : 4xui8] on load[1] of %layer_41
      cmd.copy %52[64 : 4xui8] to %weights_46[0 : 4xui8] on load[1] of %layer_41
      cmd.signal load[1] to matrix[1]
      cmd.wait matrix[1] for load[1]
      cmd.call "conv_int" %in_26[0 : 1x2x19xi8, zero -128], %weights_44[0 : 38xui8], %weights_45[0 : 4xui8], %weights_46[0 : 4xui8] to %out_32[0 : 1x3x1xf32] on matrix[1] of %layer_41 {window = {columns = {size = 2, padding = 1}}, rounding = 1, bounds = {real_low = 0.0}}
      cmd.signal matrix[1] to load[1]
      cmd.wait load[1] for matrix[1]
      cmd.signal matrix[1] to store[1]
      cmd.wait store[1] for matrix[1]
      cmd.copy %out_32[0 : 1x3x1xf32] to %conv14[64 : 1x3x1xf32, strides [51, 17, 1]] on store[1] of %layer_41
      cmd.signal store[1] to matrix[1]
      cmd.wait matrix[1] for store[1]
      cmd.for i to 2 {
        cmd.wait matrix[i] for store[i]
        cmd.wait load[i] for matrix[i]
        cmd.signal store[i] to host
        cmd.wait host for store[i]
      }
    } loc("conv14")
    %layer_42 = cmd.layer {op = "npu.copy", precision = "int8", tile = [1, 1, 4]} : !cmd.layer loc("loop2")
    %loop2.15 = cmd.alloc {offset = 1008} : memref<36xi8, "main"> loc("loop2#15")
    cmd.launch {
      %in_27 = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
      %out_33 = cmd.alloc {offset = 32} : memref<2x16xi8, "local">
      cmd.signal host to load[0]
      cmd.wait load[0] for host
      cmd.signal vector[0] to load[0]
      cmd.signal store[0] to vector[0]
      cmd.for i to 9 {
        cmd.copy %loop2.4[4 * i : 4xi8] to %in_27[0 : 4xi8, place i] on load[0] of %layer_42
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.copy %in_27[0 : 4xi8, zero -17, place i] to %out_33[0 : 4xi8, zero -17, place i] on vector[0] of %layer_42
        cmd.signal vector[0] to load[0]
        cmd.wait load[0] for vector[0]
        cmd.signal vector[0] to store[0]
        cmd.wait store[0] for vector[0]
        cmd.copy %out_33[0 : 4xi8, place i] to %loop2.15[4 * i : 4xi8] on store[0] of %layer_42
        cmd.signal store[0] to vector[0]
        cmd.wait vector[0] for store[0]
      }
      cmd.wait load[0] for vector[0]
      cmd.wait vector[0] for store[0]
      cmd.signal store[0] to host
      cmd.wait host for store[0]
    } loc("loop2")
    %layer_43 = cmd.layer {op = "npu.copy", precision = "int8", tile = [1, 1, 4]} : !cmd.layer loc("state16")
    %state16.6 = cmd.alloc {offset = 960} : memref<36xi8, "main"> loc("state16#6")
    cmd.launch {
      %in_28 = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
      %out_34 = cmd.alloc {offset = 32} : memref<2x16xi8, "local">
      cmd.signal host to load[0]
      cmd.wait load[0] for host
      cmd.signal vector[0] to load[0]
      cmd.signal store[0] to vector[0]
      cmd.for i to 9 {
        cmd.copy %state16.5[4 * i : 4xi8] to %in_28[0 : 4xi8, place i] on load[0] of %layer_43
        cmd.signal load[0] to vector[0]
        cmd.wait vector[0] for load[0]
        cmd.copy %in_28[0 : 4xi8, zero 30, place i] to %out_34[0 : 4xi8, zero 30, place i] on vector[0] of %layer_43
        cmd.signal vector[0] to load[0]
        cmd.wait load[0] for vector[0]
        cmd.signal vector[0] to store[0]
        cmd.wait store[0] for vector[0]
        cmd.copy %out_34[0 : 4xi8, place i] to %state16.6[4 * i : 4xi8] on store[0] of %layer_43
        cmd.signal store[0] to vector[0]
        cmd.wait vector[0] for store[0]
      }
      cmd.wait load[0] for vector[0]
      cmd.wait vector[0] for store[0]
      cmd.signal store[0] to host
      cmd.wait host for store[0]
    } loc("state16")
    cmd.alias %loop2.15[0 : 36xi8, zero -17] to %state0[0 : 36xi8, zero -17]
    cmd.alias %state16.6[0 : 36xi8, zero 30] to %state1[0 : 36xi8, zero 30]
    %53 = cmd.output %slice4 : tensor<1x6x2x3xf32>
    %54 = cmd.output %conv14 : tensor<1x1x3x17xf32>
    %55 = cmd.output %pool21 : tensor<1x5x1x1xf32>
    %56 = cmd.output %state0 : tensor<1x6x2x3x!quant.uniform<i8:f32, 0.0065276157:-17>>
    %57 = cmd.output %state1 : tensor<1x6x2x3x!quant.uniform<i8:f32, 0.006259627:30>>
    func.return %53, %54, %55, %56, %57 : tensor<1x6x2x3xf32>, tensor<1x1x3x17xf32>, tensor<1x5x1x1xf32>, tensor<1x6x2x3x!quant.uniform<i8:f32, 0.0065276157:-17>>, tensor<1x6x2x3x!quant.uniform<i8:f32, 0.006259627:30>>
  }
}
