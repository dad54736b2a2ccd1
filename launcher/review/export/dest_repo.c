#include "review/export/dest_repo.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"

#include <fcntl.h>
#include <limits.h>

static int find_top(const char *project, struct target *target)
{
    if (*target->place) {
        target->git.dir = path_join(project, target->place);
        return 0;
    }
    target->git.dir = work_tree_around(project);
    if (!target->git.dir)
        return fail(-ENOENT,
                    "%s is in no git repository, so there is no place for a branch; run `git init` "
                    "there first. `gym merge` needs no repository",
                    project);
    target->lead = path_beneath(project, target->git.dir);
    return 0;
}

static int ask_dir(const struct target *target, const char *question, char **dir)
{
    AUTO_BUF struct buf line = {0};
    int r = git_do(&target->git, (struct git_call){WORDS("rev-parse", question), .output = &line});

    if (r < 0)
        return r;
    AUTO_FREE char *spelled = xstrndup(line.data, line.length - 1);
    AUTO_FREE char *path = path_from(target->git.dir, spelled);
    r = path_resolve(path, dir);
    return r < 0 ? fail_errno(r, "cannot find %s", path) : 0;
}

static int read_config(struct target *target)
{
    AUTO_BUF struct buf text = {0};
    int r =
        git_do(&target->git, (struct git_call){WORDS("config", "--list", "-z"), .output = &text});

    split_output(&text, '\0', &target->config);
    const char *storage = target_config(target, "extensions.refstorage");
    if (storage && strcmp(storage, "files") != 0)
        return fail(-EOPNOTSUPP,
                    "%s keeps its refs as %s, which gym cannot read in a session; `git refs "
                    "migrate --ref-format=files` changes that for new sessions",
                    target->git.dir, storage);
    target->format = xstrdup(target_config(target, "extensions.objectformat") ?: "sha1");
    return r;
}

static int read_refs(struct target *target)
{
    AUTO_BUF struct buf text = {0};
    AUTO_REFS struct vec all = {0};
    int r = git_do(&target->git,
                   (struct git_call){WORDS("for-each-ref", "--format=%(objectname) %(refname)"),
                                     .output = &text});

    refs_parse(&text, &all);
    VEC_EACH (const struct ref *, ref, &all) {
        if (starts_with(ref->name, GYM_COPIES))
            refs_add(&target->copies, ref->name + strlen(GYM_COPIES), ref->id);
        else if (!starts_with(ref->name, GYM_ORIGINALS))
            refs_add(&target->refs, ref->name, ref->id);
    }
    refs_sort(&target->copies);
    refs_sort(&target->refs);
    target->head = git_line(&target->git, WORDS("rev-parse", "--verify", "-q", "HEAD^{commit}"));
    return r;
}

int target_open(const char *project, const char *place, struct target *target)
{
    *target = (struct target){.place = xstrdup(place), .lead = ""};
    int r = find_top(project, target);

    if (r == 0)
        r = ask_dir(target, "--git-dir", &target->git_dir);
    if (r == 0)
        r = ask_dir(target, "--git-common-dir", &target->common_dir);
    if (r == 0)
        r = read_config(target);
    return r < 0 ? r : read_refs(target);
}

void target_clear(struct target *target)
{
    free(target->git.dir);
    free(target->place);
    free(target->git_dir);
    free(target->common_dir);
    free(target->format);
    free(target->head);
    refs_clear(&target->refs);
    refs_clear(&target->copies);
    vec_free_items(&target->config);
}

const char *target_config(const struct target *target, const char *key)
{
    const char *value = NULL;

    VEC_EACH (const char *, entry, &target->config) {
        const char *rest = starts_with(entry, key) ? entry + strlen(key) : NULL;
        if (rest && (*rest == '\n' || !*rest))
            value = *rest ? rest + 1 : "true";
    }
    return value;
}

bool target_config_is_on(const struct target *target, const char *key, bool by_default)
{
    static const char *const off[] = {"false", "no", "off", "0", ""};
    const char *value = target_config(target, key);

    for (size_t i = 0; value && i < LENGTH(off); i++) {
        if (strcasecmp(value, off[i]) == 0)
            return false;
    }
    return value || by_default;
}

static char *move_path(const char *path, const char *from, const char *to)
{
    const char *rest = path_beneath(path, from);

    return rest && *rest ? path_join(to, rest) : NULL;
}

char *target_name_of(const struct target *target, const char *path)
{
    return move_path(path, target->place, target->lead);
}

char *target_path_of(const struct target *target, const char *name)
{
    return move_path(name, target->lead, target->place);
}

void target_exclude_refs(const struct target *target, const char *except, struct buf *revisions)
{
    VEC_EACH (const struct ref *, ref, &target->refs) {
        if (!except || !starts_with(ref->name, except))
            add_revision(revisions, "^", ref->id);
    }
}

static bool file_holds(const char *dir, const char *name, const char *line)
{
    AUTO_CLOSE int dir_fd = open(dir, O_PATH | O_CLOEXEC);
    AUTO_FREE char *expected = xasprintf("%s\n", line);
    AUTO_BUF struct buf text = {0};

    return read_file(dir_fd, name, PATH_MAX, &text) == 0 && strcmp(text.data, expected) == 0;
}

/* HEAD is detached during a rebase, which ends by setting the branch. */
static char *find_rebase(const struct target *target, const char *ref)
{
    AUTO_FREE char *linked = path_join(target->common_dir, "worktrees");
    AUTO_CLOSE int linked_fd = open(linked, O_PATH | O_CLOEXEC);
    AUTO_STRINGS struct vec names = {0};

    list_dir(linked_fd, "", &names);
    vec_push(&names, xstrdup(""));
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *dir = *name ? path_join(linked, name) : xstrdup(target->common_dir);
        if (file_holds(dir, "rebase-merge/head-name", ref) ||
            file_holds(dir, "rebase-apply/head-name", ref))
            return TAKE_PTR(dir);
    }
    return NULL;
}

char *target_find_checkout(const struct target *target, const char *ref)
{
    AUTO_FREE char *wanted = xasprintf("branch %s", ref);
    AUTO_BUF struct buf text = {0};
    AUTO_STRINGS struct vec lines = {0};
    const char *work_tree = target->git.dir;

    git_affirms(&target->git,
                (struct git_call){WORDS("worktree", "list", "--porcelain"), .output = &text});
    split_output(&text, '\n', &lines);
    VEC_EACH (const char *, line, &lines) {
        if (starts_with(line, "worktree "))
            work_tree = line + strlen("worktree ");
        if (strcmp(line, wanted) == 0)
            return xstrdup(work_tree);
    }
    return find_rebase(target, ref);
}
