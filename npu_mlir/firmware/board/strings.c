/* What emitted C needs of a C library, for a toolchain that has none. */
#include <stddef.h>
#include <stdint.h>

typedef uint32_t word __attribute__((may_alias));

void *memcpy(void *to, const void *from, size_t size) {
    uint8_t *out = to, *const end = out + size;
    const uint8_t *in = from;
    if (((uintptr_t)out | (uintptr_t)in) % 4 == 0)
        for (uint8_t *const last = end - size % 4; out != last; out += 4, in += 4)
            *(word *)out = *(const word *)in;
    while (out != end) *out++ = *in++;
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    if ((uintptr_t)to - (uintptr_t)from >= size) return memcpy(to, from, size);
    while (size--) ((uint8_t *)to)[size] = ((const uint8_t *)from)[size];
    return to;
}

void *memset(void *to, int value, size_t size) {
    uint8_t *out = to, *const end = out + size;
    if ((uintptr_t)out % 4 == 0)
        for (uint8_t *const last = end - size % 4; out != last; out += 4)
            *(word *)out = (uint8_t)value * 0x01010101u;
    while (out != end) *out++ = (uint8_t)value;
    return to;
}
