/* Finds all that a command has started, through /proc. */
#pragma once

#include "lib/vec.h"

#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid;
    pid_t parent;
    struct process *above; /* the parent, if that is listed */
    uint64_t threads;
    uint64_t tree_tasks; /* for the caller's sums; starts as 0 */
    uint64_t bytes;      /* of memory that no file on a disk backs */
    char name[64];
};

DEFINE_VEC(process_vec, struct process);

/*
 * Appends the descendants, parents first, for the caller to free. With `whole_namespace`, they are
 * all processes but this one and the first.
 */
void proc_tree_list(bool whole_namespace, struct process_vec *descendants);
/* The number after "NAME:" in a file of /proc, on any line but the first; 0 if there is none. */
uint64_t proc_field(const char *text, const char *name);

/* Makes orphans fall to this process, so that they stay its descendants. Logs its failures. */
int become_subreaper(void);
/* Signals every descendant. Returns how many there were that it may signal. */
unsigned proc_tree_signal(int signal);
/* Kills and reaps every descendant. */
void proc_tree_kill(void);
/* Kills the processes that began with this NAME=VALUE, for when their subreaper was killed. */
void proc_tree_kill_marked(const char *entry);
