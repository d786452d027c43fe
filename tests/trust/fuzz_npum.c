/* Usage: fuzz_npum SEED COUNT FILE...
 *
 * Damages each file COUNT times, repairs the checksum, and opens and runs the result with each
 * variant of the kernels in turn. Build it with the runtime, under AddressSanitizer. */
#define _DEFAULT_SOURCE
#include "npu_model.h"

#include <malloc.h>
#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHECKSUM = 3, WEIGHTS_AT, WEIGHTS_SIZE, PLAN_AT = 9, PLAN_SIZE, HEADER_WORDS };
enum { MOST_MICROSECONDS = 200000 }; /* a damaged loop may rightly run for years */

/* Shared with the child, which a fault or the timer may end at any case. */
static struct {
    long next, refused, ran, slow, faults;
} *tally;

static uint64_t state;

static uint32_t below(uint32_t limit) {
    uint64_t z = state += 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return (uint32_t)(z >> 32) % limit;
}

static uint32_t mutated(uint32_t word, uint32_t neighbour) {
    switch (below(9)) {
    case 0: return word + 1;
    case 1: return word - 1;
    case 2: return word * 2;
    case 3: return -word;
    case 4: return word + 4 * below(64);
    case 5: return below(NPU_KERNEL_COUNT + 2) - 1;
    case 6: return word ^ 1u << below(32);
    case 7: return (1u << below(32)) - below(2);
    default: return neighbour;
    }
}

/* Mostly the commands, and there a few words of one call; sometimes the tables or the header. */
static void damage(uint32_t *words) {
    const uint32_t choice = below(16), at = choice < 3 ? WEIGHTS_AT : PLAN_AT;
    uint32_t *part = words + words[at] / 4, length = words[at + 1] / 4, edits = 1 + below(3);
    if (choice == 3 || !length) part = words, length = HEADER_WORDS;
    if (choice < 3) edits = 1 + length / 8;
    for (uint32_t first = below(length); edits--;) {
        const uint32_t i = (first + below(choice < 3 ? length : 40)) % length;
        part[i] = mutated(part[i], part[(i + below(40)) % length]);
    }
}

static uint32_t crc32(const uint8_t *at, size_t size) {
    static uint32_t table[256];
    for (uint32_t i = 0; !table[255] && i < 256; i++) {
        uint32_t entry = i;
        for (int bit = 0; bit < 8; bit++) entry = entry >> 1 ^ (entry & 1 ? 0xEDB88320u : 0);
        table[i] = entry;
    }
    uint32_t crc = ~0u;
    while (size--) crc = crc >> 8 ^ table[(crc ^ *at++) & 255];
    return ~crc;
}

/* The runtime aligns its buffers within larger ones, whose margins would hide a small overrun. */
static void fence(const buffer *b) {
    if (!b->allocation) return;
    const size_t before = (size_t)(b->start - (uint8_t *)b->allocation);
    ASAN_POISON_MEMORY_REGION(b->allocation, before);
    const size_t after = malloc_usable_size(b->allocation) - before - b->size;
    ASAN_POISON_MEMORY_REGION(b->start + b->size, after);
}

static int runs(const void *file, size_t size, const char *variant, int threads) {
    npu_model *model;
    if (npu_model_open_variant(file, size, 0, variant, &model)) return 0;
    npu_model_set_threads(model, threads);
    fence(&model->arena);
    fence(&model->scratch);
    for (uint32_t i = 0; i < model->arena.size && i < 1 << 14; i++)
        model->arena.start[i] = (uint8_t)below(256);
    npu_model_run(model);
    npu_model_close(model);
    return 1;
}

static void try_cases(const uint8_t *file, size_t size, uint64_t seed, long count) {
    uint32_t *words = malloc(size), variants = 0;
    while (npu_variant_name(variants)) variants++;
    for (; tally->next < count; tally->next++) {
        const struct itimerval limit = {.it_value = {0, MOST_MICROSECONDS}};
        setitimer(ITIMER_VIRTUAL, &limit, NULL);
        state = seed << 32 | (uint64_t)tally->next;
        memcpy(words, file, size);
        damage(words);
        words[CHECKSUM] = crc32((uint8_t *)(words + CHECKSUM + 1), size - 4 * (CHECKSUM + 1));
        const char *variant = npu_variant_name((uint32_t)tally->next % variants);
        ++*(runs(words, size, variant, below(64) ? 1 : 2) ? &tally->ran : &tally->refused);
    }
    _exit(0);
}

static void fuzz(const char *path, uint64_t seed, long count) {
    static uint64_t file[1 << 17];
    FILE *stream = fopen(path, "rb");
    const size_t size = stream ? fread(file, 1, sizeof file, stream) : 0;
    for (uint32_t i = 0; npu_variant_name(i); i++)
        if (!runs(file, size, npu_variant_name(i), 1)) exit(printf("%s does not open\n", path));
    fclose(stream);
    for (tally->next = 0; tally->next < count && tally->faults < 10; tally->next++) {
        int status;
        if (!fork()) try_cases((const uint8_t *)file, size, seed, count);
        wait(&status);
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGVTALRM)
            tally->slow++;
        else if (status)
            tally->faults++, fprintf(stderr, "fault in case %ld of %s\n", tally->next, path);
    }
}

int main(int argc, char **argv) {
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int i = 3; i < argc; i++) fuzz(argv[i], 1000u * atoi(argv[1]) + i, atol(argv[2]));
    printf("refused %ld ran %ld slow %ld faults %ld\n", tally->refused, tally->ran, tally->slow,
           tally->faults);
    return tally->faults != 0;
}
