"""What is asked of a node's operands, in the words of the table of supported operators."""

NEEDS = {
    "constant axis or axes": """
        All Any ArgMax ArgMin Concat ConcatV2 Cumsum EuclideanNorm ExpandDims GatherV2 Max Mean Min
        Prod ReverseV2 Split Sum
    """,
    "constant axis and lengths": "SplitV",
    "constant shape or size": """
        BroadcastTo Conv2DBackpropInput Conv3DBackpropInputV2 CropAndResize Fill Reshape
        ResizeBicubic ResizeBilinear ResizeNearestNeighbor ScatterNd TensorArrayV3 TensorListReserve
        XlaDynamicSlice
    """,
    "constant inputs only": "BroadcastArgs InvertPermutation LinSpace ListDiff Range",
    "constant scales or ranges": """
        AscendDequant AscendWeightQuant FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel
        QuantizeAndDequantizeV2 QuantizeAndDequantizeV4
    """,
    "constant block, paddings, crops and value": """
        BatchToSpace BatchToSpaceND MirrorPad Pad PadV2 SpaceToBatch SpaceToBatchND
    """,
    "constant number of segments": """
        UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum
    """,
    "constant indices, or a loop's counter": """
        TensorArrayGatherV3 TensorArrayReadV3 TensorArrayScatterV3 TensorArrayWriteV3
        TensorListGather TensorListGetItem TensorListScatterIntoExistingList TensorListSetItem
    """,
    "constant maximum and sigma; padded": """
        NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4
        NonMaxSuppressionV5
    """,
    "constant maxima": "CombinedNonMaxSuppression",
    "constant length": "BlockLSTM BlockLSTMV2 IRFFT RFFT RFFT2D ReverseSequence",
    "constant strides and length": "Slice StridedSlice",
    "constant window and strides": "MaxPoolV2",
    "constant branch": "Case StatelessCase",
    "constant depth": "OneHot",
    "constant diagonals": "MatrixBandPart",
    "constant k": "TopKV2",
    "constant multiples": "Tile",
    "constant permutation": "Transpose",
    "constant sample rate": "Mfcc",
    "constant shifts and axes": "Roll",
    "a trip count that is constant once shapes are pinned": "StatelessWhile While",
    "only to read the sign of a float32, which is clear for a zero": "Bitcast BitwiseAnd",
    "padded": "Where",
}
