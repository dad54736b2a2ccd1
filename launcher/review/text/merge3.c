#include "review/text/merge3.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

/* The parts of a text with markers, in the order in which they follow each other. */
enum marked_part {
    PART_COMMON,
    PART_PROJECT,
    PART_SESSION,
    PARTS,
};

/* The line that begins each part. */
static const char *const MARKERS[PARTS] = {">>>>>>> session", "<<<<<<< project", "======="};

/* A position among one side's edits of the base. */
struct edit_cursor {
    const struct comparison *comparison;
    size_t next; /* the first edit that lies ahead */
};

/*
 * Returns the line of this side that a line of the base has become by the edits before the cursor.
 */
static size_t line_in_side(const struct edit_cursor *cursor, size_t base_line)
{
    if (cursor->next == 0)
        return base_line;
    const struct edit *last = &cursor->comparison->edits[cursor->next - 1];
    return last->new.end + (base_line - last->old.end);
}

static size_t next_start(const struct edit_cursor *cursor)
{
    const struct comparison *comparison = cursor->comparison;

    return cursor->next < comparison->count ? comparison->edits[cursor->next].old.start : SIZE_MAX;
}

/* Passes the next edit if it overlaps or touches `region`, which grows to hold it. */
static bool extend_region(struct span *region, struct edit_cursor *cursor)
{
    if (next_start(cursor) > region->end)
        return false;
    size_t end = cursor->comparison->edits[cursor->next++].old.end;
    region->end = MAX(region->end, end);
    return true;
}

/* Markers get the line ending of the text's first line. */
static const char *line_end(const struct text *text)
{
    size_t length = text->count > 0 ? text->starts[1] : 0;

    return length >= 2 && text->bytes[length - 2] == '\r' ? "\r\n" : "\n";
}

static void add_marker(struct buf *out, const char *marker, const char *end)
{
    if (out->length > 0 && out->data[out->length - 1] != '\n')
        buf_add_string(out, end);
    buf_add_string(out, marker);
    buf_add_string(out, end);
}

/* In a conflict, `old` is the project's lines and `new` the session's. */
static void add_marked(const struct text *project, const struct text *session, struct edit conflict,
                       struct buf *out)
{
    const char *end = line_end(project->count > 0 ? project : session);

    add_marker(out, MARKERS[PART_PROJECT], end);
    text_copy(project, conflict.old, out);
    add_marker(out, MARKERS[PART_SESSION], end);
    text_copy(session, conflict.new, out);
    add_marker(out, MARKERS[PART_COMMON], end);
}

/* Adds a part that both sides have edited, and returns whether they conflict. */
static bool add_edited_by_both(const struct text *project, const struct text *session,
                               struct edit part, enum conflict_strategy strategy, struct buf *out)
{
    struct edit conflict = edit_trim(part, project, session);
    bool conflicts = conflict.old.start < conflict.old.end || conflict.new.start < conflict.new.end;

    if (conflicts && strategy == STRATEGY_MARKERS) {
        text_copy(project, (struct span){part.old.start, conflict.old.start}, out);
        add_marked(project, session, conflict, out);
        text_copy(project, (struct span){conflict.old.end, part.old.end}, out);
    } else if (strategy == STRATEGY_SESSION) {
        text_copy(session, part.new, out);
    } else {
        text_copy(project, part.old, out);
    }
    return conflicts;
}

/*
 * Widens `region`, a place in the base, to all the edits that hang together from there, and adds
 * their result. Returns whether they conflict.
 */
static bool add_region(struct edit_cursor *project, struct edit_cursor *session,
                       struct span *region, enum conflict_strategy strategy, struct buf *out)
{
    struct edit part = {{.start = line_in_side(project, region->start)},
                        {.start = line_in_side(session, region->start)}};
    size_t project_before = project->next;
    size_t session_before = session->next;

    while (extend_region(region, project) || extend_region(region, session))
        continue;
    part.old.end = line_in_side(project, region->end);
    part.new.end = line_in_side(session, region->end);
    if (project->next > project_before && session->next > session_before)
        return add_edited_by_both(&project->comparison->new, &session->comparison->new, part,
                                  strategy, out);
    if (project->next > project_before)
        text_copy(&project->comparison->new, part.old, out);
    else
        text_copy(&session->comparison->new, part.new, out);
    return false;
}

size_t merge3(const struct comparison *project, const struct comparison *session,
              enum conflict_strategy strategy, struct buf *out)
{
    struct edit_cursor in_project = {.comparison = project};
    struct edit_cursor in_session = {.comparison = session};
    const struct text *base = &project->old;
    struct span region = {0};
    size_t conflicts = 0;

    while (in_project.next < project->count || in_session.next < session->count) {
        size_t start = MIN(next_start(&in_project), next_start(&in_session));
        text_copy(base, (struct span){region.end, start}, out);
        region = (struct span){start, start};
        conflicts += add_region(&in_project, &in_session, &region, strategy, out);
    }
    text_copy(base, (struct span){region.end, base->count}, out);
    return conflicts;
}

void merge3_without_base(const struct comparison *project_to_session, struct buf *out)
{
    const struct text *project = &project_to_session->old;
    size_t done = 0;

    for (size_t i = 0; i < project_to_session->count; i++) {
        struct edit conflict = project_to_session->edits[i];
        text_copy(project, (struct span){done, conflict.old.start}, out);
        add_marked(project, &project_to_session->new, conflict, out);
        done = conflict.old.end;
    }
    text_copy(project, (struct span){done, project->count}, out);
}

/* Returns the part that the line begins, or PARTS if it is no marker. */
static enum marked_part marker_at(const struct text *text, size_t line)
{
    const char *start = text->bytes + text->starts[line];
    size_t length = text_size(text, (struct span){line, line + 1});
    enum marked_part part = 0;

    while (length > 0 && (start[length - 1] == '\n' || start[length - 1] == '\r'))
        length--;
    while (part < PARTS &&
           (length != strlen(MARKERS[part]) || memcmp(start, MARKERS[part], length) != 0))
        part++;
    return part;
}

size_t merge3_count_markers(const struct buf *bytes)
{
    size_t count = 0;

    if (!bytes->data ||
        !(strstr(bytes->data, MARKERS[PART_PROJECT]) || strstr(bytes->data, MARKERS[PART_COMMON])))
        return 0;
    AUTO_TEXT struct text text = text_of(bytes);
    for (size_t line = 0; line < text.count; line++)
        count += marker_at(&text, line) < PART_SESSION;
    return count;
}

bool merge3_take_side(struct buf *bytes, enum conflict_strategy side)
{
    AUTO_TEXT struct text text = text_of(bytes);
    AUTO_BUF struct buf out = {0};
    enum marked_part taken = side == STRATEGY_PROJECT ? PART_PROJECT : PART_SESSION;
    enum marked_part part = PART_COMMON;

    for (size_t line = 0; line < text.count; line++) {
        enum marked_part marker = marker_at(&text, line);
        /* Outside a conflict, such a line underlines a heading. */
        bool is_text = marker == PARTS || (marker == PART_SESSION && part == PART_COMMON);
        if (!is_text && marker != (part + 1) % PARTS)
            return false;
        if (!is_text)
            part = marker;
        else if (part == PART_COMMON || part == taken)
            text_copy(&text, (struct span){line, line + 1}, &out);
    }
    if (part != PART_COMMON)
        return false;
    bytes->length = 0;
    buf_add(bytes, out.data ?: "", out.length);
    return true;
}
