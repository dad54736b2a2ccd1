/*
 * Marking changes as read. A file's read marks are its stamp, which the list can check without
 * reading the file; its digest; and a hash of each edit, which tells the new ones from the others.
 */
#include "lib/hash.h"
#include "review/ui/screen/screen_state.h"

bool file_is_read(const struct screen *screen, const struct listed_file *file)
{
    return read_marks_have(&screen->marks, file->change->path, stamp_of_change(file->change));
}

static uint64_t hash_lines(const struct text *text, struct span span)
{
    return hash_bytes(text->bytes + text->starts[span.start], text_size(text, span));
}

static uint64_t mark_of_edit(const struct comparison *texts, const struct edit *edit)
{
    return hash_number(hash_lines(&texts->old, edit->old)) ^ hash_lines(&texts->new, edit->new);
}

bool line_is_new(const struct screen *screen, const struct diff_line *line)
{
    const struct listed_file *file = screen->diff.subject.file;
    const char *path = file->change->path;

    return !screen->past && read_marks_any(&screen->marks, path) && !file_is_read(screen, file) &&
           !read_marks_have(&screen->marks, path, mark_of_edit(line->texts, line->edit));
}

static void add_edit_marks(const struct comparison *texts, struct buf *marks)
{
    for (size_t i = 0; texts && i < texts->count; i++) {
        uint64_t mark = mark_of_edit(texts, &texts->edits[i]);
        buf_add(marks, &mark, sizeof mark);
    }
}

static void mark_loaded(struct screen *screen)
{
    const struct file_sides *sides = &screen->diff.sides;
    struct change *change = screen->diff.subject.file->change;
    const uint64_t versions[] = {stamp_of_change(change), sides->digest};
    AUTO_BUF struct buf marks = {0};

    buf_add(&marks, versions, sizeof versions);
    add_edit_marks(sides->by_session, &marks);
    add_edit_marks(&sides->without_space, &marks);
    add_edit_marks(&sides->conflicts, &marks);
    read_marks_set(&screen->marks, change->path, (void *)marks.data,
                   marks.length / sizeof(uint64_t));
}

void renew_read_mark(struct screen *screen)
{
    const struct listed_file *file = screen->diff.subject.file;

    if (screen->past || file_is_read(screen, file) ||
        !read_marks_have(&screen->marks, file->change->path, screen->diff.sides.digest))
        return;
    mark_loaded(screen);
    read_marks_save(screen->session, &screen->marks);
}

static void toggle_group(struct screen *screen, enum change_group group)
{
    bool are_read = true;

    VEC_EACH (const struct listed_file *, file, &screen->present->files)
        are_read &= change_listed_group(file->change) != group || file_is_read(screen, file);
    VEC_EACH (const struct listed_file *, file, &screen->present->files) {
        uint64_t stamp = stamp_of_change(file->change);
        if (change_listed_group(file->change) == group && (are_read || !file_is_read(screen, file)))
            read_marks_set(&screen->marks, file->change->path, &stamp, are_read ? 0 : 1);
    }
}

void move_to_unread(struct screen *screen)
{
    struct files_pane *pane = &screen->files;

    for (size_t i = 1; i < pane->scroller.count; i++) {
        size_t at = (pane->scroller.cursor + i) % pane->scroller.count;
        if (pane->rows[at].file && !file_is_read(screen, pane->rows[at].file)) {
            pane->scroller.cursor = at;
            return;
        }
    }
}

void toggle_read(struct screen *screen)
{
    struct files_row row = screen->diff.subject;
    struct log_capture capture;

    if (!row.file) {
        toggle_group(screen, row.group);
    } else if (file_is_read(screen, row.file)) {
        read_marks_set(&screen->marks, row.file->change->path, NULL, 0);
    } else {
        mark_loaded(screen);
        move_to_unread(screen);
    }
    log_capture_begin(&capture);
    read_marks_save(screen->session, &screen->marks);
    dialog_tell_log(screen, "The mark is not saved", &capture);
}
