/* `gym diff --tool`. */
#include "review/ui/diff_print.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "review/ui/color_pager.h"
#include "review/ui/filepairs.h"

#include <ctype.h>
#include <string.h>

/* A tool tells the language by the file's name, but may print that name, or give it to a shell. */
static char *name_of_copy(const char *dir, const struct change *change)
{
    AUTO_FREE char *name = xstrdup(change ? path_basename(change->path) : "");

    for (char *c = name; *c; c++) {
        if (!isalnum((unsigned char)*c) && *c != '.' && *c != '-')
            *c = '_';
    }
    return path_join(dir, name);
}

static char *script_for(const char *tool)
{
    AUTO_FREE char *key = xasprintf("difftool.%s.cmd", tool);
    AUTO_FREE char *configured = users_git_setting(key);

    if (configured)
        return xasprintf("LOCAL=$1 REMOTE=$2 BASE=$2 MERGED=$2; %s", configured);
    return xasprintf("%s \"$@\"", tool);
}

static void print_heading(const struct filepair *pair, size_t index, size_t count)
{
    const struct change *change = pair->new ?: pair->old;
    AUTO_FREE char *name = quote_name(change->path);
    enum conflict conflict = change_listed_conflict(change);

    fprintf(stderr, "(%zu/%zu) %s%s%s\n", index + 1, count, name, conflict ? "  CONFLICT: " : "",
            conflict ? conflict_reason(conflict) : "");
}

/* The copies are read-only, since an edit of them would be lost. */
static char *hand_over(const struct tmpdir *tmpdir, const struct change *side, const char *name)
{
    if (!side)
        return xstrdup("/dev/null");
    fchmodat(tmpdir->fd, name, S_IRUSR, 0);
    return path_join(tmpdir->dir, name);
}

/* Returns the tool's exit status. */
static int show_pair(struct changeset *changeset, struct filepair *pair, const char *script)
{
    AUTO_FREE char *old_name = name_of_copy("base", pair->old);
    AUTO_FREE char *new_name = name_of_copy("session", pair->new);
    AUTO_TMPDIR struct tmpdir tmpdir = {0};
    int r = tmpdir_open(&tmpdir);

    if (r < 0)
        return r;
    if (mkdirat(tmpdir.fd, "base", 0700) < 0 || mkdirat(tmpdir.fd, "session", 0700) < 0)
        return fail_errno(negative_errno(), "cannot write to %s", tmpdir.dir);
    r = filepair_store(&tmpdir, changeset, pair, old_name, new_name);
    if (r < 0 || pair->left_out)
        return r;

    AUTO_FREE char *old = hand_over(&tmpdir, pair->old, old_name);
    AUTO_FREE char *new = hand_over(&tmpdir, pair->new, new_name);
    r = process_call(&(struct spawn_options){WORDS("/bin/sh", "-c", script, "sh", old, new),
                                             .fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}});
    return r < 0 ? fail_errno(r, "the diff tool did not finish") : r;
}

int diff_run_tool(const struct review *review, const char *tool)
{
    AUTO_FILEPAIRS struct filepairs pairs = {0};
    AUTO_FREE char *script = script_for(tool);

    filepairs_list(review, &pairs);
    VEC_EACH (struct filepair *, pair, &pairs.items) {
        print_heading(pair, pair_at, pairs.items.count);
        int status = show_pair(review->changeset, pair, script);
        if (status < 0)
            return status;
        /* Any other status may only say that the files differ. */
        if (status == STATUS_NOT_EXECUTABLE || status == STATUS_NOT_FOUND)
            return fail(-ENOENT, "cannot run '%s'; --tool takes a command that compares two files",
                        tool);
    }
    return 0;
}
