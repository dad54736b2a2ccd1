#include "review/committed.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/scratch.h"
#include "git/repository.h"
#include "git/run.h"
#include "review/history.h"

#include <fcntl.h>
#include <string.h>

#define OWN_GIT_DIR "--git-dir", ".git"

enum {
    NAMES_AT_ONCE = 500, /* git tries each of them on each entry that it meets */
    BYTES_AT_ONCE = 100 << 10,
};

static int ask(const char *dir, const char *const *args, const struct buf *input,
               struct buf *answer)
{
    int r = git_capture(&(struct git_job){.dir = dir, .args = args, .input = input}, answer);

    return r > 0 ? -EIO : r;
}

static void add_terminated(struct buf *out, const struct vec *items, char terminator)
{
    VEC_EACH (const char *, item, items) {
        buf_add_string(out, item);
        buf_add_char(out, terminator);
    }
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp((*(struct tree_entry *const *)a)->name, (*(struct tree_entry *const *)b)->name);
}

/* "MODE TYPE ID SIZE\tNAME" */
static void add_entry(struct tree *tree, char *record)
{
    char *facts = strsep(&record, "\t");
    const char *mode = strsep(&facts, " ");

    strsep(&facts, " ");
    const char *id = strsep(&facts, " ");
    if (!record || !facts)
        return;
    struct tree_entry *entry = xzalloc(sizeof *entry);
    *entry =
        (struct tree_entry){record, id, (mode_t)strtoul(mode, NULL, 8), strtoull(facts, NULL, 10)};
    vec_push(&tree->entries, entry);
}

/* Asks for some of the names from `*next` on, and moves that past them. */
static int list_some(const char *top, const char *commit, const struct vec *names, size_t *next,
                     struct buf *text)
{
    const char *command[] = {
        OWN_GIT_DIR, "--literal-pathspecs", "ls-tree", "-ltz", "--full-tree", commit, "--"};
    const char *args[LENGTH(command) + NAMES_AT_ONCE + 1] = {0};
    size_t bytes = 0;

    memcpy(args, command, sizeof command);
    for (size_t i = 0; i < NAMES_AT_ONCE && bytes < BYTES_AT_ONCE && *next < names->count; i++) {
        args[LENGTH(command) + i] = names->items[*next];
        bytes += strlen(names->items[(*next)++]);
    }
    return ask(top, args, NULL, text);
}

static int list_tree(const char *top, const char *commit, const struct vec *names,
                     struct tree *tree)
{
    for (size_t next = 0; next < names->count;) {
        int r = list_some(top, commit, names, &next, &tree->text);
        if (r < 0)
            return r;
    }
    for (size_t at = 0; at < tree->text.length;) {
        char *record = tree->text.data + at;
        at += strlen(record) + 1;
        add_entry(tree, record);
    }
    vec_sort(&tree->entries, compare_entries);
    return 0;
}

static bool has_no_commit(const char *top)
{
    const char *args[] = {OWN_GIT_DIR, "rev-parse", "--quiet", "--verify", "HEAD", NULL};
    AUTO_BUF struct buf id = {0};

    return git_capture(&(struct git_job){.dir = top, .args = args}, &id) == 1;
}

int tree_of_head(const char *top, const struct vec *names, struct tree *tree)
{
    int r = list_tree(top, "HEAD", names, tree);

    return r < 0 && has_no_commit(top) ? 0 : r;
}

/*
 * The reflog knows whole seconds only, but a new commit's file knows better. A switch to an older
 * commit within the session's first second counts as before it, which risks only committed work.
 */
static bool was_made_during(const struct session *session, const char *objects, const char *id)
{
    AUTO_FREE char *path = xasprintf("%s/%.2s/%s", objects, id, id + 2);
    struct stat st;

    return checked(stat(path, &st)) == 0 && history_is_during(session, st.st_mtim);
}

void tree_at_start(const char *top, const struct session *session, const struct vec *names,
                   struct tree *tree)
{
    const char *args[] = {
        OWN_GIT_DIR,       "log", "--walk-reflogs", "--no-show-signature", "--date=unix",
        "--format=%H %gd", NULL};
    AUTO_FREE char *objects =
        repository_ask_path(top, WORDS(OWN_GIT_DIR, "rev-parse", "--git-path", "objects"));
    AUTO_BUF struct buf log = {0};

    if (!objects || ask(top, args, NULL, &log) < 0)
        return;
    /* "ID HEAD@{SECONDS}", the newest first */
    for (char *rest = log.data, *line; (line = strsep(&rest, "\n"));) {
        const char *id = strsep(&line, " ");
        const char *brace = line ? strchr(line, '{') : NULL;
        if (brace && strtoll(brace + 1, NULL, 10) <= session->created.tv_sec &&
            !was_made_during(session, objects, id)) {
            list_tree(top, id, names, tree);
            return;
        }
    }
}

