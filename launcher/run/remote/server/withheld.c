#include "run/remote/server/withheld.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "run/remote/project_facts.h"
#include "run/remote/work_trees.h"

#include <fcntl.h>

static int stat_beneath(int project_fd, const char *path, struct stat *st)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, path, O_PATH | O_NOFOLLOW, 0);

    return fd < 0 ? fd : checked(fstat(fd, st));
}

/* The part of `path` that no symlink of the project's leads elsewhere. The caller frees it. */
static char *cut_at_symlink(int project_fd, const char *path)
{
    char *cut = xstrdup(path);
    struct stat st;

    while (stat_beneath(project_fd, cut, &st) == -ELOOP)
        path_pop(cut);
    return cut;
}

static int facts_of(struct work_trees *trees, int project_fd, const json_t *item)
{
    AUTO_FREE char *asked = json_get_text(item, "path");
    struct stat st;

    if (!asked || !path_is_safe(asked))
        return PROJECT_IGNORES | PROJECT_HAS;
    int found = stat_beneath(project_fd, asked, &st);
    AUTO_FREE char *path = found == -ELOOP ? cut_at_symlink(project_fd, asked) : xstrdup(asked);
    bool is_same = found == 0 &&
                   json_get_count(item, "stamp") == project_stamp((uint64_t)st.st_size, st.st_mtim);
    int facts = is_same ? PROJECT_HAS_SAME : 0;

    if (work_trees_track(trees, path))
        return facts | PROJECT_TRACKS;
    if (!work_trees_ignore(trees, path, json_is_true(json_object_get(item, "is_dir"))))
        return facts;
    return facts | PROJECT_IGNORES | (found == -ENOENT ? 0 : PROJECT_HAS);
}

json_t *withheld_answer(const struct session *session, const json_t *request)
{
    /* It keeps the lists of tracked files, which take long to read. */
    static struct work_trees trees;
    unsigned seq = io_error_seq();
    AUTO_CLOSE int project_fd = checked(open(session->project, O_PATH | O_CLOEXEC));
    AUTO_JSON json_t *facts = allocated(json_array());

    trees.project = session->project;
    work_trees_refresh(&trees);
    JSON_EACH (item, json_object_get(request, "paths"))
        json_array_append_new(facts, json_integer(facts_of(&trees, project_fd, item)));
    int r = project_fd < 0 ? project_fd : io_error_since(seq);
    return allocated(r < 0 ? json_pack("{si}", "errno", -r) : json_pack("{sO}", "facts", facts));
}
