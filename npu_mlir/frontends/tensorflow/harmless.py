"""The attributes that a converter may leave unread, and why. Any other that is set is refused."""

from npu_mlir.frontends.unread import Harmless

HARMLESS = Harmless(
    {
        "the types of the operands say the same": """
            Index SrcT T TI Ta Taxis Tb Tblock_shape Tcond Tcrops Tdim Tidx Tin Tindex Tindices Tlen
            Tmultiples Tpaddings Tparams Tperm Tshape Tshift U dtype element_dtype index_type
            shape_type T_threshold Tcomplex Tk Tnumsegments Treal Complex.Tout ComplexAbs.Tout
            Imag.Tout Real.Tout
        """,
        "the results of the branches say the same": """
            Case.Tout If.Tout StatelessCase.Tout StatelessIf.Tout
        """,
        "the shapes or the number of the tensors say the same": """
            N element_shape element_shape_except0 identical_element_shapes output_shapes
            AccumulateNV2.shape PlaceholderWithDefault.shape SplitV.num_split
            TensorListStack.num_elements Unpack.num
        """,
        "the layer that it follows says the same": "AscendDequant.data_format AscendDequant.ksize",
        "it only decides whether a misfit is an error": """
            clear_after_read dynamic_size incompatible_shape_error resize_if_index_out_of_bounds
            validate_indices EnsureShape.shape
        """,
        "a sorted result serves either way": "sorted",
        "it is for training": "exponential_avg_factor grad_a grad_b grad_x grad_y",
        "it is for messages": "first_n message summarize tensor_array_name",
        "it says how to run, not what": "parallel_iterations use_cudnn_on_gpu",
        "it is read when loops are collapsed": "frame_name is_constant",
        "it is read wherever it applies": """
            else_branch then_branch QuantizeAndDequantizeV2.axis QuantizeAndDequantizeV4.axis
        """,
    }
)
