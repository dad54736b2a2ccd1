#include "lib/tmpdir.h"

#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"

#include <fcntl.h>

int tmpdir_open(struct tmpdir *scratch)
{
    const char *chosen = getenv("TMPDIR");
    const char *parent = chosen && *chosen == '/' ? chosen : "/tmp";

    scratch->signals = signals_defer();
    scratch->dir = path_join(parent, "gym-XXXXXX");
    scratch->fd = mkdtemp(scratch->dir) ? open(scratch->dir, O_PATH | O_CLOEXEC) : -1;
    if (scratch->fd < 0)
        return fail_errno(negative_errno(), "cannot make a temporary folder in %s (TMPDIR)",
                          parent);
    return 0;
}

void tmpdir_remove(struct tmpdir *scratch)
{
    if (!scratch->dir)
        return;
    if (scratch->fd >= 0 && empty_dir(scratch->fd) == 0)
        rmdir(scratch->dir);
    close_fd(&scratch->fd);
    free(TAKE_PTR(scratch->dir));
    signals_resume(&scratch->signals);
}
