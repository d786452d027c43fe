"""The options that a converter may leave unread, and why. Any other one that is set is refused."""

from npu_mlir.frontends.unread import Harmless

HARMLESS = Harmless(
    {
        "the shapes or the number of the tensors say the same": """
            DEPTHWISE_CONV_2D.depth_multiplier PACK.values_count SPLIT.num_splits
            SPLIT_V.num_splits UNPACK.num
        """,
        "the types of the tensors say the same": """
            quantized_bias_type ARG_MAX.output_type ARG_MIN.output_type CAST.in_data_type
            CAST.out_data_type SHAPE.out_type T
        """,
        "it chooses between two kernels for the same sum": "pot_scale_int16",
        "float activations are not quantized at run time": "asymmetric_quantize_inputs",
        "the kernel of a builtin operator never sees it": "custom_options",
        "the decomposition, which is inlined, computes the same": """
            STABLEHLO_COMPOSITE.name STABLEHLO_COMPOSITE.version
            STABLEHLO_COMPOSITE.composite_attributes STABLEHLO_COMPOSITE.composite_attributes_format
        """,
        "it is read wherever it applies": """
            proj_clip IF.then_subgraph_index IF.else_subgraph_index RESHAPE.new_shape
            SVDF.fused_activation_function
        """,
    }
)
