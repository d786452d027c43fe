/* How much of a model its threads share. Now and then each level gets a few timed runs, and the
 * quickest stays. Results are the same at all of them. */
#ifndef NPU_TRIALS_H
#define NPU_TRIALS_H

#include <stdint.h>

enum { NPU_LEVELS = 4, NPU_TRIAL_RUNS = 7 };

typedef struct {
    int32_t level, differs[NPU_LEVELS];
    int32_t chosen, doubted, patience;
    int64_t rest; /* runs until the next trials; negative during them */
    int32_t waking, runs, best;
    double seconds[NPU_TRIAL_RUNS], level_seconds, all_seconds, best_seconds;
} npu_trials;

/* Start, and then note how many parts each call could have. */
void npu_start_trials(npu_trials *t);
void npu_note_parts(npu_trials *t, int32_t parts);

/* Ask before each run. If it says so, time the run, and record whether other threads did a fair
 * part of it. */
int npu_wants_timing(npu_trials *t);
void npu_record_run(npu_trials *t, double seconds, int was_helped);

/* A call is shared if it could have so many parts. INT32_MAX means none. */
int32_t npu_least_parts(const npu_trials *t);

#endif
