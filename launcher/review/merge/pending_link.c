#include "review/merge/pending_link.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/hash.h"

#include <fcntl.h>
#include <inttypes.h>

static int open_signposts(bool make)
{
    AUTO_FREE char *dir = user_path(USER_STATE, "gym/merging");

    if (!dir)
        return -ENOENT;
    if (make)
        make_dirs(dir, 0700);
    return checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static char *name_for(const char *session_dir)
{
    return xasprintf("%016" PRIx64, hash_string(session_dir));
}

void pending_link_create(const struct session *session)
{
    AUTO_CLOSE int dir = open_signposts(true);
    AUTO_FREE char *name = name_for(session->dir);

    if (dir >= 0 && symlinkat(session->dir, dir, name) == 0)
        sync_dir_and_parents(dir);
}

void pending_link_remove(const char *session_dir)
{
    AUTO_CLOSE int dir = open_signposts(false);
    AUTO_FREE char *name = name_for(session_dir);

    if (dir >= 0)
        unlinkat(dir, name, 0);
}

void pending_links_read(struct strvec *session_dirs)
{
    AUTO_CLOSE int dir = open_signposts(false);
    AUTO_OWNED struct strvec names = {0};

    if (dir >= 0)
        list_dir(dir, "", &names);
    VEC_EACH (const char *, name, &names) {
        char *target = NULL;
        if (read_link(dir, name, &target) == 0)
            vec_push(session_dirs, target);
    }
}
