"""What a converter may leave unread, and why. Anything else that a node sets is refused.

An input goes by its position.
"""

from npu_mlir.frontends.unread import Harmless

HARMLESS = Harmless(
    {
        "the shapes or the number of the tensors say the same": """
            hidden_size BatchNormalization.spatial Conv.kernel_shape ConvTranspose.kernel_shape
            QLinearConv.kernel_shape com.microsoft.FusedConv.kernel_shape
            com.microsoft.QLinearConv.kernel_shape Split.num_outputs ConvInteger.kernel_shape
        """,
        "the types of the tensors say the same": "SequenceEmpty.dtype AscendAntiQuant.dst_type",
        "it is the width of floats, which are computed as float32": """
            stash_type QuantizeLinear.precision DequantizeLinear.output_dtype AscendDequant.dtype
        """,
        "it is for float8 types, which are refused": """
            saturate Cast.round_mode CastLike.round_mode
        """,
        "a sorted result serves either way": "TopK.sorted",
        "it allows a rounded input, and floats are within that": "accuracy_level",
        "it is for training": "BatchNormalization.momentum Dropout.ratio Dropout.seed Dropout.1",
        "it orders the indices, and is read where there are any": "storage_order",
        "it is for a cache or a rotary embedding, which are refused": """
            com.microsoft.Attention.past_present_share_buffer
            com.microsoft.Attention.rotary_embedding_dim
        """,
        "it is read wherever it applies": """
            If.then_branch If.else_branch Loop.body Pad.value Pad.2 Resize.extrapolation_value
            Resize.keep_aspect_ratio_policy Resize.1 Resize.2 mask_filter_value
        """,
    }
)
