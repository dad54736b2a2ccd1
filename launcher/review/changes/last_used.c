#include "review/changes/last_used.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/str.h"
#include "review/changes/tree_reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

/* Each use writes the journal, the log or a record of a merge, and those are all at the top. */
static time_t last_written(const struct session *session)
{
    AUTO_OWNED struct strvec names = {0};
    time_t latest = 0;

    if (list_dir(session->dir_fd, "", &names) < 0)
        return time(NULL);
    VEC_EACH (const char *, name, &names) {
        struct stat st;
        if (fstatat(session->dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            return time(NULL);
        latest = MAX(latest, st.st_mtime);
    }
    return latest;
}

/* For what the host has removed, the nearest folder that is left has the time. */
static time_t last_changed_on_host(int project_fd, const char *path)
{
    AUTO_FREE char *at = xstrdup(path);
    struct stat st;

    for (host_stat(project_fd, at, &st); !st.st_mode && *at; host_stat(project_fd, at, &st))
        *(strrchr(at, '/') ?: at) = '\0';
    return st.st_mode ? st.st_ctime : time(NULL);
}

/* `gym branch` writes nothing to a session, but each move of a branch is in that one's reflog. */
static time_t last_branched(const struct session *session)
{
    const char *const args[] = {"rev-parse", "--git-path", "logs/refs/heads/gym", NULL};
    AUTO_FREE char *logs = repository_ask_path(session->project, args);
    AUTO_CLOSE int fd = logs ? open(logs, O_PATH | O_CLOEXEC) : -1;
    AUTO_FREE char *others = xasprintf("%s-", session->name);
    AUTO_OWNED struct strvec names = {0};
    time_t latest = 0;

    list_dir(fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        struct stat st;
        if ((strcmp(name, session->name) == 0 || starts_with(name, others)) &&
            fstatat(fd, name, &st, 0) == 0)
            latest = MAX(latest, st.st_mtime);
    }
    return latest;
}

time_t session_last_used(const struct review *review)
{
    time_t branched = last_branched(review->session);
    time_t latest = last_written(review->session);

    VEC_EACH (const struct change *, agreed, &review->already_merged) {
        const struct stat_data *base = &agreed->touched->base;
        if (stat_data_matches(base, &agreed->host) || (!base->mode && !agreed->host.st_mode))
            continue;
        time_t changed = last_changed_on_host(review->changeset->project_fd, agreed->path);
        latest = MAX(latest, changed);
    }
    return MAX(latest, branched);
}
