#include "branch/entries.h"

#include "base/alloc.h"
#include "base/path.h"
#include "branch/dirt.h"
#include "review/side.h"

#include <string.h>

static int compare_to_entry(const void *path, const void *item)
{
    return strcmp(path, (*(struct tree_path *const *)item)->path);
}

static struct tree_path *entries_get(const struct vec *entries, const char *path)
{
    return vec_search(entries, path, compare_to_entry);
}

char *entry_quoted_name(const struct tree_path *entry)
{
    struct buf name = {0};

    buf_add_char(&name, '"');
    for (const char *c = entry->name; *c; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n')
            buf_add_char(&name, '\\');
        buf_add(&name, *c == '\n' ? "n" : c, 1);
    }
    buf_add_char(&name, '"');
    return buf_take(&name);
}

void entries_clear(struct vec *entries)
{
    VEC_EACH (struct tree_path *, entry, entries) {
        free(entry->path);
        free(entry->name);
        free(entry->old.id);
        free(entry->known.id);
    }
    vec_free_items(entries);
}

static void add_changed(const struct vec *changes, struct vec *paths)
{
    VEC_EACH (const struct change *, change, changes)
        vec_push(paths, xstrdup(change->path));
}

/* Appends pairs of items: ":MODE MODE ID ID STATUS", the project's side first, and a name. */
static int compare_heads(const struct branch_job *job, struct vec *records)
{
    const struct git *bench = &job->workshop.bench;
    const char *ours = job->target.head;
    const char *theirs = job->head.id;
    AUTO_BUF struct buf text = {0};

    if (same_id(ours, theirs) || (!ours && !theirs))
        return 0;
    AUTO_FREE char *empty = git_id(bench, WORDS("hash-object", "-t", "tree", "--stdin"));
    int r = git_do(bench, (struct git_call){
                              WORDS("diff-tree", "-r", "-z", ours ?: empty, theirs ?: empty, "--"),
                              .output = &text});
    split_output(&text, '\0', records);
    return r;
}

static void add_differing(const struct target *target, const struct vec *records, struct vec *paths)
{
    for (size_t i = 1; i < records->count; i += 2) {
        char *path = target_path_of(target, records->items[i]);
        if (path)
            vec_push(paths, path);
    }
}

static void add_dirs_above(const char *path, const char *last, struct vec *paths)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        size_t length = (size_t)(slash - path);
        if (strncmp(path, last, length + 1) != 0)
            vec_push(paths, xstrndup(path, length));
    }
}

static void make_entries(const struct target *target, const struct vec *wanted, struct vec *entries)
{
    AUTO_STRINGS struct vec paths = {0};

    VEC_EACH (const char *, path, wanted) {
        vec_push(&paths, xstrdup(path));
        add_dirs_above(path, path_at > 0 ? wanted->items[path_at - 1] : "", &paths);
    }
    vec_sort_unique(&paths);
    VEC_EACH (const char *, path, &paths) {
        char *name =
            path_is_plain(path) && !after_store(path) ? target_name_of(target, path) : NULL;
        if (!name)
            continue;
        struct tree_path *entry = xzalloc(sizeof *entry);
        *entry =
            (struct tree_path){xstrdup(path), name, .only_leads = !vec_has_string(wanted, path)};
        vec_push(entries, entry);
    }
}

/* "MODE TYPE ID\tNAME", or "missing NAME" */
static void read_answer(char *line, struct object *object)
{
    object->mode = (mode_t)strtoul(strsep(&line, " "), NULL, 8);
    strsep(&line, " ");
    if (object->mode && line)
        object->id = xstrndup(line, strcspn(line, "\t"));
}

/* fast-import is the one command that looks up many paths without listing the whole tree. */
static int look_up_old(const struct branch_job *job, const struct vec *entries)
{
    AUTO_BUF struct buf questions = {0};
    AUTO_BUF struct buf answers = {0};

    VEC_EACH (const struct tree_path *, entry, entries) {
        AUTO_FREE char *name = entry_quoted_name(entry);
        AUTO_FREE char *question = xasprintf("ls %s %s\n", job->head.id, name);
        buf_add_string(&questions, question);
    }
    int r = git_do(&job->workshop.bench, (struct git_call){WORDS("fast-import", "--quiet"),
                                                           &questions, .output = &answers});
    char *rest = answers.data;
    for (size_t i = 0; r == 0 && rest && i < entries->count; i++)
        read_answer(strsep(&rest, "\n"), &((struct tree_path *)entries->items[i])->old);
    return r;
}

/* A file that nobody has edited is what the project's HEAD has, filtered or sparse as it may be. */
static void note_committed(const struct branch_job *job, char *record, struct tree_path *entry)
{
    const struct review *review = job->review;
    mode_t mode = (mode_t)strtoul(strsep(&record, " ") + 1, NULL, 8);

    if (!mode || mode == MODE_SUBMODULE ||
        (snapshot_find(review->snapshot, entry->path) &&
         !change_find(&review->agreed, entry->path)))
        return;
    strsep(&record, " ");
    entry->known = (struct object){mode, xstrdup(strsep(&record, " ") ?: "")};
}

static void note_all_committed(const struct branch_job *job, const struct vec *records,
                               const struct vec *edited, const struct vec *entries)
{
    for (size_t i = 1; i < records->count; i += 2) {
        AUTO_FREE char *path = target_path_of(&job->target, records->items[i]);
        struct tree_path *entry =
            path && !vec_has_string(edited, path) ? entries_get(entries, path) : NULL;
        if (entry && !entry->known.mode)
            note_committed(job, records->items[i - 1], entry);
    }
}

static void note_submodules(const struct vec *inner_tips, const struct vec *entries)
{
    VEC_EACH (const struct ref *, tip, inner_tips) {
        struct tree_path *entry = entries_get(entries, tip->name);
        if (entry && entry->old.mode == MODE_SUBMODULE && !entry->known.mode)
            entry->known = (struct object){MODE_SUBMODULE, xstrdup(tip->id)};
    }
}

int entries_find(const struct branch_job *job, const struct vec *inner_tips, struct vec *entries)
{
    AUTO_STRINGS struct vec edited = {0};
    AUTO_STRINGS struct vec records = {0};
    AUTO_STRINGS struct vec wanted = {0};

    add_changed(&job->review->changes, &edited);
    add_changed(&job->review->stale, &edited);
    int r = dirt_complete(job->request->dirt, &job->target, &edited);
    if (r == 0)
        r = compare_heads(job, &records);
    if (r < 0)
        return r;
    vec_sort_unique(&edited);
    vec_push_copies(&wanted, &edited);
    VEC_EACH (const struct ref *, tip, inner_tips)
        vec_push(&wanted, xstrdup(tip->name));
    add_differing(&job->target, &records, &wanted);
    vec_sort_unique(&wanted);

    make_entries(&job->target, &wanted, entries);
    r = job->head.id ? look_up_old(job, entries) : 0;
    note_all_committed(job, &records, &edited, entries);
    note_submodules(inner_tips, entries);
    return r;
}
