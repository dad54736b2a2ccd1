#include "daemon/thread_pool.h"

#include "lib/alloc.h"
#include "lib/log.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
    START_WAIT_MS = 2,
    MAX_START_WAITS = 50,
};

static void enqueue(struct work_queue *queue, struct work_item *job)
{
    job->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    queue->length++;
}

static struct work_item *dequeue(struct work_queue *queue)
{
    struct work_item *job = queue->first;

    if (job) {
        queue->first = job->next;
        queue->length--;
    }
    return job;
}

int pool_start(struct pool *pool, size_t max_threads)
{
    *pool = (struct pool){
        .max_threads = max_threads,
        .done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
    };
    return pool->done_fd < 0 ? negative_errno() : 0;
}

static void *thread_main(void *context)
{
    struct pool *pool = context;

    pthread_mutex_lock(&pool->lock);
    for (;;) {
        pool->idle_threads++;
        while (!pool->waiting.first && !pool->stopping)
            pthread_cond_wait(&pool->has_work, &pool->lock);
        pool->idle_threads--;
        struct work_item *job = dequeue(&pool->waiting);
        if (!job)
            break;
        pthread_mutex_unlock(&pool->lock);
        job->run(job);
        pthread_mutex_lock(&pool->lock);
        enqueue(&pool->ran, job);
        if (pool->ran.length == 1)
            eventfd_write(pool->done_fd, 1);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void pool_submit(struct pool *pool, struct work_item *job)
{
    pool->unfinished++;
    pthread_mutex_lock(&pool->lock);
    enqueue(&pool->waiting, job);
    bool needs_thread = pool->waiting.length > pool->idle_threads;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_work);
    if (!needs_thread || pool->threads.count >= pool->max_threads)
        return;
    AUTO_FREE pthread_t *thread = xzalloc(sizeof *thread);
    int error = pthread_create(thread, NULL, thread_main, pool);
    if (error == 0)
        vec_push(&pool->threads, TAKE_PTR(thread));
    if (pool->threads.count == 0) {
        /* As with a lack of memory: the session survives an exit, but no caller survives a hang. */
        log_with_cause(-error, "cannot start a thread");
        die_sigkill();
    }
}

void pool_finish(struct pool *pool)
{
    eventfd_t count;

    eventfd_read(pool->done_fd, &count);
    pthread_mutex_lock(&pool->lock);
    struct work_queue ran = pool->ran;
    pool->ran = (struct work_queue){0};
    pthread_mutex_unlock(&pool->lock);

    for (struct work_item *job; (job = dequeue(&ran));) {
        pool->unfinished--;
        if (job->done)
            job->done(job);
    }
}

static void finish_within(struct pool *pool, int timeout_ms)
{
    if (poll(&(struct pollfd){.fd = pool->done_fd, .events = POLLIN}, 1, timeout_ms) > 0)
        pool_finish(pool);
}

void pool_wait_started(struct pool *pool)
{
    bool all_started = false;

    for (int round = 0; round < MAX_START_WAITS && pool->unfinished > 0 && !all_started; round++) {
        pthread_mutex_lock(&pool->lock);
        all_started = pool->waiting.length == 0;
        pthread_mutex_unlock(&pool->lock);
        finish_within(pool, START_WAIT_MS);
    }
}

void pool_stop(struct pool *pool)
{
    while (pool->unfinished > 0)
        finish_within(pool, -1);
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    VEC_EACH (const pthread_t *, thread, &pool->threads)
        pthread_join(*thread, NULL);
    vec_free_items(&pool->threads);
    close_fd(&pool->done_fd);
}
