/* Threads for work that blocks. They start when there is work, and sleep when there is none. */
#pragma once

#include "lib/vec.h"

#include <pthread.h>
#include <stdbool.h>

/* A job. It is embedded in the struct that describes the work. */
struct work_item {
    void (*run)(struct work_item *job);  /* on a thread of the pool */
    void (*done)(struct work_item *job); /* then on the request thread, to free the job; or NULL */
    struct work_item *next;
};

struct work_queue {
    struct work_item *first;
    struct work_item *last;
    size_t length;
};

DEFINE_VEC(pthread_vec, pthread_t);

struct pool {
    size_t max_threads;
    size_t unfinished; /* submitted, and not yet `done` */
    int done_fd;       /* readable when pool_finish() has something to do */
    struct pthread_vec threads;

    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t has_work;
    struct work_queue waiting;
    struct work_queue ran;
    size_t idle_threads;
    bool stopping;
};

int pool_start(struct pool *pool, size_t max_threads);
void pool_submit(struct pool *pool, struct work_item *job);
/* Calls `done` for each job that has run. */
void pool_finish(struct pool *pool);
/* Waits until every job has ended or has run for 2 ms, but for at most 100 ms. */
void pool_wait_started(struct pool *pool);
/* Waits for all jobs, and ends the threads. */
void pool_stop(struct pool *pool);
