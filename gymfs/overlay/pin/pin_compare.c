/* Where the lower sides of two overlays differ, because they are not pinned alike. */
#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/pin/pin_internal.h"

#include <string.h>

/* Of mode 0 if there is no such name. */
static struct stat_data stat_name(struct overlay *overlay, struct lower *dir, const char *name)
{
    struct lower_status status;

    if (lower_stat_unfiltered(overlay, dir, name, &status) < 0)
        return (struct stat_data){0};
    return S_ISDIR(status.st.st_mode) ? (struct stat_data){.mode = status.st.st_mode}
                                      : stat_data_of(&status.st);
}

void pin_list_differences(struct overlay *a, struct overlay *b, struct strvec *paths)
{
    AUTO_OWNED struct strvec dirs = {0};

    if (a->pin || b->pin)
        vec_push(&dirs, xstrdup(""));
    VEC_EACH (const char *, dir, &dirs) {
        struct lower *in_a = lower_find_path(a, dir);
        struct lower *in_b = lower_find_path(b, dir);
        AUTO_OWNED struct strvec names = {0};
        lower_list(a, in_a, &names);
        lower_list(b, in_b, &names);
        strvec_sort_unique(&names);
        VEC_EACH (const char *, name, &names) {
            struct stat_data left = stat_name(a, in_a, name);
            struct stat_data right = stat_name(b, in_b, name);
            bool is_dir = S_ISDIR(left.mode) || S_ISDIR(right.mode);
            if (strcmp(name, ".git") == 0 || (pin_follows_project(a, in_a, name, is_dir) &&
                                              pin_follows_project(b, in_b, name, is_dir)))
                continue;
            if (!same_stat_data(&left, &right))
                vec_push(paths, path_join(dir, name));
            if (!is_dir)
                continue;
            lower_get(in_a, name);
            lower_get(in_b, name);
            vec_push(&dirs, path_join(dir, name));
        }
    }
}
