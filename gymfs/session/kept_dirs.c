#include "session/kept_dirs.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/path.h"
#include "lib/str.h"

int kept_list(const struct session *session, struct strvec *dirs)
{
    AUTO_OWNED struct strvec names = {0};
    int r = list_dir(session->dir_fd, KEPT_DIR, &names);

    strvec_sort(&names);
    VEC_EACH (const char *, name, &names) {
        if (!ends_with(name, KEPT_POINTS) && strcmp(name, KEPT_OVERLAYS) != 0)
            vec_push(dirs, xasprintf("%s/" KEPT_DIR "/%s", session->dir, name));
    }
    return r == -ENOENT ? 0 : r;
}

bool is_in_dot_dir(const char *path, const char *home)
{
    const char *rest = path_beneath(path, home);

    return rest && *rest == '.';
}
