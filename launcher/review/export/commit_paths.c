#include "review/export/commit_paths.h"

#include "lib/alloc.h"
#include "review/changes/sensitive/sensitive.h"
#include "review/changes/sensitive/symlink_scan.h"
#include "review/export/ref_updates.h"

#include <string.h>

/* What one commit leaves at a path. */
struct touch {
    char *path;
    mode_t mode;       /* git's */
    struct buf target; /* of a symlink */
};

void commit_paths_clear(struct touch_vec *touched)
{
    VEC_EACH (struct touch *, touch, touched) {
        free(touch->path);
        buf_clear(&touch->target);
    }
    vec_free_items(touched);
}

/* A colon for each parent, the parents' modes and the commit's, and then their ids likewise. */
static mode_t read_facts(char *facts, const char **id)
{
    size_t sides = strspn(facts, ":") + 1;
    const char *mode = "";

    for (size_t i = 0; i < sides; i++)
        mode = strsep(&facts, " ") ?: "";
    for (size_t i = 0; i < sides; i++)
        *id = strsep(&facts, " ") ?: "";
    return (mode_t)strtoul(mode, NULL, 8);
}

static int read_targets(const struct dest_repo *dest, const struct touch_vec *links,
                        const struct strvec *ids)
{
    AUTO_FREE struct buf *blobs = xzalloc((links->count + 1) * sizeof *blobs);
    int r = git_read_blobs(&dest->git, ids, blobs);

    VEC_EACH (struct touch *, link, links)
        link->target = blobs[link_at];
    return r;
}

/* `records` are pairs of items: the facts, and a name. */
static int add_touches(const struct dest_repo *dest, const struct strvec *records,
                       struct touch_vec *touched)
{
    AUTO_VEC struct touch_vec links = {0};
    AUTO_OWNED struct strvec ids = {0};

    for (size_t i = 1; i < records->count; i += 2) {
        const char *id = "";
        char *path = dest_repo_path_of(dest, records->items[i]);
        if (!path)
            continue;
        struct touch *touch = xzalloc(sizeof *touch);
        *touch = (struct touch){path, .mode = read_facts(records->items[i - 1], &id)};
        vec_push(touched, touch);
        if (S_ISLNK(touch->mode)) {
            vec_push(&links, touch);
            vec_push(&ids, xstrdup(id));
        }
    }
    return read_targets(dest, &links, &ids);
}

/* Every commit counts, not only the last: a checkout or a bisection may stop at any. */
static int list_touched(const struct dest_repo *dest, struct buf *revisions,
                        struct touch_vec *touched)
{
    AUTO_BUF struct buf commits = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_OWNED struct strvec records = {0};

    dest_repo_exclude_refs(dest, GYM_HEADS, revisions);
    int r = git_do(&dest->git,
                   (struct git_call){WORDS("rev-list", "--stdin"), revisions, .output = &commits});
    if (r == 0)
        r = git_do(&dest->git, (struct git_call){WORDS("diff-tree", "--stdin", "-r", "-c", "--root",
                                                       "-z", "--no-commit-id", "--raw"),
                                                 &commits, .output = &text});
    split_output(&text, '\0', &records);
    return r < 0 ? r : add_touches(dest, &records, touched);
}

int commit_paths_add(const struct repo_export *export, struct touch_vec *touched)
{
    AUTO_BUF struct buf revisions = {0};

    VEC_EACH (const struct ref_update *, update, &export->ref_updates)
        add_revision(&revisions, "", update->state == REF_UPDATE_REFUSED ? NULL : update->new);
    return revisions.length > 0 ? list_touched(&export->dest, &revisions, touched) : 0;
}

/* A path need not be one of the changes: it may be merged already, or on another branch. */
static bool is_sensitive(struct sensitive *sensitive, const struct touch *touch)
{
    const struct change change = {
        .touched = &(struct touched_path){0},
        .path = touch->path,
        .mode = touch->target.length > 0 ? S_IFLNK : S_IFREG,
        .target = touch->target.data,
        .group = GROUP_SOURCE,
    };

    return sensitive_match(sensitive, &change);
}

void commit_paths_list_sensitive(const struct review *review, const struct touch_vec *touched,
                                 struct strvec *paths)
{
    const struct session *session = review->session;
    AUTO_REPOSITORY struct repository repository = {0};
    AUTO_OWNED struct strvec links = {0};
    AUTO_SENSITIVE struct sensitive sensitive;

    /* Bad settings are logged, and are no reason to name nothing. */
    sensitive_init(&sensitive, review);
    repository_discover(session->project, &repository);
    if (repository.top)
        symlinks_list_tracked(repository.top, session->project, &links);
    sensitive_targets_find(&sensitive, &repository, &links);
    VEC_EACH (const struct touch *, touch, touched) {
        if (is_sensitive(&sensitive, touch))
            vec_push(paths, xstrdup(touch->path));
    }
    strvec_sort_unique(paths);
}
