CORENAME: LEO
PB_FILE: model.pb
OUTPUT_FILE: model.c
OUTPUT_TYPE: c_code
NPU_UNIT: NPU32
COMPRESS: true
COMPRESS_QUANT_BITS: 8
INPUT_OPS:
    spectrum: [1, 32]
    state: [1, 16]
OUTPUT_OPS: [state_out, probability]  # states first
