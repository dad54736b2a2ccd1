/* Processes that make the model's random operations in one part of the view, all at once. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    WORKERS = 4,
    WORKER_STEPS = 60,
};

struct workers {
    const char *root;
    /* A file that each of them appends its own letter to, from 'a' on, at each step. */
    const char *shared_file;
    uint64_t seed;
    pid_t pids[WORKERS];
    int progress;
};

void workers_start(struct workers *workers);
/* Waits until they have taken about one more step each. False once all have ended. */
bool workers_advance(const struct workers *workers);
/* Fails the test if one met an error that no race explains. */
void workers_finish(struct workers *workers);

/*
 * Like tree_read() without the contents, for a tree that has only the model's names and may be
 * changing. It looks each name up and lists nothing, since a listing refreshes the kernel's names.
 */
struct entry_vec tree_probe(const char *root);
