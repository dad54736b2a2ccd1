#include "git/repository.h"

#include "base/alloc.h"
#include "base/path.h"
#include "git/run.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_PATHSPEC_BYTES = 4096 /* beyond this, matching them costs more than listing everything */
};

/* .git is a file in a linked work tree or a submodule. A stray, empty .git folder is neither. */
static bool is_work_tree(const char *dir)
{
    AUTO_FREE char *git = path_join(dir, ".git");
    AUTO_FREE char *head = path_join(git, "HEAD");
    struct stat st;

    return stat(git, &st) == 0 && (S_ISREG(st.st_mode) || lstat(head, &st) == 0);
}

char *work_tree_around(const char *dir)
{
    AUTO_FREE char *top = xstrdup(dir);

    while (!is_work_tree(top)) {
        if (strcmp(top, "/") == 0)
            return NULL;
        AUTO_FREE char *below = top;
        top = path_parent(below);
    }
    return TAKE_PTR(top);
}

static const char *beneath(const char *path, const char *dir)
{
    const char *rest = path + strlen(dir);

    return *rest == '/' ? rest + 1 : rest;
}

static char *resolve_from(const char *dir, const char *path)
{
    AUTO_FREE char *joined = path_join(*path == '/' ? "" : dir, path);
    char *resolved = NULL;

    return path_resolve(joined, &resolved) < 0 ? NULL : resolved;
}

char *repository_ask_path(const char *dir, const char *const *args)
{
    AUTO_BUF struct buf answer = {0};

    if (git_capture(&(struct git_job){.dir = dir, .args = args}, &answer) != 0 || answer.length < 2)
        return NULL;
    answer.data[answer.length - 1] = '\0';
    return resolve_from(dir, answer.data);
}

static char *ask_config(const char *dir, const char *key)
{
    return repository_ask_path(dir, (const char *[]){"config", "--path", "--get", key, NULL});
}

void repository_survey(const char *project, struct repository *repository)
{
    repository->top = work_tree_around(project);
    repository->prefix = repository->top ? beneath(project, repository->top) : "";

    const char *dir = repository->top ? repository->top : project;
    repository->excludes = ask_config(dir, "core.excludesFile");
    if (!repository->excludes) {
        AUTO_FREE char *config = path_xdg("XDG_CONFIG_HOME", ".config");
        repository->excludes = config ? path_join(config, "git/ignore") : NULL;
    }
    if (!repository->top)
        return;

    repository->git_dir =
        repository_ask_path(dir, (const char *[]){"rev-parse", "--git-common-dir", NULL});
    AUTO_FREE char *hooks = ask_config(dir, "core.hooksPath");
    if (hooks && path_is_within(hooks, project))
        repository->hooks = xstrdup(beneath(hooks, project));
}

void repository_clear(struct repository *repository)
{
    free(repository->top);
    free(repository->git_dir);
    free(repository->excludes);
    free(repository->hooks);
}

int repository_tracked(const char *project, const struct vec *paths, struct vec *tracked)
{
    static const char *const command[] = {"--literal-pathspecs", "ls-files", "-z",
                                          "--recurse-submodules", "--"};
    AUTO_FREE const char **args = xzalloc(sizeof command + (paths->count + 1) * sizeof *args);
    AUTO_BUF struct buf names = {0};
    size_t bytes = 0;

    memcpy(args, command, sizeof command);
    for (size_t i = 0; i < paths->count; i++) {
        args[LENGTH(command) + i] = paths->items[i];
        bytes += strlen(paths->items[i]);
    }
    if (bytes > MAX_PATHSPEC_BYTES)
        args[LENGTH(command)] = NULL;

    int r = git_capture(&(struct git_job){.dir = project, .args = args}, &names);
    if (r != 0)
        return r < 0 ? r : -EIO;
    for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1)
        vec_push(tracked, xstrdup(names.data + at));
    vec_sort_strings(tracked);
    return 0;
}
