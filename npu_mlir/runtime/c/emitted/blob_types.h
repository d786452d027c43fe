#ifndef NPU_BLOB_TYPES_H
#define NPU_BLOB_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    NPU_BLOB_OK,
    NPU_BLOB_MISSING,       /* none was loaded, or what was given is no blob */
    NPU_BLOB_MISALIGNED,    /* its address is no multiple of WEIGHTS_ALIGNMENT */
    NPU_BLOB_OTHER_VERSION, /* of the format */
    NPU_BLOB_TRUNCATED,     /* it is longer than its room */
    NPU_BLOB_DAMAGED,
    NPU_BLOB_OTHER_MODEL /* it is whole, but needs other code */
} npu_blob_status;

typedef struct {
    float scale;
    int32_t zero_point;
} npu_quantization;

/* The offsets of its pieces follow. */
typedef struct {
    uint32_t magic, version, size, crc;
    char code_hash[16];
    uint32_t pieces;
} npu_blob;

static inline const void *npu_blob_piece(const uint8_t *blob, int32_t index) {
    return blob + ((const uint32_t *)(const void *)(blob + sizeof(npu_blob)))[index];
}

#endif
