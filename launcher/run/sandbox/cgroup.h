/*
 * A cgroup (version 2) that bounds one command's memory and tasks. Only init and what it starts are
 * in it, so gymfs and the gateway outlive a runaway.
 *
 * A cgroup that has processes cannot hand controllers on, so the new one lies beside gym's own.
 * That works wherever the cgroup above is the user's, as in a desktop's terminal under systemd.
 */
#pragma once

#include "run/spec/spec.h"

#include <sys/types.h>

struct cgroup {
    char *dir; /* NULL if there is none */
    int fd;
};

struct limit_hits {
    bool memory;
    bool processes;
};

/* Makes a cgroup with these limits. It has no `dir` if this machine allows none. */
struct cgroup cgroup_create(struct resource_limits limits);
/* Like fork() with these CLONE_NEW* flags. The child starts in `cgroup`, which may be NULL. */
pid_t cgroup_fork(const struct cgroup *cgroup, unsigned long flags);
/* Which limits of the cgroup in `dir` have refused something. */
struct limit_hits cgroup_hits(const char *dir);
void cgroup_remove(struct cgroup *cgroup);

/* Whether a container engine that runs as root, or else as this user, can set both limits. */
bool cgroup_serves_engine(bool is_rootless);

#define CGROUP_ROOT "/sys/fs/cgroup"
