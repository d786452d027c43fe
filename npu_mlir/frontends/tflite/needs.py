"""What is asked of a node's operands, in the words of the table of supported operators."""

NEEDS = {
    "constant axis or axes": """
        ARG_MAX ARG_MIN CUMSUM EXPAND_DIMS MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN
        REDUCE_PROD REVERSE_V2 SPLIT SUM
    """,
    "constant axis and lengths": "SPLIT_V",
    "constant shape or size": """
        BROADCAST_TO CONV_3D_TRANSPOSE FILL RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR
        SCATTER_ND TRANSPOSE_CONV
    """,
    "constant inputs only": "BROADCAST_ARGS RANGE",
    "constant block, paddings, crops and value": """
        BATCH_TO_SPACE_ND MIRROR_PAD PAD PADV2 SPACE_TO_BATCH_ND
    """,
    "constant number of segments": """
        UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_SUM
    """,
    "constant maximum, overlap and sigma": "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5",
    "constant strides and length": "SLICE STRIDED_SLICE",
    "constant tables": "SignalFilterBank SignalPCAN",
    "constant condition": "IF",
    "constant depth": "ONE_HOT",
    "constant k": "TOPK_V2",
    "constant length": "RFFT2D",
    "constant multiples": "TILE",
    "constant permutation": "TRANSPOSE",
    "constant sample rate": "Mfcc",
    "for integers, a length that is a power of two": "SignalIrfft SignalRfft",
    "a trip count that is constant once shapes are pinned": "WHILE",
    "padded": "WHERE",
}
