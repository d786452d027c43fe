/* Checks a blob of weights. The model's header has declared its types. */
#define NPU_BLOB_MAGIC 0x5755504Eu /* NPUW, to a little-endian processor */
#define NPU_BLOB_VERSION 1u

/* The CRC-32 of zlib, four bits at a time, which keeps the table small. */
static uint32_t npu_blob_crc(const uint8_t *byte, const uint8_t *end) {
    uint32_t table[16], crc = 0xFFFFFFFFu;
    for (uint32_t i = 0; i < 16; i++) {
        table[i] = i;
        for (int bit = 0; bit < 4; bit++) table[i] = (table[i] >> 1) ^ (table[i] & 1) * 0xEDB88320u;
    }
    for (; byte != end; byte++) {
        crc ^= *byte;
        crc = (crc >> 4) ^ table[crc & 15];
        crc = (crc >> 4) ^ table[crc & 15];
    }
    return ~crc;
}

static npu_blob_status npu_check_blob(const void *start, size_t room, size_t alignment,
                                      const char *code_hash) {
    if (!start) return NPU_BLOB_MISSING;
    if ((uintptr_t)start % alignment) return NPU_BLOB_MISALIGNED;
    if (room < sizeof(npu_blob)) return NPU_BLOB_TRUNCATED;
    const npu_blob *blob = (const npu_blob *)start;
    const uint8_t *bytes = (const uint8_t *)start;
    if (blob->magic != NPU_BLOB_MAGIC) return NPU_BLOB_MISSING;
    if (blob->version != NPU_BLOB_VERSION) return NPU_BLOB_OTHER_VERSION;
    if (blob->size > room) return NPU_BLOB_TRUNCATED;
    if (blob->size < sizeof *blob) return NPU_BLOB_DAMAGED;
    if (npu_blob_crc(bytes + offsetof(npu_blob, code_hash), bytes + blob->size) != blob->crc)
        return NPU_BLOB_DAMAGED;
    for (size_t i = 0; i < sizeof blob->code_hash; i++)
        if (blob->code_hash[i] != code_hash[i]) return NPU_BLOB_OTHER_MODEL;
    return NPU_BLOB_OK;
}
