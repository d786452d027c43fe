/* Finds out which calls are worth sharing among threads, by timing whole runs. Handing work over
 * costs ten times more on some machines than on others, and a busy one may have no core to spare.
 */
#include "npu_trials.h"

#include <string.h>

/* Trials rest for so many times their own length, and longer while they agree. */
enum { FIRST_RUNS = 8, SHORTEST_REST = 4, LONGEST_REST = 128 };

/* A thread that wakes may sit on its owner's core until the system moves it. Runs do not count
 * before it helps, unless they start after so many seconds. */
static const double LONGEST_WAKING = 30e-3;
static const double LONGEST_TRIAL = 2e-3; /* seconds for a level, unless one run takes more */
static const double LEAST_GAIN = 0.02;    /* to prefer sharing more */

/* The last level shares nothing. */
static const int32_t least_parts[NPU_LEVELS] = {2, 8, 32, INT32_MAX};

void npu_start_trials(npu_trials *t) {
    memset(t, 0, sizeof *t);
    t->rest = FIRST_RUNS, t->patience = SHORTEST_REST;
}

void npu_note_parts(npu_trials *t, int32_t parts) {
    for (int32_t level = 0; level < NPU_LEVELS - 1; level++)
        t->differs[level] |= least_parts[level] <= parts && parts < least_parts[level + 1];
}

int32_t npu_least_parts(const npu_trials *t) {
    return least_parts[t->level];
}

/* Skips the levels that share the same calls as the next. */
static void try_from(npu_trials *t, int32_t level) {
    while (level < NPU_LEVELS - 1 && !t->differs[level]) level++;
    t->level = level, t->runs = 0, t->level_seconds = 0;
}

int npu_wants_timing(npu_trials *t) {
    if (t->rest < 0) return 1;
    if (t->rest-- > 0) return 0;
    t->best_seconds = t->all_seconds = 0;
    try_from(t, 0);
    t->waking = t->level < NPU_LEVELS - 1;
    return 1;
}

static void insert_in_order(double *values, int32_t count, double value) {
    for (; count > 0 && values[count - 1] > value; count--) values[count] = values[count - 1];
    values[count] = value;
}

/* A thread that loses its core for a moment spoils a trial, so it takes two to share less. */
static void conclude(npu_trials *t) {
    if (t->best == t->chosen)
        t->patience = t->patience < LONGEST_REST ? 2 * t->patience : LONGEST_REST;
    else
        t->patience = SHORTEST_REST;
    const int waits = t->best > t->chosen && !t->doubted;
    t->doubted = waits;
    t->level = t->chosen = waits ? t->chosen : t->best;
    t->rest = (int64_t)(t->patience * t->all_seconds / (t->best_seconds + 1e-9));
}

void npu_record_run(npu_trials *t, double seconds, int was_helped) {
    t->waking &= !was_helped && t->all_seconds < LONGEST_WAKING;
    t->all_seconds += seconds;
    if (t->waking) return;
    insert_in_order(t->seconds, t->runs++, seconds);
    t->level_seconds += seconds;
    if (t->runs < NPU_TRIAL_RUNS && t->level_seconds < LONGEST_TRIAL) return;
    const double median = t->seconds[(t->runs - 1) / 2];
    if (!t->best_seconds || median * (1 - LEAST_GAIN) <= t->best_seconds)
        t->best = t->level, t->best_seconds = median;
    if (t->level < NPU_LEVELS - 1)
        try_from(t, t->level + 1);
    else
        conclude(t);
}
