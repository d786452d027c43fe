/* Threads that help their owner through short jobs. Each model has its own. */
#ifndef NPU_POOL_H
#define NPU_POOL_H

#include <stdint.h>

enum { NPU_MAX_TASKS = 64 };

typedef struct npu_pool npu_pool;

/* The owner is thread 0. */
typedef void npu_task(const void *job, int32_t task, int32_t thread);

npu_pool *npu_pool_open(int32_t threads);
void npu_pool_close(npu_pool *pool);
int32_t npu_pool_size(const npu_pool *pool);

/* Call this before a series of jobs: it starts the threads anew in a process that was forked. */
void npu_pool_revive(npu_pool *pool);

/* Returns when all the tasks are done, with how many of them the helpers ran. */
int32_t npu_pool_run(npu_pool *pool, npu_task *function, const void *job, int32_t tasks);

#endif
