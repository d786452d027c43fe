/* Runs the model `net` on the SAMPLES in inputs.bin, and writes a record of each run to
 * records.bin. Semihosting provides the files. */
#include "net.h"
#include "ports.h"

#define INLINE static inline __attribute__((always_inline))
#define OPAQUE __attribute__((noipa))

typedef struct {
    uint32_t low, high;
} moment;

void run_samples(void);
void report_fault(uint32_t address);

#ifdef __riscv
#include "riscv.h"
#else
#include "arm.h"
#endif

enum { SYS_OPEN = 1, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 0x20 };
enum { READING = 1, WRITING = 5, APPLICATION_EXIT = 0x20026 };

#define PAINT 0xC5A17E39u

extern uint32_t __stack_limit[];

static net_model model;
static uintptr_t inputs, records;

static void stop(const char *complaint) {
    const uintptr_t reason[] = {APPLICATION_EXIT, complaint != 0};
    if (complaint) semihost(SYS_WRITE0, complaint);
    semihost(SYS_EXIT_EXTENDED, reason);
}

void report_fault(uint32_t address) {
    static char text[] = "the firmware faulted at 0x00000000\n";
    for (char *digit = text + sizeof text - 3; address; address >>= 4)
        *digit-- = "0123456789abcdef"[address & 15];
    stop(text);
}

static uintptr_t open_file(const char *name, uintptr_t mode) {
    uintptr_t request[] = {(uintptr_t)name, mode, 0};
    for (const volatile char *letter = name; *letter; letter++) request[2]++;
    return semihost(SYS_OPEN, request);
}

static void transfer(uintptr_t direction, uintptr_t file, void *bytes, uintptr_t size) {
    const uintptr_t request[] = {file, (uintptr_t)bytes, size};
    if (size && semihost(direction, request)) stop("the firmware cannot read or write its files\n");
}

#ifdef NET_PROFILE
/* One more than the layers, to measure the hooks themselves. */
static uint64_t by_layer[NET_LAYER_COUNT + 1];
static moment layer_start;

OPAQUE void net_layer_begin(int32_t layer) {
    (void)layer;
    layer_start = now();
}

OPAQUE void net_layer_end(int32_t layer) {
    const moment end = now();
    by_layer[layer] += instructions_between(layer_start, end) - by_layer[NET_LAYER_COUNT];
}

OPAQUE static void measure_hooks(void) {
    net_layer_begin(NET_LAYER_COUNT);
    net_layer_end(NET_LAYER_COUNT);
    __asm__ volatile(""); /* no tail call, as in a run */
}
#endif

static struct {
    uint64_t instructions;
    uint32_t stack;
} figures;

OPAQUE static void do_nothing(net_model *unused) {
    (void)unused;
}

OPAQUE static void measure(void (*function)(net_model *)) {
    volatile uint32_t *const top = stack_pointer(), *word;
    for (word = __stack_limit; word < top; word++) *word = PAINT;
    const moment start = now();
    function(&model);
    const moment end = now();
    for (word = __stack_limit; word < top && *word == PAINT;) word++;
    if (word == __stack_limit) stop("the firmware's stack overflowed\n");
    figures.stack = (top - word) * sizeof *word;
    figures.instructions = instructions_between(start, end);
}

#define READ(port, size) transfer(SYS_READ, inputs, port(&model), size);
#define WRITE(port, size) transfer(SYS_WRITE, records, port(&model), size);

#ifdef EACH_STREAM
/* Each row comes straight from its input's file. */
#define DEFINE_PULL(name, type, length)                                                            \
    static uintptr_t name##_file;                                                                  \
    static void name(void *context, int32_t row, type *values) {                                   \
        (void)context, (void)row;                                                                  \
        transfer(SYS_READ, name##_file, values, length * sizeof *values);                          \
    }
#define OPEN(name, type, length) name##_file = open_file(#name ".bin", READING);
#define ARGUMENT(name, type, length) name,

EACH_STREAM(DEFINE_PULL)

static void run(net_model *instance) {
    net_run(instance, EACH_STREAM(ARGUMENT) 0);
}
#else
#define EACH_STREAM(X)
#ifdef NET_CODE_HASH
static void run(net_model *instance) {
    net_run(instance);
}
#else
#define run net_run
#endif
#endif

#ifdef NET_CODE_HASH
extern const uint8_t blob[], blob_end[];
__asm__(".pushsection .rodata\n .balign 256\n blob: .incbin \"net.npuw\"\n blob_end: .popsection");

static void start_model(void) {
    if (net_load(&model, blob, blob_end - blob)) stop("the firmware refused its weights\n");
}
#else
static void start_model(void) {
    net_reset(&model);
}
#endif

static void run_sample(uint64_t overhead) {
    EACH_INPUT(READ)
    measure(run);
    figures.instructions -= overhead;
    EACH_OUTPUT(WRITE)
    transfer(SYS_WRITE, records, &figures.instructions, sizeof figures.instructions);
    transfer(SYS_WRITE, records, &figures.stack, sizeof figures.stack);
#ifdef NET_PROFILE
    transfer(SYS_WRITE, records, by_layer, NET_LAYER_COUNT * sizeof *by_layer);
    for (int32_t layer = 0; layer < NET_LAYER_COUNT; layer++) by_layer[layer] = 0;
#endif
}

OPAQUE void run_samples(void) {
    inputs = open_file("inputs.bin", READING);
    records = open_file("records.bin", WRITING);
    EACH_STREAM(OPEN)
#ifdef NET_PROFILE
    measure_hooks();
#endif
    measure(do_nothing);
    const uint64_t overhead = figures.instructions;
    /* A model must not count on memory that starts as zeros. */
    for (uint32_t i = 0; i < NET_RAM_BYTES; i++) model.bytes[i] = 0xA5;
    start_model();
    for (int32_t sample = 0; sample < SAMPLES; sample++) run_sample(overhead);
    stop(0);
}
