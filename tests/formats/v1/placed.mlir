builtin.module attributes {npu.version = 1 : i64} {
  func.func @main(%0: tensor<1x7x5x4xf32> {npu.name = "x"}, %1: tensor<1x6x2x3x!quant.uniform<i16:f32, 5.7212448e-05>> {npu.name = "state0", npu.next = 3 : i64}, %2: tensor<1x6x2x3x!quant.uniform<i16:f32, 6.0367343e-05>> {npu.name = "state1", npu.next = 4 : i64}) -> (tensor<1x6x2x3xf32> {npu.name = "y0"}, tensor<1x1x3x17xf32> {npu.name = "y1"}, tensor<1x5x1x1xf32> {npu.name = "y2"}, tensor<1x6x2x3x!quant.uniform<i16:f32, 5.7212448e-05>> {npu.name = "next0"}, tensor<1x6x2x3x!quant.uniform<i16:f32, 6.0367343e-05>> {npu.name = "next1"}) attributes {npu.arena = array<i64: 872, 872>, npu.offsets = array<i64: 0, 800, 728>, npu.target = "portable"} {
    %3 = npu.convert %0 {npu.offsets = array<i64: 560>} : tensor<1x7x5x4x!quant.uniform<i8:f32, 0.024205387>>
    %4 = npu.constant stored<"7fc04ead39493970d9f9160d"> : tensor<3x2x3x4x!quant.uniform<i8:f32:0, {0.0024973918, 0.002724026, 0.003509029}>>
    %5 = npu.constant dense<[0, 0, 0]> : tensor<3xi32>
    %6 = npu.conv %3, %4, %5 {clamp = [-16384.0, 16384.0], dilations = [2, 2], padding = [1, 0, 0, 1], multiplier = dense<[2126842121, 1159924826, 1494189029]> : tensor<3xi32>, shift = dense<[0, 1, 1]> : tensor<3xi8>, npu.offsets = array<i64: 0>} : tensor<1x6x2x3x!quant.uniform<i16:f32, 6.103702e-05>> loc("conv0")
    %7 = npu.pool %6 {function = "mean", ksize = [3, 2], padding = [1, 1, 1, 0], factor = [1153358685, -7], npu.offsets = array<i64: 72>} : tensor<1x6x2x3x!quant.uniform<i16:f32, 5.6823606e-05>> loc("pool1")
    %8 = npu.constant dense<[[[0, 0, 0], [0, 0, 0]]]> : tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>
    %9 = npu.constant dense<[[[0, 0, 0], [0, 0, 0]]]> : tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>
    %10 = npu.reshape %7 : tensor<6x1x2x3x!quant.uniform<i16:f32, 5.6823606e-05>> loc("loop2")
    %11, %12, %13 = npu.for %8, %9, %10 {count = 6, carried = 2, npu.offsets = array<i64: 16, 0, 656>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>, tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>, tensor<6x1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>> {
    ^bb0(%14: tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>, %15: tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>, %16: tensor<1x2x3x!quant.uniform<i16:f32, 5.6823606e-05>>):
      %17 = npu.convert %14 {factor = [1204608137, -6], npu.offsets = array<i64: 32>} : tensor<1x2x3x!quant.uniform<i8:f32, 0.0065276157:-17>>
      %18 = npu.reshape %17 : tensor<1x2x1x3x!quant.uniform<i8:f32, 0.0065276157:-17>> loc("loop2")
      %19 = npu.constant dense<[[[[-127, 122, -97]]], [[[-75, -127, 89]]], [[[60, -7, -127]]]]> : tensor<3x1x1x3x!quant.uniform<i8:f32:0, {0.0016059019, 0.0064501227, 0.008615348}>>
      %20 = npu.constant dense<[-36781, -3284, 25230]> : tensor<3xi32>
      %21 = npu.conv %18, %19, %20 {multiplier = dense<[2079448778, 2088032279, 1394479196]> : tensor<3xi32>, shift = dense<[-3, -1, 0]> : tensor<3xi8>, npu.offsets = array<i64: 48>} : tensor<1x2x1x3x!quant.uniform<i16:f32, 8.660545e-05>> loc("loop2")
      %22 = npu.reshape %21 : tensor<1x2x3x!quant.uniform<i16:f32, 8.660545e-05>> loc("loop2")
      %23 = npu.binary %22, %16 {function = "add", alignment = [15, 1073741824, 0, 1409007977, -1, 1776015219, -14], npu.shares = array<i64: 0>, npu.offsets = array<i64: 48>} : tensor<1x2x3x!quant.uniform<i16:f32, 0.0001047197>> loc("loop2")
      %24 = npu.lookup %23 {table = stored<"1803f5d92d0e2b5ea955c701"> : tensor<257xi16>, npu.shares = array<i64: 0>, npu.offsets = array<i64: 48>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>> loc("loop2")
      %25 = npu.binary %24, %15 {function = "sub", alignment = [15, 1073741824, 0, 1073741824, 0, 1073741824, -13], npu.offsets = array<i64: 32>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>> loc("loop2")
      %26 = npu.copy %14 {npu.offsets = array<i64: 0>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>
      %27 = npu.copy %24 {npu.offsets = array<i64: 16>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>> loc("loop2")
      npu.yield %27, %26, %25
    } loc("loop2")
    %28 = npu.reshape %13 : tensor<1x6x2x3x!quant.uniform<i16:f32, 5.7212448e-05>> loc("loop2")
    %29 = npu.resize %28 {rows = dense<[[0, 0, 0, 1], [0, 0, 1, 2], [0, 0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4, 5], [2, 3, 4, 5], [3, 4, 5, 5], [3, 4, 5, 5], [4, 5, 5, 5]]> : tensor<11x4xi32>, row_weights = dense<[[-31, 239, 920, -104], [-114, 832, 359, -53], [-12, 130, 984, -78], [-110, 726, 484, -76], [-2, 38, 1020, -32], [-96, 608, 608, -96], [-32, 1020, 38, -2], [-76, 484, 726, -110], [-78, 984, 130, -12], [-53, 359, 832, -114], [-104, 920, 239, -31]]> : tensor<11x4xi32>, columns = dense<[[0, 0, 0, 1], [0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1]]> : tensor<4x4xi32>, column_weights = dense<[[-36, 268, 900, -108], [-108, 900, 268, -36], [-36, 268, 900, -108], [-108, 900, 268, -36]]> : tensor<4x4xi32>, npu.offsets = array<i64: 136>} : tensor<1x11x4x3x!quant.uniform<i16:f32, 5.7212448e-05>> loc("resize5")
    %30 = npu.convert %29 {factor = [1964960792, 0], npu.shares = array<i64: 0>, npu.offsets = array<i64: 136>} : tensor<1x11x4x3x!quant.uniform<i16:f32, 6.2526844e-05>> loc("resize5")
    %31 = npu.reduce %30 {axes = [1, 2], function = "mean", factor = [861631491, -2], npu.offsets = array<i64: 400>} : tensor<1x1x1x3x!quant.uniform<i16:f32, 1.4167138e-05>> loc("binary6")
    %32 = npu.lookup %31 {table = stored<"6cfc80a6ffb2c994c101d152"> : tensor<257xi16>, npu.shares = array<i64: 0>, npu.offsets = array<i64: 400>} : tensor<1x1x1x3x!quant.uniform<i16:f32, 3.4044482e-05>> loc("binary6")
    %33 = npu.binary %30, %32 {function = "prelu", alignment = [0, 1560178934, -6, 0, 0, 1740488177, -21], npu.offsets = array<i64: 0>} : tensor<1x11x4x3x!quant.uniform<i8:f32, 0.0055081015:-59>> loc("binary6")
    %34 = npu.convert %1 {factor = [1204608137, -6], npu.offsets = array<i64: 136>} : tensor<1x6x2x3x!quant.uniform<i8:f32, 0.0065276157:-17>>
    %35 = npu.reshape %34 : tensor<1x12x1x3x!quant.uniform<i8:f32, 0.0065276157:-17>> loc("state15")
    %36 = npu.constant dense<[[[[1, -127, 42]]], [[[127, 63, 48]]], [[[-2, 62, -127]]]]> : tensor<3x1x1x3x!quant.uniform<i8:f32:0, {0.007137559, 0.007743927, 0.0040928246}>>
    %37 = npu.constant dense<[-20241, 2737, -60175]> : tensor<3xi32>
    %38 = npu.conv %35, %36, %37 {multiplier = dense<[1531423361, 1661524785, 1756299982]> : tensor<3xi32>, shift = dense<[-1, -1, -2]> : tensor<3xi8>, npu.offsets = array<i64: 176>} : tensor<1x12x1x3x!quant.uniform<i16:f32, 0.00013066789>> loc("state15")
    %39 = npu.reshape %38 : tensor<1x6x2x3x!quant.uniform<i16:f32, 0.00013066789>> loc("state15")
    %40 = npu.binary %39, %28 {function = "add", alignment = [15, 1073741824, 0, 1880535413, -2, 1178140573, -13], npu.shares = array<i64: 0>, npu.offsets = array<i64: 176>} : tensor<1x6x2x3x!quant.uniform<i16:f32, 0.000119088996>> loc("state15")
    %41 = npu.lookup %40 {table = stored<"da15b46f9a852a81bc323266"> : tensor<257xi16>, npu.shares = array<i64: 0>, npu.offsets = array<i64: 176>} : tensor<1x6x2x3x!quant.uniform<i16:f32, 5.8620222e-05>> loc("state15")
    %42 = npu.convert %2 {factor = [1325450265, -6], npu.offsets = array<i64: 136>} : tensor<1x6x2x3x!quant.uniform<i8:f32, 0.006259627:30>>
    %43 = npu.reshape %42 : tensor<1x12x1x3x!quant.uniform<i8:f32, 0.006259627:30>> loc("state16")
    %44 = npu.constant dense<[[[[26, -35, 127]]], [[[103, 127, -88]]], [[[-6, -127, 2]]]]> : tensor<3x1x1x3x!quant.uniform<i8:f32:0, {0.007116384, 0.00559946, 0.0059218914}>>
    %45 = npu.constant dense<[-23498, -29293, 25002]> : tensor<3xi32>
    %46 = npu.conv %43, %44, %45 {multiplier = dense<[1360139773, 2140426522, 1131838895]> : tensor<3xi32>, shift = dense<[-1, -2, -1]> : tensor<3xi8>, npu.offsets = array<i64: 584>} : tensor<1x12x1x3x!quant.uniform<i16:f32, 0.00014066439>> loc("state16")
    %47 = npu.reshape %46 : tensor<1x6x2x3x!quant.uniform<i16:f32, 0.00014066439>> loc("state16")
    %48 = npu.binary %47, %41 {function = "add", alignment = [15, 1073741824, 0, 1789876917, -2, 1903442492, -14], npu.shares = array<i64: 0>, npu.offsets = array<i64: 584>} : tensor<1x6x2x3x!quant.uniform<i16:f32, 0.00015869903>> loc("state16")
    %49 = npu.slice %33 {begin = [0, 10, 0, 0], strides = [1, -1, 1, 1], npu.offsets = array<i64: 160>} : tensor<1x11x4x3x!quant.uniform<i8:f32, 0.0055081015:-59>> loc("slice7")
    %50 = npu.constant stored<"6c7c05afacaf36518f18b291"> : tensor<19x2x2x3x!quant.uniform<i8:f32:0, {0.003116124, 0.0045293644, 0.0025355776, 0.002565246, 0.0050930665, 0.00312365, 0.0034469084, 0.0041352706, 0.0030061603, 0.0051534013, 0.0027932504, 0.0031350446, 0.004676072, 0.0046668467, 0.0032543414, 0.0052870405, 0.004307494, 0.00616257, 0.0033705875}>>
    %51 = npu.constant dense<[27483, -38617, -177283, -5726, 11549, 13680, -57400, -19410, 106247, 25936, 40577, -17315, 28993, 50276, 42754, -13502, 12440, -25457, -15714]> : tensor<19xi32>
    %52 = npu.conv %49, %50, %51 {padding = [0, 0, 1, 1], multiplier = dense<[1872766781, 1361056715, 1523862799, 1541693307, 1530447038, 1877289860, 2071565654, 1242633031, 1806679366, 1548577416, 1678722149, 1884137867, 1405141765, 1402369623, 1955834353, 1588735486, 1294385515, 1851828719, 2025697344]> : tensor<19xi32>, shift = dense<[-9, -8, -9, -9, -8, -9, -9, -8, -9, -8, -9, -9, -8, -8, -9, -8, -8, -8, -9]> : tensor<19xi8>, npu.rolling = array<i64: 0, 1, 0, 3>, npu.offsets = array<i64: 296>} : tensor<1x10x5x19x!quant.uniform<i8:f32, 0.010077036:-128>> loc("conv8")
    %53 = npu.constant stored<"d17f49ad50fce7ddb6bffb61"> : tensor<3x3x19x!quant.uniform<i8:f32:2, {0.004347369, 0.006455157, 0.004496108, 0.0052069738, 0.004912171, 0.004941028, 0.0038851816, 0.0043454054, 0.0060649696, 0.0026210928, 0.0077653383, 0.003957079, 0.004470278, 0.005481399, 0.006315758, 0.0062899836, 0.0047971755, 0.0048018717, 0.004433777}>>
    %54 = npu.constant dense<[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]> : tensor<19xi32>
    %55 = npu.depthwise %52, %53, %54 {strides = [2, 2], padding = [1, 0, 1, 1], multiplier = dense<[1824194666, 1354320588, 1886606760, 1092446212, 2061190589, 2073299255, 1630256707, 1823370683, 1272457545, 1099833827, 1629202450, 1660425398, 1875768361, 1150021874, 1325074066, 1319666492, 2012937448, 2014908012, 1860452276]> : tensor<19xi32>, shift = dense<[-8, -7, -8, -7, -8, -8, -8, -8, -7, -8, -7, -8, -8, -7, -7, -7, -8, -8, -8]> : tensor<19xi8>, npu.rolling = array<i64: 0, 2, 0, 0>, npu.offsets = array<i64: 0>} : tensor<1x5x3x19x!quant.uniform<i8:f32, 0.013202555:-128>> loc("depthwise9")
    %56 = npu.constant stored<"48423b41e0ea6c34b2699f25"> : tensor<3x3x19x!quant.uniform<i8:f32:2, {0.005677639, 0.0037780849, 0.007625632, 0.005021363, 0.0022763347, 0.004003361, 0.005485416, 0.0058118934, 0.004730109, 0.0024570364, 0.0047158403, 0.004508631, 0.004125034, 0.005268597, 0.004374866, 0.0032939864, 0.007188555, 0.0044239964, 0.008309071}>>
    %57 = npu.constant dense<[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]> : tensor<19xi32>
    %58 = npu.depthwise %55, %56, %57 {strides = [1, 3], padding = [0, 1, 0, 0], multiplier = dense<[1969719466, 1310715119, 1322764238, 1742040386, 1579438458, 1388869171, 1903032307, 2016295760, 1640996892, 1704818639, 1636046679, 1564160360, 1431080710, 1827812244, 1517753854, 1142768878, 1246947571, 1534798501, 1441315543]> : tensor<19xi32>, shift = dense<[-6, -6, -5, -6, -7, -6, -6, -6, -6, -7, -6, -6, -6, -6, -6, -6, -5, -6, -5]> : tensor<19xi8>, npu.offsets = array<i64: 392>} : tensor<1x4x1x19x!quant.uniform<i8:f32, 0.0052303555:-128>> loc("depthwise10")
    %59 = npu.lookup %48 {table = stored<"848679a6adc93209db36f7c8"> : tensor<257xi16>, npu.shares = array<i64: 0>, npu.offsets = array<i64: 584>} : tensor<1x6x2x3x!quant.uniform<i16:f32, 6.0367343e-05>> loc("state16")
    %60 = npu.binary %59, %2 {function = "add", alignment = [15, 1073741824, 0, 1073741824, 0, 1479202055, -21], npu.offsets = array<i64: 0>} : tensor<1x6x2x3x!quant.uniform<i8:f32, 0.011217973:44>> loc("state16")
    %61 = npu.constant dense<[[[[37], [16]], [[-127], [-72]], [[-74], [51]]], [[[-31], [-70]], [[-127], [-32]], [[-14], [-28]]], [[[91], [106]], [[-105], [50]], [[-20], [127]]], [[[-61], [-127]], [[-74], [-46]], [[-23], [-44]]], [[[95], [-127]], [[-12], [-6]], [[57], [-67]]], [[[-19], [14]], [[127], [9]], [[75], [13]]], [[[127], [120]], [[-23], [21]], [[-69], [-109]]], [[[-28], [56]], [[-84], [49]], [[127], [-83]]], [[[71], [-93]], [[-124], [127]], [[57], [50]]]]> : tensor<9x3x2x1x!quant.uniform<i8:f32:0, {0.0052396585, 0.008200056, 0.0024064407, 0.0028138142, 0.0054686866, 0.0037283453, 0.003608282, 0.0050756987, 0.0035365727}>>
    %62 = npu.constant dense<[12859, -7062, 33761, 35310, 17850, 7837, -6993, 25793, -8876]> : tensor<9xi32>
    %63 = npu.conv %60, %61, %62 {clamp = [-1.0, 1.0], padding = [1, 0, 0, 0], multiplier = dense<[5.877835e-05, 9.1988004e-05, 2.6995387e-05, 3.156529e-05, 6.134758e-05, 4.1824478e-05, 4.047761e-05, 5.693905e-05, 3.9673178e-05]> : tensor<9xf32>, npu.offsets = array<i64: 184>} : tensor<1x5x1x9xf32> loc("conv17")
    %64 = npu.softmax %63 {axes = [3], npu.offsets = array<i64: 0>} : tensor<1x5x1x9xf32> loc("normalize19")
    %65 = npu.reduce %64 {axes = [3], function = "max", npu.offsets = array<i64: 184>} : tensor<1x5x1x1xf32> loc("reduce20")
    %66 = npu.reshape %58 : tensor<1x1x4x19x!quant.uniform<i8:f32, 0.0052303555:-128>> loc("shuffle11")
    %67 = npu.pool %66 {function = "max", ksize = [1, 3], npu.offsets = array<i64: 352>} : tensor<1x1x2x19x!quant.uniform<i8:f32, 0.0052303555:-128>> loc("pool13")
    %68 = npu.pool %65 {function = "mean", ksize = [1, 1], dilations = [2, 2], npu.offsets = array<i64: 392>} : tensor<1x5x1x1xf32> loc("pool21")
    %69 = npu.constant dense<[[[0, 0, 0], [0, 0, 0]]]> : tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>>
    %70 = npu.constant dense<[[[0, 0, 0], [0, 0, 0]]]> : tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>>
    %71, %72, %73 = npu.for %69, %70, %13 {count = 6, carried = 2, npu.offsets = array<i64: 192, 224, 0>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>>, tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>>, tensor<6x1x2x3xf32> {
    ^bb0(%74: tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>>, %75: tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>>, %76: tensor<1x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>):
      %77 = npu.convert %75 {npu.offsets = array<i64: 168>} : tensor<1x2x3xf32>
      %78 = npu.convert %74 {factor = [1114805794, -6], npu.offsets = array<i64: 144>} : tensor<1x2x3x!quant.uniform<i8:f32, 0.0073466715:-6>>
      %79 = npu.reshape %78 : tensor<1x2x1x3x!quant.uniform<i8:f32, 0.0073466715:-6>> loc("loop3")
      %80 = npu.constant dense<[[[[-127, 35, -35]]], [[[-101, 127, 65]]], [[[83, 127, -4]]]]> : tensor<3x1x1x3x!quant.uniform<i8:f32:0, {0.013367395, 0.007880798, 0.0018226772}>>
      %81 = npu.constant dense<[-2046, 303, 95184]> : tensor<3xi32>
      %82 = npu.conv %79, %80, %81 {multiplier = dense<[1951385104, 1150446378, 2128609307]> : tensor<3xi32>, shift = dense<[0, 0, -3]> : tensor<3xi8>, npu.offsets = array<i64: 208>} : tensor<1x2x1x3x!quant.uniform<i16:f32, 0.00010807476>> loc("loop3")
      %83 = npu.reshape %82 : tensor<1x2x3x!quant.uniform<i16:f32, 0.00010807476>> loc("loop3")
      %84 = npu.binary %83, %76 {function = "add", alignment = [15, 1073741824, 0, 1136831543, -1, 1719064487, -14], npu.shares = array<i64: 0>, npu.offsets = array<i64: 208>} : tensor<1x2x3x!quant.uniform<i16:f32, 0.00013500877>> loc("loop3")
      %85 = npu.lookup %84 {table = stored<"530c5f0c55ef8df56be546cf"> : tensor<257xi16>, npu.shares = array<i64: 0>, npu.offsets = array<i64: 208>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>> loc("loop3")
      %86 = npu.convert %85 {npu.offsets = array<i64: 144>} : tensor<1x2x3xf32> loc("loop3")
      %87 = npu.binary %86, %77 {function = "sub", npu.shares = array<i64: 0>, npu.offsets = array<i64: 144>} : tensor<1x2x3xf32> loc("loop3")
      %88 = npu.copy %74 {npu.offsets = array<i64: 224>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>>
      %89 = npu.copy %85 {npu.offsets = array<i64: 192>} : tensor<1x2x3x!quant.uniform<i16:f32, 5.9590908e-05>> loc("loop3")
      npu.yield %89, %88, %87
    } loc("loop3")
    %90 = npu.reshape %73 : tensor<1x6x2x3xf32> loc("loop3")
    %91 = npu.slice %90 {begin = [0, 0, 1, 0], strides = [1, 1, -1, 1], npu.offsets = array<i64: 208>} : tensor<1x6x2x3xf32> loc("slice4")
    %92 = npu.constant stored<"a0e9985866eec2f14d5e2ebe"> : tensor<17x1x2x19x!quant.uniform<i8:f32:0, {0.003828053, 0.002494948, 0.002539802, 0.0021048929, 0.0026582594, 0.0026356848, 0.0031482184, 0.0028796517, 0.0030895565, 0.004328346, 0.0028320714, 0.0024392935, 0.0026345714, 0.0034999754, 0.0022972901, 0.0022867587, 0.0028968044}>>
    %93 = npu.constant dense<[-24104, 93440, 99974, -70630, -54700, -48061, -42547, -71382, -38299, 28673, 48650, 127883, -9594, -110202, -43163, -83638, -20913]> : tensor<17xi32>
    %94 = npu.conv %67, %92, %93 {clamp = [0.0, inf], padding = [0, 0, 1, 1], multiplier = dense<[2.0022078e-05, 1.3049465e-05, 1.3284068e-05, 1.1009338e-05, 1.3903642e-05, 1.3785569e-05, 1.6466302e-05, 1.5061602e-05, 1.6159478e-05, 2.2638787e-05, 1.481274e-05, 1.2758373e-05, 1.3779745e-05, 1.8306117e-05, 1.2015645e-05, 1.1960561e-05, 1.5151317e-05]> : tensor<17xf32>, npu.offsets = array<i64: 0>} : tensor<1x1x3x17xf32> loc("conv14")
    %95 = npu.copy %28 {npu.offsets = array<i64: 800>} : tensor<1x6x2x3x!quant.uniform<i16:f32, 5.7212448e-05>> loc("loop2")
    %96 = npu.copy %59 {npu.offsets = array<i64: 728>} : tensor<1x6x2x3x!quant.uniform<i16:f32, 6.0367343e-05>> loc("state16")
    func.return %91, %94, %68, %95, %96 : tensor<1x6x2x3xf32>, tensor<1x1x3x17xf32>, tensor<1x5x1x1xf32>, tensor<1x6x2x3x!quant.uniform<i16:f32, 5.7212448e-05>>, tensor<1x6x2x3x!quant.uniform<i16:f32, 6.0367343e-05>>
  }
}
