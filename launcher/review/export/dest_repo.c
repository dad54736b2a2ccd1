#include "review/export/dest_repo.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"

static int ask_dir(const struct dest_repo *dest, const char *question, char **dir)
{
    AUTO_BUF struct buf line = {0};
    int r = git_do(&dest->git, WORDS("rev-parse", question), NULL, &line);

    if (r < 0)
        return r;
    line.data[line.length - 1] = '\0';
    AUTO_FREE char *path = path_from(dest->git.dir, line.data);
    r = path_resolve(path, dir);
    return r < 0 ? fail_errno(r, "cannot find %s", path) : 0;
}

static int read_refs(struct dest_repo *dest)
{
    AUTO_BUF struct buf text = {0};
    AUTO_REFS struct ref_vec all = {0};
    int r =
        git_do(&dest->git, WORDS("for-each-ref", "--format=%(objectname) %(refname)"), NULL, &text);

    refs_parse(&text, &all);
    VEC_EACH (const struct ref *, ref, &all) {
        if (starts_with(ref->name, GYM_COPIES))
            refs_add(&dest->copies, ref->name + strlen(GYM_COPIES), ref->id);
        else if (!starts_with(ref->name, GYM_ORIGINALS))
            refs_add(&dest->refs, ref->name, ref->id);
    }
    vec_sort_by(&dest->copies, name);
    vec_sort_by(&dest->refs, name);
    dest->head = git_line(&dest->git, WORDS("rev-parse", "--verify", "-q", "HEAD^{commit}"));
    return r;
}

int dest_repo_open(const char *project, const char *repo_path, struct dest_repo *dest)
{
    *dest = (struct dest_repo){.repo_path = xstrdup(repo_path)};
    dest->git.dir = *repo_path ? path_join(project, repo_path) : work_tree_around(project);
    if (!dest->git.dir)
        return fail(-ENOENT,
                    "%s is in no git repository, so there is no place for a branch; run `git init` "
                    "there first. `gym merge` needs no repository",
                    project);
    dest->prefix = *repo_path ? "" : path_beneath(project, dest->git.dir);

    int r = ask_dir(dest, "--git-dir", &dest->git_dir);
    if (r < 0)
        return r;
    r = ask_dir(dest, "--git-common-dir", &dest->common_dir);
    if (r < 0)
        return r;
    r = git_do(&dest->git, WORDS("config", "--list", "-z"), NULL, &dest->config);
    if (r < 0)
        return r;
    return read_refs(dest);
}

void dest_repo_clear(struct dest_repo *dest)
{
    free(dest->git.dir);
    free(dest->repo_path);
    free(dest->git_dir);
    free(dest->common_dir);
    free(dest->head);
    refs_clear(&dest->refs);
    refs_clear(&dest->copies);
    buf_clear(&dest->config);
}

const char *dest_repo_config(const struct dest_repo *dest, const char *key)
{
    const char *value = NULL;
    size_t at = 0;

    for (const char *entry; (entry = buf_next_field(&dest->config, &at));) {
        const char *rest = starts_with(entry, key) ? entry + strlen(key) : NULL;
        if (rest && (*rest == '\n' || !*rest))
            value = *rest ? rest + 1 : "true";
    }
    return value;
}

bool dest_repo_config_is_on(const struct dest_repo *dest, const char *key, bool by_default)
{
    static const char *const off[] = {"false", "no", "off", "0", ""};
    const char *value = dest_repo_config(dest, key);

    for (size_t i = 0; value && i < LENGTH(off); i++) {
        if (strcasecmp(value, off[i]) == 0)
            return false;
    }
    return value || by_default;
}

static char *rebase_if_beneath(const char *path, const char *from, const char *to)
{
    const char *rest = path_beneath(path, from);

    return rest && *rest ? path_join(to, rest) : NULL;
}

char *dest_repo_name_of(const struct dest_repo *dest, const char *path)
{
    return rebase_if_beneath(path, dest->repo_path, dest->prefix);
}

char *dest_repo_path_of(const struct dest_repo *dest, const char *name)
{
    return rebase_if_beneath(name, dest->prefix, dest->repo_path);
}

void dest_repo_exclude_refs(const struct dest_repo *dest, const char *except, struct buf *revisions)
{
    VEC_EACH (const struct ref *, ref, &dest->refs) {
        if (!except || !starts_with(ref->name, except))
            add_git_line(revisions, "^", ref->id);
    }
}

char *dest_repo_find_checkout(const struct dest_repo *dest, const char *ref)
{
    AUTO_FREE char *wanted = xasprintf("branch %s", ref);
    AUTO_BUF struct buf text = {0};
    const char *work_tree = dest->git.dir;

    git_test(&dest->git, WORDS("worktree", "list", "--porcelain"), NULL, &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        if (starts_with(line, "worktree "))
            work_tree = line + strlen("worktree ");
        if (strcmp(line, wanted) == 0)
            return xstrdup(work_tree);
    }

    /* HEAD is detached during a rebase, which ends by setting the branch. */
    AUTO_FREE char *linked = path_join(dest->common_dir, "worktrees");
    AUTO_OWNED struct strvec names = {0};
    list_path(linked, &names);
    vec_push(&names, xstrdup(""));
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *dir = *name ? path_join(linked, name) : xstrdup(dest->common_dir);
        AUTO_FREE char *merging = gitfile_read(dir, "rebase-merge/head-name", "");
        AUTO_FREE char *applying = gitfile_read(dir, "rebase-apply/head-name", "");
        if (strcmp(merging ?: applying ?: "", ref) == 0)
            return TAKE_PTR(dir);
    }
    return NULL;
}
