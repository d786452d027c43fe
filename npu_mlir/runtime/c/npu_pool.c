/* Tasks are claimed, not dealt out, so the owner never waits for a helper that is asleep or that
 * has lost its processor before it began. */
#if defined(__linux__) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#include "npu_pool.h"
#include "npu_subnormals.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)
#define ADD(field, value) __atomic_fetch_add(&(field), value, __ATOMIC_SEQ_CST)

/* Waking a thread takes longer than many layers do, so a helper polls for a while first. */
enum { POLLS_BEFORE_YIELD = 1 << 12, POLLS_BEFORE_SLEEP = 1 << 15 };

enum { STACK_BYTES = 8 << 20 }; /* some C libraries give less than the vector kernels need */

typedef struct {
    npu_pool *pool;
    int32_t number;
    pthread_t thread;
} helper;

struct npu_pool {
    uint64_t unclaimed; /* a bit for each task */
    npu_task *function;
    const void *job;
    int32_t tasks, unfinished, sleepers, closing;
    int32_t threads, started, owners_core;
    pid_t process;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    helper helpers[NPU_MAX_TASKS];
};

static void relax(int32_t polls) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    if (polls % POLLS_BEFORE_YIELD == 0) sched_yield();
}

/* A thread starts at its own share, which is the same rows layer after layer, and so still in its
 * cache. Then it takes from the far end of the others'. */
static int32_t next_task(const npu_pool *pool, uint64_t unclaimed, int32_t thread) {
    const int32_t tasks = LOAD(pool->tasks),
                  first = (thread * tasks + pool->threads - 1) / pool->threads;
    const uint64_t onward = first < NPU_MAX_TASKS ? unclaimed >> first : 0;
    const int32_t task = onward ? first + __builtin_ctzll(onward) : tasks;
    return task * pool->threads < (thread + 1) * tasks ? task : 63 - __builtin_clzll(unclaimed);
}

/* Returns how many tasks it ran. */
static int32_t work(npu_pool *pool, int32_t thread) {
    int32_t done = 0;
    for (uint64_t unclaimed; (unclaimed = LOAD(pool->unclaimed));) {
        const int32_t task = next_task(pool, unclaimed, thread);
        const uint64_t rest = unclaimed & ~((uint64_t)1 << task);
        if (rest == unclaimed || !__sync_bool_compare_and_swap(&pool->unclaimed, unclaimed, rest))
            continue;
        pool->function(pool->job, task, thread);
        done++;
    }
    return done;
}

static int wanted(npu_pool *pool) {
    return LOAD(pool->unclaimed) || LOAD(pool->closing);
}

/* With no core idle, Linux wakes a thread on that of its waker, and is slow to part the two. */
#ifdef __linux__
static void note_core(npu_pool *pool) {
    STORE(pool->owners_core, sched_getcpu());
}

static void leave_owners_core(npu_pool *pool) {
    const int core = LOAD(pool->owners_core);
    cpu_set_t allowed, others;
    if (core < 0 || core != sched_getcpu() || sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    others = allowed;
    CPU_CLR(core, &others);
    if (!sched_setaffinity(0, sizeof others, &others))
        sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
#define note_core(pool) (void)(pool)
#define leave_owners_core(pool) (void)(pool)
#endif

static void doze(npu_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    ADD(pool->sleepers, 1);
    if (!wanted(pool)) pthread_cond_wait(&pool->wake, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    leave_owners_core(pool);
}

static void rouse(npu_pool *pool) {
    if (!LOAD(pool->sleepers)) return;
    note_core(pool);
    pthread_mutex_lock(&pool->lock);
    STORE(pool->sleepers, 0);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void *help(void *argument) {
    const helper *self = argument;
    npu_keep_subnormals();
    leave_owners_core(self->pool);
    while (!LOAD(self->pool->closing)) {
        int32_t polls = 0;
        while (!wanted(self->pool) && ++polls < POLLS_BEFORE_SLEEP) relax(polls);
        if (polls == POLLS_BEFORE_SLEEP) doze(self->pool);
        const int32_t done = work(self->pool, self->number);
        if (done) ADD(self->pool->unfinished, -done);
    }
    return NULL;
}

/* Signals are left to the program's own threads. */
static void start(npu_pool *pool) {
    sigset_t all, before;
    pthread_attr_t attributes;
    pool->process = getpid();
    pool->unclaimed = 0;
    pool->sleepers = 0;
    note_core(pool);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pool->started = 1; pool->started < pool->threads; pool->started++) {
        helper *h = &pool->helpers[pool->started];
        h->pool = pool;
        h->number = pool->started;
        if (pthread_create(&h->thread, &attributes, help, h)) break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

npu_pool *npu_pool_open(int32_t threads) {
    npu_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pool->threads = threads;
    start(pool);
    if (pool->started == threads) return pool;
    npu_pool_close(pool);
    return NULL;
}

void npu_pool_close(npu_pool *pool) {
    if (pool && pool->process == getpid()) {
        STORE(pool->closing, 1);
        rouse(pool);
        for (int32_t i = 1; i < pool->started; i++) pthread_join(pool->helpers[i].thread, NULL);
        pthread_cond_destroy(&pool->wake);
        pthread_mutex_destroy(&pool->lock);
    }
    free(pool);
}

int32_t npu_pool_size(const npu_pool *pool) {
    return pool ? pool->threads : 1;
}

void npu_pool_revive(npu_pool *pool) {
    if (pool->process != getpid()) start(pool);
}

/* The owner keeps the first task, and its own count, to spare trips between the caches. */
int32_t npu_pool_run(npu_pool *pool, npu_task *function, const void *job, int32_t tasks) {
    pool->function = function;
    pool->job = job;
    __atomic_store_n(&pool->tasks, tasks, __ATOMIC_RELAXED);
    __atomic_store_n(&pool->unfinished, tasks, __ATOMIC_RELAXED);
    STORE(pool->unclaimed, (UINT64_MAX >> (NPU_MAX_TASKS - tasks)) - 1);
    rouse(pool);
    function(job, 0, 0);
    const int32_t own = 1 + work(pool, 0);
    for (int32_t polls = 1; LOAD(pool->unfinished) > own; polls = polls % POLLS_BEFORE_YIELD + 1)
        relax(polls);
    return tasks - own;
}
