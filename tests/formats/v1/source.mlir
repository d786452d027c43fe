builtin.module attributes {npu.version = 1 : i64} {
  func.func @main(%0: tensor<1x7x5x4xf32> {npu.name = "x"}, %1: tensor<1x6x2x3xf32> {npu.name = "state0", npu.next = 3 : i64}, %2: tensor<1x6x2x3xf32> {npu.name = "state1", npu.next = 4 : i64}) -> (tensor<1x6x2x3xf32> {npu.name = "y0"}, tensor<1x1x3x17xf32> {npu.name = "y1"}, tensor<1x5x1x1xf32> {npu.name = "y2"}, tensor<1x6x2x3xf32> {npu.name = "next0"}, tensor<1x6x2x3xf32> {npu.name = "next1"}) {
    %3 = tf.Const stored<"e66433b185347ac03d76dd7e"> : tensor<2x3x4x3xf32>
    %4 = tf.Const dense<[0.2005735, -0.8455027, 1.2724301]> : tensor<3xf32>
    %5 = tf.Conv2D %0, %3 {dilations = [2, 2], padding = [1, 0, 0, 1]} : tensor<1x6x2x3xf32> loc("conv0")
    %6 = tf.ClipByValue %5 {min = -1.0, max = 1.0} : tensor<1x6x2x3xf32> loc("conv0")
    %7 = tf.AvgPool %6 {ksize = [3, 2], padding = [1, 1, 1, 0]} : tensor<1x6x2x3xf32> loc("pool1")
    %8 = tf.Const dense<[[[0.0, 0.0, 0.0], [0.0, 0.0, 0.0]]]> : tensor<1x2x3xf32>
    %9 = tf.Transpose %7 {perm = [1, 0, 2, 3]} : tensor<6x1x2x3xf32> loc("loop2")
    %10, %11, %12 = tf.For %8, %8, %9 {count = 6, carried = 2} : tensor<1x2x3xf32>, tensor<1x2x3xf32>, tensor<6x1x2x3xf32> {
    ^bb0(%13: tensor<1x2x3xf32>, %14: tensor<1x2x3xf32>, %15: tensor<1x2x3xf32>):
      %16 = tf.Const dense<[[-0.20394954, -0.4868416, 0.5141872], [0.19524337, -0.8191656, -0.057181563], [-0.15544234, 0.5730847, -1.0941491]]> : tensor<3x3xf32>
      %17 = tf.Const dense<[-0.38556075, -0.13824911, 1.4189004]> : tensor<3xf32>
      %18 = tf.MatMul %13, %16, %17 : tensor<1x2x3xf32> loc("loop2")
      %19 = tf.AddV2 %18, %15 : tensor<1x2x3xf32> loc("loop2")
      %20 = tf.Tanh %19 : tensor<1x2x3xf32> loc("loop2")
      %21 = tf.Sub %20, %14 : tensor<1x2x3xf32> loc("loop2")
      tf.Yield %20, %13, %21
    } loc("loop2")
    %22 = tf.Transpose %12 {perm = [1, 0, 2, 3]} : tensor<1x6x2x3xf32> loc("loop2")
    %23 = tf.Const dense<[[[0.0, 0.0, 0.0], [0.0, 0.0, 0.0]]]> : tensor<1x2x3xf32>
    %24 = tf.Transpose %22 {perm = [1, 0, 2, 3]} : tensor<6x1x2x3xf32> loc("loop3")
    %25, %26, %27 = tf.For %23, %23, %24 {count = 6, carried = 2} : tensor<1x2x3xf32>, tensor<1x2x3xf32>, tensor<6x1x2x3xf32> {
    ^bb0(%28: tensor<1x2x3xf32>, %29: tensor<1x2x3xf32>, %30: tensor<1x2x3xf32>):
      %31 = tf.Const dense<[[-1.6976591, -0.7990691, 0.1518834], [0.46741822, 1.0008613, 0.23148], [-0.46321407, 0.5106026, -0.0063841925]]> : tensor<3x3xf32>
      %32 = tf.Const dense<[-0.20095794, 0.017552545, 1.2745761]> : tensor<3xf32>
      %33 = tf.MatMul %28, %31, %32 : tensor<1x2x3xf32> loc("loop3")
      %34 = tf.AddV2 %33, %30 : tensor<1x2x3xf32> loc("loop3")
      %35 = tf.Tanh %34 : tensor<1x2x3xf32> loc("loop3")
      %36 = tf.Sub %35, %29 : tensor<1x2x3xf32> loc("loop3")
      tf.Yield %35, %28, %36
    } loc("loop3")
    %37 = tf.Transpose %27 {perm = [1, 0, 2, 3]} : tensor<1x6x2x3xf32> loc("loop3")
    %38 = tf.StridedSlice %37 {begin = [0, 0, 1, 0], strides = [1, 1, -1, 1]} : tensor<1x6x2x3xf32> loc("slice4")
    %39 = tf.Resize %22 {size = [11, 4], method = "cubic"} : tensor<1x11x4x3xf32> loc("resize5")
    %40 = tf.Mean %39 {axes = [1, 2]} : tensor<1x1x1x3xf32> loc("binary6")
    %41 = tf.Sigmoid %40 : tensor<1x1x1x3xf32> loc("binary6")
    %42 = tf.Const dense<[0.6851211, 1.2457374, -1.9909728]> : tensor<3xf32>
    %43 = tf.Const dense<[-1.5103269]> : tensor<1xf32>
    %44 = tf.PRelu %39, %41 : tensor<1x11x4x3xf32> loc("binary6")
    %45 = tf.StridedSlice %44 {begin = [0, 10, 0, 0], strides = [1, -1, 1, 1]} : tensor<1x11x4x3xf32> loc("slice7")
    %46 = tf.Const stored<"ffffd13b98b7c4c4f6462b0d"> : tensor<2x2x3x19xf32>
    %47 = tf.Const dense<[0.47171828, -0.9634178, -2.4759798, -0.08091236, 0.32399678, 0.23537058, -1.089789, -0.4421163, 1.7592576, 0.7362005, 0.6243032, -0.2989906, 0.7467517, 1.2923756, 0.7663819, -0.39318618, 0.29516003, -0.864113, -0.29174492]> : tensor<19xf32>
    %48 = tf.Conv2D %45, %46, %47 {padding = [0, 0, 1, 1]} : tensor<1x10x5x19xf32> loc("conv8")
    %49 = tf.Relu6 %48 : tensor<1x10x5x19xf32> loc("conv8")
    %50 = tf.Const stored<"0895e5a4e6702dcc7068d752"> : tensor<3x3x1x19xf32>
    %51 = tf.Const dense<[-1.1656481, 1.1424286, -0.47732332, 1.9688767, 0.5635816, -0.27574888, 1.3840476, -2.049071, -0.78575146, -0.35565025, 1.1121409, 1.1199356, 0.40081608, -1.7275703, -0.48281288, -1.0563637, 1.2916075, -0.3953197, 0.6330608]> : tensor<19xf32>
    %52 = tf.DepthwiseConv2dNative %49, %50 {strides = [2, 2], padding = [1, 0, 1, 1]} : tensor<1x5x3x19xf32> loc("depthwise9")
    %53 = tf.Relu6 %52 : tensor<1x5x3x19xf32> loc("depthwise9")
    %54 = tf.Const stored<"2bfd762cba9e4bbf99e514ef"> : tensor<3x3x1x19xf32>
    %55 = tf.Const dense<[-0.6347515, 1.369004, 0.9434155, -0.22143368, -0.45325187, 1.0176525, -2.3092752, 0.2058765, -0.4915297, -0.5723395, 0.98344535, 0.40881982, 3.1559715, -0.10617671, 0.4767858, -1.2829909, 1.1209996, -0.47676593, 0.33706963]> : tensor<19xf32>
    %56 = tf.DepthwiseConv2dNative %53, %54 {strides = [1, 3], padding = [0, 1, 0, 0]} : tensor<1x4x1x19xf32> loc("depthwise10")
    %57 = tf.Relu6 %56 : tensor<1x4x1x19xf32> loc("depthwise10")
    %58 = tf.Reshape %57 : tensor<1x1x4x19xf32> loc("shuffle11")
    %59 = tf.MaxPool %58 {ksize = [1, 3]} : tensor<1x1x2x19xf32> loc("pool13")
    %60 = tf.Const stored<"539fada9476132fb16385fe7"> : tensor<1x2x19x17xf32>
    %61 = tf.Const dense<[-0.48261765, 1.2193468, 1.3280646, -0.7775929, -0.7605293, -0.6625461, -0.7005836, -1.075125, -0.6188917, 0.6491261, 0.7206417, 1.6315825, -0.1322087, -2.0173633, -0.5186348, -1.0003569, -0.3168554]> : tensor<17xf32>
    %62 = tf.Conv2D %59, %60, %61 {padding = [0, 0, 1, 1]} : tensor<1x1x3x17xf32> loc("conv14")
    %63 = tf.Relu %62 : tensor<1x1x3x17xf32> loc("conv14")
    %64 = tf.Const dense<[[0.003610125, 0.9834787, -0.0072811074], [-0.90647, 0.48999935, 0.254374], [0.29645488, 0.3750978, -0.51978874]]> : tensor<3x3xf32>
    %65 = tf.Const dense<[-0.94303846, 0.1383497, -1.6076602]> : tensor<3xf32>
    %66 = tf.MatMul %1, %64, %65 : tensor<1x6x2x3xf32> loc("state15")
    %67 = tf.AddV2 %66, %22 : tensor<1x6x2x3xf32> loc("state15")
    %68 = tf.Tanh %67 : tensor<1x6x2x3xf32> loc("state15")
    %69 = tf.Const dense<[[0.1878269, 0.5752392, -0.036681525], [-0.24799581, 0.71113145, -0.7520802], [0.90378076, -0.49253562, 0.0124761425]]> : tensor<3x3xf32>
    %70 = tf.Const dense<[-1.0467407, -1.026723, 0.9268078]> : tensor<3xf32>
    %71 = tf.MatMul %2, %69, %70 : tensor<1x6x2x3xf32> loc("state16")
    %72 = tf.AddV2 %71, %68 : tensor<1x6x2x3xf32> loc("state16")
    %73 = tf.Tanh %72 : tensor<1x6x2x3xf32> loc("state16")
    %74 = tf.AddV2 %73, %2 : tensor<1x6x2x3xf32> loc("state16")
    %75 = tf.Const dense<[[[[0.19550453, -0.25674453, 0.21806632, -0.17232983, 0.5188027, -0.06924926, 0.4582518, -0.14181226, 0.25250816]], [[0.08536209, -0.570285, 0.25540268, -0.3573544, -0.6945232, 0.051023263, 0.43428713, 0.2819355, -0.33034912]]], [[[-0.6654366, -1.0414071, -0.25333136, -0.20705086, -0.06772413, 0.47349983, -0.08169535, -0.4240953, -0.43857795]], [[-0.37505862, -0.26532805, 0.12005714, -0.1287534, -0.034524675, 0.034379207, 0.07569604, 0.24684297, 0.44914472]]], [[[-0.39000517, -0.11788701, -0.049015645, -0.06385692, 0.31372353, 0.27796787, -0.24732001, 0.64461374, 0.1999149]], [[0.2674953, -0.23365682, 0.30561796, -0.12459099, -0.36761183, 0.047797576, -0.39470607, -0.42077374, 0.17535871]]]]> : tensor<3x2x1x9xf32>
    %76 = tf.Const dense<[0.75582165, -0.64959913, 0.9113783, 1.1145585, 1.0950325, 0.3277946, -0.2830546, 1.4686567, -0.3521275]> : tensor<9xf32>
    %77 = tf.Conv2D %74, %75, %76 {padding = [1, 0, 0, 0]} : tensor<1x5x1x9xf32> loc("conv17")
    %78 = tf.ClipByValue %77 {min = -1.0, max = 1.0} : tensor<1x5x1x9xf32> loc("conv17")
    %79 = tf.Softmax %78 {axes = [3]} : tensor<1x5x1x9xf32> loc("normalize19")
    %80 = tf.Max %79 {axes = [3]} : tensor<1x5x1x1xf32> loc("reduce20")
    %81 = tf.AvgPool %80 {ksize = [1, 1], dilations = [2, 2]} : tensor<1x5x1x1xf32> loc("pool21")
    func.return %38, %63, %81, %22, %73 : tensor<1x6x2x3xf32>, tensor<1x1x3x17xf32>, tensor<1x5x1x1xf32>, tensor<1x6x2x3xf32>, tensor<1x6x2x3xf32>
  }
}
