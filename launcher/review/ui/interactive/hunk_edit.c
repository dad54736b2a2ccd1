/* The key `e` of `gym merge -p`: a hunk as a patch in the user's editor, and back. */
#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "lib/tmpdir.h"
#include "review/ui/interactive/file_hunks.h"

#define PATCH_NAME "hunk.diff"

static const char INTRODUCTION[] = "# Edit the hunk to what should be merged.\n";
static const char GUIDE[] =
    "# To keep a '-' line in the file, make its '-' a space.\n"
    "# To leave a '+' line out, delete it. '+' lines may be changed or added.\n"
    "# Lines that start with # are dropped. To give up, delete everything.\n";

/* Finds the editor as git does. */
static char *find_editor(const char *project)
{
    const char *args[] = {"config", "--null", "--get", "core.editor", NULL};
    const char *for_git = env_get("GIT_EDITOR");
    AUTO_BUF struct buf configured = {0};

    if (for_git)
        return xstrdup(for_git);
    if (git_capture(&(struct git_cmd){.dir = project, .args = args}, &configured) == 0 &&
        configured.length > 1)
        return buf_take(&configured);
    return xstrdup(env_get("VISUAL") ?: env_get("EDITOR") ?: "vi");
}

/* Lets the user edit `text`. Logs its failures. */
static int run_editor(const char *project, struct buf *text)
{
    AUTO_FREE char *editor = find_editor(project);
    AUTO_TMPDIR struct tmpdir tmpdir = {0};
    int r = tmpdir_open(&tmpdir);

    if (r < 0)
        return r;
    AUTO_FREE char *path = path_join(tmpdir.dir, PATCH_NAME);
    r = replace_file(tmpdir.fd, PATCH_NAME, text->data, text->length, false);
    if (r < 0)
        return fail_errno(r, "cannot write %s", path);

    /* The editor is a command line, and the path an argument that the shell does not read. */
    AUTO_FREE char *script = xasprintf("%s \"$1\"", editor);
    fflush(stdout);
    r = process_call(&(struct spawn_options){.argv = WORDS("/bin/sh", "-c", script, "gym", path),
                                             .fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}});
    if (r < 0 && r != -EINTR)
        return fail_errno(r, "cannot start the editor");
    if (r != 0)
        return fail(-EIO, "the editor, %s, failed; EDITOR names another", editor);
    buf_clear(text);
    r = read_file(tmpdir.fd, PATCH_NAME, SIZE_MAX, text);
    return r < 0 ? fail_errno(r, "cannot read %s", path) : 0;
}

/* Reads an edited patch into its old and its new text. */
struct patch_reader {
    struct buf old;
    struct buf new;
    char sign;       /* of the last line that counted */
    bool crlf_added; /* by the editor, to every line */
};

static void reader_clear(struct patch_reader *reader)
{
    buf_clear(&reader->old);
    buf_clear(&reader->new);
}

static void drop_newline(struct buf *text)
{
    if (text->length > 0 && text->data[text->length - 1] == '\n')
        text->data[--text->length] = '\0';
}

static void add_line(struct buf *text, const char *line, size_t length)
{
    buf_add(text, line, length);
    buf_add_char(text, '\n');
}

/*
 * Returns whether the line is valid. `length` leaves the newline out. Editors strip the space from
 * a line of context that is empty.
 */
static bool read_line(struct patch_reader *reader, const char *line, size_t length)
{
    if (reader->crlf_added && length > 0 && line[length - 1] == '\r')
        length--;
    if (*line == '#' || *line == '@')
        return true;
    if (*line == '\\') {
        if (reader->sign != '+')
            drop_newline(&reader->old);
        if (reader->sign != '-')
            drop_newline(&reader->new);
        return true;
    }
    bool is_bare = length == 0 || (length == 1 && *line == '\r');
    reader->sign = *(is_bare ? " " : line);
    if (reader->sign == ' ' || reader->sign == '-')
        add_line(&reader->old, line + !is_bare, length - !is_bare);
    if (reader->sign == ' ' || reader->sign == '+')
        add_line(&reader->new, line + !is_bare, length - !is_bare);
    return reader->sign && strchr(" +-", reader->sign);
}

static bool read_patch(const struct file_hunks *file, const struct buf *patch,
                       struct patch_reader *reader)
{
    const char *start = patch->data ?: "";
    const char *end = start + patch->length;

    start += bom_length(start);
    /* gym's own lines end in LF, so they show what an editor has done to all lines. */
    const char *newline = strchr(start, '\n');
    reader->crlf_added = (*start == '#' || *start == '@') && newline && newline[-1] == '\r' &&
                         !buf_has_crlf(&file->base) &&
                         !buf_has_crlf(&file->change->merged_text->session_text);
    while (start < end) {
        const char *stop = memchr(start, '\n', (size_t)(end - start)) ?: end;
        if (!read_line(reader, start, (size_t)(stop - start)))
            return false;
        start = stop + 1;
    }
    return true;
}

/* Context may have been deleted from the ends, as long as the rest still fits in one place only. */
static bool locate(const struct text *old, const struct text *base, struct span extent,
                   struct span *found)
{
    size_t matches = 0;

    for (size_t start = extent.start; start + old->count <= extent.end; start++) {
        size_t same = 0;
        while (same < old->count && text_same_line(old, same, base, start + same))
            same++;
        if (same == old->count) {
            *found = (struct span){start, start + old->count};
            matches++;
        }
    }
    return matches == 1;
}

/* Makes the hunk replace the base's lines `old` with `new`, which it takes over. */
static void rewrite_hunk(struct hunk *hunk, const struct text *base, struct span old,
                         struct buf *new)
{
    struct rewrite *rewrite = xzalloc(sizeof *rewrite);

    rewrite->bytes = *new;
    *new = (struct buf){0};
    rewrite->text = text_of(&rewrite->bytes);
    struct edit edit =
        edit_trim((struct edit){old, {0, rewrite->text.count}}, base, &rewrite->text);
    if (edit.old.start == edit.old.end && edit.new.start == edit.new.end) {
        hunk->answer = ANSWER_NO;
        rewrite_free(rewrite);
        return;
    }
    rewrite->edit = edit;
    rewrite_free(hunk->rewrite);
    *hunk = (struct hunk){hunk->kind, ANSWER_YES, &rewrite->edit, 1, &rewrite->text, rewrite};
}

enum hunk_edit_result hunk_edit(struct file_hunks *file, size_t index, const char *project,
                                struct buf *patch)
{
    AUTO(reader_clear) struct patch_reader reader = {0};
    const struct text *base = &file->by_session.old;
    struct span replaced = {0};

    if (patch->length == 0) {
        buf_add_string(patch, INTRODUCTION);
        hunk_format(file, index, patch);
        buf_add_string(patch, GUIDE);
    }
    if (run_editor(project, patch) < 0)
        return HUNK_EDIT_CANCELLED;
    if (!read_patch(file, patch, &reader))
        return HUNK_EDIT_INVALID;
    if (!reader.sign)
        return HUNK_EDIT_CANCELLED;
    AUTO_TEXT struct text old = text_of(&reader.old);
    if (!locate(&old, base, hunk_extent(file, index), &replaced))
        return HUNK_EDIT_INVALID;
    rewrite_hunk(file->hunks.items[index], base, replaced, &reader.new);
    return HUNK_EDIT_DONE;
}
