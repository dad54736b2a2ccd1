#include "lib/tmpdir.h"

#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"

#include <fcntl.h>

int tmpdir_open(struct tmpdir *tmpdir)
{
    const char *chosen = getenv("TMPDIR");
    const char *parent = chosen && *chosen == '/' ? chosen : "/tmp";

    tmpdir->signals = signals_defer();
    tmpdir->dir = path_join(parent, "gym-XXXXXX");
    tmpdir->fd = mkdtemp(tmpdir->dir) ? open(tmpdir->dir, O_PATH | O_CLOEXEC) : -1;
    if (tmpdir->fd < 0)
        return fail_errno(negative_errno(), "cannot make a temporary folder in %s (TMPDIR)",
                          parent);
    return 0;
}

void tmpdir_remove(struct tmpdir *tmpdir)
{
    if (!tmpdir->dir)
        return;
    if (tmpdir->fd >= 0 && empty_dir(tmpdir->fd) == 0)
        rmdir(tmpdir->dir);
    close_fd(&tmpdir->fd);
    free(TAKE_PTR(tmpdir->dir));
    signals_resume(&tmpdir->signals);
}
