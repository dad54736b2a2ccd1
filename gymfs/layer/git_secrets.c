#include "layer/git_secrets.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "git/loose.h"
#include "git/repository.h"
#include "git/staging.h"
#include "layer/git_dir.h"

struct git_secrets {
    const char *project;
    struct secret_rules *rules;
    struct vec git_dirs;
};

struct git_dir {
    struct git_secrets *secrets;
    char *path;
    char *objects_owner; /* the git directory that has its objects */
    char *work_tree;     /* its path in the project; NULL until it is needed */
    struct blobs *blobs;
    struct staging *staging;
    uint64_t stamp;   /* of the staging that `index` was made from */
    struct buf index; /* empty if the real one will do */
};

struct git_secrets *git_secrets_new(const char *project, struct secret_rules *rules)
{
    struct git_secrets *secrets = xzalloc(sizeof *secrets);

    *secrets = (struct git_secrets){.project = project, .rules = rules};
    return secrets;
}

void git_secrets_free(struct git_secrets *secrets)
{
    VEC_EACH (struct git_dir *, dir, &secrets->git_dirs) {
        free(dir->path);
        free(dir->objects_owner);
        free(dir->work_tree);
        blobs_free(dir->blobs);
        staging_free(dir->staging);
        buf_clear(&dir->index);
    }
    vec_free_items(&secrets->git_dirs);
    free(secrets);
}

/* One outside the project has its paths taken as they are. */
static const char *work_tree_in_project(struct git_dir *dir)
{
    if (!dir->work_tree) {
        AUTO_FREE char *top = work_tree_of(dir->path);
        const char *inside = top ? path_beneath(top, dir->secrets->project) : NULL;
        dir->work_tree = xstrdup(inside ?: "");
    }
    return dir->work_tree;
}

static bool is_secret(void *context, const struct raw_change *added)
{
    struct git_dir *dir = context;
    AUTO_FREE char *path = path_join(work_tree_in_project(dir), added->path);
    AUTO_FREE char *file = path_join(dir->secrets->project, path);
    AUTO_BUF struct buf text = {0};

    /* The file stands in for a blob that is packed. */
    if (loose_read(dir->objects_owner, added->id, LARGEST_SEARCHED + 1, &text) < 0)
        read_path(file, LARGEST_SEARCHED, &text);
    return is_secret_file(dir->secrets->rules, path, &text);
}

static struct git_dir *git_dir_at(struct git_secrets *secrets, const struct source *source)
{
    AUTO_FREE char *inside = source_path(source);
    const char *project = secrets->project;
    AUTO_FREE char *path = *inside ? path_join(project, inside) : xstrdup(project);

    VEC_EACH (struct git_dir *, known, &secrets->git_dirs) {
        if (strcmp(known->path, path) == 0)
            return known;
    }
    bool is_linked = source->parent && strcmp(source->parent->name, "worktrees") == 0;
    struct git_dir *dir = xzalloc(sizeof *dir);
    *dir = (struct git_dir){.secrets = secrets,
                            .path = xstrdup(path),
                            .objects_owner = path_tidy(path, is_linked ? "../.." : "."),
                            .blobs = blobs_new(path, is_secret, dir),
                            .staging = staging_new(path)};
    vec_push(&secrets->git_dirs, dir);
    return dir;
}

bool git_secrets_covers(struct layer *layer, const struct source *source)
{
    struct sighting seen;

    if (!layer->is_git_dir)
        return source_is_in_git(layer, source);
    for (struct source *dir = source->parent; dir->parent; dir = dir->parent) {
        if (strcmp(dir->name, ".git") == 0)
            return true;
        if (source_look_inside(layer, dir, ".git", &seen) == 0)
            return false;
    }
    return true;
}

enum blob_kind git_secrets_object(struct git_secrets *secrets, struct layer *layer,
                                  struct source *dir, const char *name)
{
    if (!loose_is_place(dir->name, name) || strcmp(dir->parent->name, "objects") != 0 ||
        !source_is_git_dir(layer, dir->parent->parent))
        return BLOB_PLAIN;
    AUTO_FREE char *id = xasprintf("%s%s", dir->name, name);
    return blobs_kind(git_dir_at(secrets, dir->parent->parent)->blobs, id);
}

/* With an entry whose blob it cannot read, git could neither commit nor stash. */
const struct buf *git_secrets_index(struct git_secrets *secrets, struct layer *layer,
                                    const struct source *source)
{
    if (strcmp(source->name, "index") != 0 || !source_is_git_dir(layer, source->parent))
        return NULL;
    struct git_dir *dir = git_dir_at(secrets, source->parent);
    uint64_t stamp = staging_update(dir->staging);
    AUTO_VEC struct vec hidden = {0};

    if (stamp != dir->stamp) {
        VEC_EACH (struct raw_change *, change, &dir->staging->diff.changes) {
            if (change->is_added && is_secret(dir, change) &&
                !staging_is_committed(dir->staging, change))
                vec_push(&hidden, change);
        }
        buf_clear(&dir->index);
        if (hidden.count > 0 && staging_index_without(dir->staging, &hidden, &dir->index) < 0)
            buf_clear(&dir->index);
        dir->stamp = stamp;
    }
    return dir->index.length > 0 ? &dir->index : NULL;
}

bool git_secrets_quotes_urls(struct layer *layer, const struct source *source)
{
    for (const struct source *dir = source->parent; dir->parent; dir = dir->parent) {
        if (strcmp(dir->name, "logs") == 0 && source_is_git_dir(layer, dir->parent))
            return true;
    }
    return (starts_with(source->name, "config") || strcmp(source->name, "FETCH_HEAD") == 0) &&
           source_is_git_dir(layer, source->parent);
}

bool git_secrets_is_data(const struct source *source)
{
    static const char *const names[] = {"objects",  "refs",  "packed-refs", "reftable",
                                        "rr-cache", "index", "rebase-apply"};

    for (; source->parent && strcmp(source->name, ".git") != 0; source = source->parent) {
        if (IS_ONE_OF(source->name, names))
            return true;
    }
    return false;
}
