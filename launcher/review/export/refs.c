#include "review/export/refs.h"

#include "git/objects.h"
#include "git/reftable.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/content.h"
#include "review/export/git_plumbing.h"

#define STASH "refs/stash"

void refs_add(struct ref_vec *refs, const char *name, const char *id)
{
    vec_push(refs, NEW(struct ref, xstrdup(name), xstrdup(id)));
}

void refs_parse(const struct buf *text, struct ref_vec *refs)
{
    AUTO_OWNED struct strvec lines = {0};

    split_output(text, '\n', &lines);
    VEC_EACH (char *, line, &lines) {
        const char *id = strsep(&line, " ");
        if (line && is_object_id(id))
            refs_add(refs, line, id);
    }
}

const char *refs_find(const struct ref_vec *refs, const char *name)
{
    const struct ref *ref = vec_find_by(refs, name, name);

    return ref ? ref->id : NULL;
}

void refs_clear(struct ref_vec *refs)
{
    VEC_EACH (struct ref *, ref, refs) {
        free(ref->name);
        free(ref->id);
    }
    vec_free_items(refs);
}

static char *read_first_line(const struct git_files *files, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);

    return side_first_line(files->changeset, path);
}

static void read_loose(const struct git_files *files, struct ref_vec *refs)
{
    AUTO_OWNED struct strvec names = {0};

    vec_push(&names, xstrdup("refs/heads"));
    vec_push(&names, xstrdup("refs/tags"));
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(files->common_dir, name);
        AUTO_FREE char *id = side_first_line(files->changeset, path);
        AUTO_OWNED struct strvec children = {0};
        if (is_object_id(id) && !ends_with(name, ".lock"))
            refs_add(refs, name, id);
        changeset_list(files->changeset, path, &children);
        VEC_EACH (const char *, child, &children)
            vec_push(&names, path_join(name, child));
    }
}

static bool is_branch_or_tag(const char *name)
{
    return starts_with(name, HEADS) || starts_with(name, TAGS);
}

static bool uses_reftable(const struct git_files *files)
{
    return reftable_is_used(side_read_view, files->changeset, files->common_dir);
}

/* Loose refs are read first, so that none is missed if git packs them meanwhile. */
static void read_ref_files(const struct git_files *files, struct ref_vec *refs)
{
    AUTO_REFS struct ref_vec packed = {0};
    AUTO_BUF struct buf text = {0};

    read_loose(files, refs);
    vec_sort_by(refs, name);
    const size_t loose_count = refs->count;
    AUTO_FREE char *path = path_join(files->common_dir, "packed-refs");
    side_read(files->changeset, SIDE_VIEW, path, &text);
    refs_parse(&text, &packed);
    VEC_EACH (const struct ref *, ref, &packed) {
        const struct ref_vec loose = {.items = refs->items, .count = loose_count};
        if (is_branch_or_tag(ref->name) && !refs_find(&loose, ref->name))
            refs_add(refs, ref->name, ref->id);
    }
    vec_sort_by(refs, name);
}

int refs_of_session(const struct git_files *files, struct ref_vec *refs)
{
    AUTO_REFTABLE struct reftable table = {0};

    if (!uses_reftable(files)) {
        read_ref_files(files, refs);
        return 0;
    }
    int r =
        reftable_read(side_read_view, files->changeset, files->common_dir, REFTABLE_REFS, &table);
    VEC_EACH (const struct reftable_record *, ref, &table.refs) {
        if (ref->id && is_branch_or_tag(ref->name))
            refs_add(refs, ref->name, ref->id);
    }
    return r;
}

/* Appends the stash's log, and returns the newest stash, for the caller to free; or NULL. */
static char *read_stash(const struct git_files *files, struct buf *log)
{
    AUTO_FREE char *path = path_join(files->common_dir, "logs/" STASH);
    AUTO_REFTABLE struct reftable table = {0};

    if (!uses_reftable(files)) {
        side_read(files->changeset, SIDE_VIEW, path, log);
        return read_first_line(files, files->common_dir, STASH);
    }
    reftable_read(side_read_view, files->changeset, files->common_dir, REFTABLE_REFS_AND_LOGS,
                  &table);
    reftable_format_log(&table, STASH, log);
    const struct reftable_record *newest = vec_find_by(&table.refs, name, STASH);
    return newest && newest->id ? xstrdup(newest->id) : NULL;
}

/* Each stash is a line "OLD ID ..." of the log. Without a log there is only the newest. */
void refs_stashes(const struct git_files *files, struct strvec *ids)
{
    AUTO_BUF struct buf log = {0};
    AUTO_FREE char *newest = read_stash(files, &log);

    if (is_object_id(newest))
        vec_push(ids, xstrdup(newest));
    for (char *rest = log.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *id = strsep(&line, " ");
        if (is_object_id(id) && !same_id(id, newest))
            vec_push(ids, xstrdup(id));
    }
}

int refs_read_head(const struct git_files *files, struct head *head)
{
    return head_read(side_read_view, files->changeset, files->own_dir, files->common_dir, head);
}