const struct tree_entry *tree_find(const struct tree *tree, const char *name)
{
    const struct tree_entry *key = &(struct tree_entry){.name = name};

    return vec_search(&tree->entries, &key, compare_entries);
}

void tree_clear(struct tree *tree)
{
    vec_free_items(&tree->entries);
    buf_clear(&tree->text);
}

/* 1 if `from` is text with CRLF endings, and `to` is now the same with LF; else 0. */
static int copy_with_lf(const struct scratch *scratch, const char *from, const char *to)
{
    AUTO_BUF struct buf text = {0};

    if (read_file(scratch->fd, from, MAX_TEXT_SIZE, &text) < 0 ||
        !memmem(text.data, text.length, "\r\n", 2))
        return 0;
    buf_crlf_to_lf(&text);
    int r = replace_file(scratch->fd, to, text.data, text.length, false);
    return r < 0 ? r : 1;
}

static int export_version(const struct scratch *scratch, struct snapshot *snapshot,
                          const struct change *change, enum version version, struct vec *names)
{
    AUTO_FREE char *raw = xasprintf("%zu", names->count);
    AUTO_FREE char *with_lf = xasprintf("%zu", names->count + 1);
    int r = content_store(scratch, raw, snapshot, change, version);

    if (r == 0)
        r = copy_with_lf(scratch, raw, with_lf);
    vec_push(names, xstrdup(raw));
    vec_push(names, xstrdup(r > 0 ? with_lf : raw));
    return r < 0 ? r : 0;
}

int committed_ids(const struct review *review, const char *top, const struct vec *changes,
                  enum version version, struct vec *ids)
{
    AUTO_FREE char *git_dir = path_join(top, ".git");
    const char *args[] = {"--git-dir",   git_dir,        GIT_STREAM_BIG_FILES,
                          "hash-object", "--no-filters", "--stdin-paths",
                          NULL};
    AUTO_SCRATCH struct scratch scratch = {0};
    AUTO_STRINGS struct vec names = {0};
    AUTO_BUF struct buf input = {0};
    AUTO_BUF struct buf answer = {0};
    int r = scratch_open(&scratch);

    for (size_t i = 0; r == 0 && i < changes->count; i++)
        r = export_version(&scratch, review->snapshot, changes->items[i], version, &names);
    add_terminated(&input, &names, '\n');
    if (r == 0)
        r = ask(scratch.dir, args, &input, &answer);
    char *rest = answer.data;
    for (size_t i = 0; r == 0 && i < names.count; i++)
        vec_push(ids, xstrdup(strsep(&rest, "\n") ?: ""));
    return r;
}

int committed_knows(const char *top, const struct vec *ids, bool *known)
{
    AUTO_FREE char *git_dir = path_join(top, ".git");
    AUTO_BUF struct buf input = {0};

    add_terminated(&input, ids, '\n');
    return git_has_objects(git_dir, &input, known, ids->count);
}

int committed_read(const char *top, const struct vec *ids, struct buf *blobs)
{
    const char *args[] = {OWN_GIT_DIR, GIT_PRINT_BLOBS, NULL};
    AUTO_BUF struct buf input = {0};
    AUTO_BUF struct buf answer = {0};

    add_terminated(&input, ids, '\n');
    int r = ask(top, args, &input, &answer);
    return r < 0 ? r : git_split_blobs(&answer, blobs, ids->count);
}

int committed_is_filtered(const char *top, const struct vec *names, bool *filtered)
{
    enum {
        ATTRIBUTES = 3,
        FIELDS = 3 /* for each name and attribute: those two, and the value */
    };
    const char *args[] = {
        OWN_GIT_DIR, "check-attr", "--stdin", "-z", "filter", "ident", "working-tree-encoding",
        NULL};
    AUTO_BUF struct buf input = {0};
    AUTO_BUF struct buf answer = {0};

    add_terminated(&input, names, '\0');
    int r = git_capture(
        &(struct git_job){.dir = top, .args = args, .input = &input, .without_index = true},
        &answer);
    for (size_t n = 0, at = 0; r == 0 && at < answer.length; n++) {
        const char *field = answer.data + at;
        size_t index = n / FIELDS / ATTRIBUTES;
        at += strlen(field) + 1;
        if (n % FIELDS == FIELDS - 1 && index < names->count)
            filtered[index] |= strcmp(field, "unspecified") != 0 && strcmp(field, "unset") != 0;
    }
    return r > 0 ? -EIO : r;
}
