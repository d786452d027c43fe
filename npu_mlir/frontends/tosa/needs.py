"""What is asked of an op's operands, in the words of the table of supported operators."""

NEEDS = {
    "constant zero points": """
        tosa.avg_pool2d tosa.conv2d tosa.conv3d tosa.depthwise_conv2d tosa.matmul tosa.negate
        tosa.transpose_conv2d
    """,
    "constant shapes and value": "tosa.pad tosa.reshape tosa.resize tosa.slice tosa.tile",
    "constant multipliers, shifts and zero points": "tosa.mul tosa.rescale",
    "constant table": "tosa.table",
}
