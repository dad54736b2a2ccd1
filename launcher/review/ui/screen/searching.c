/* Searching the names and the diffs of the listed files for plain text. */
#include "lib/alloc.h"
#include "review/changes/conflicts/content_merge.h"
#include "review/ui/screen/screen_state.h"

#include <ctype.h>

static bool has_capital(const char *text)
{
    while (*text && !isupper((unsigned char)*text))
        text++;
    return *text;
}

/* Letter case counts only if the query has a capital. */
size_t search_find(const char *query, const char *bytes, size_t length, size_t from)
{
    size_t size = query ? strlen(query) : 0;
    int (*compare)(const char *, const char *, size_t) =
        size > 0 && has_capital(query) ? strncmp : strncasecmp;

    for (size_t at = from; size > 0 && at + size <= length; at++) {
        if (((bytes[at] ^ *query) & ~0x20) == 0 && compare(bytes + at, query, size) == 0)
            return at;
    }
    return length;
}

static bool matches(const struct screen *screen, const char *bytes, size_t length)
{
    return search_find(screen->query, bytes, length, 0) < length;
}

/* Goes to the first row with a match, from `row` on in that direction. */
static bool find_in_diff(struct screen *screen, size_t row, int direction)
{
    struct diff_pane *pane = &screen->diff;

    for (; pane->subject.file && row < pane->scroller.count; row += (size_t)direction) {
        struct span span = pane->rows[row].bytes;
        const struct diff_line *line = pane->lines.items.items[pane->rows[row].line];
        size_t end = span.end + strlen(screen->query);
        end = end < line->length ? end : line->length;
        if ((line->number > 0 || line->comment) &&
            search_find(screen->query, line->bytes, end, span.start) < span.end) {
            pane->scroller.cursor = row;
            screen->focus = PANE_DIFF;
            return true;
        }
    }
    return false;
}

/* A diff costs a process, and reading its texts does not. */
static bool may_match(const struct screen *screen, struct change *change)
{
    struct changeset *changeset = shown_list(screen)->review.changeset;
    AUTO_BUF struct buf texts = {0};

    if (vec_scan_by(&screen->comments, path, change->path) || change_listed_conflict(change))
        return true;
    content_read(changeset, change, VERSION_VIEW, MAX_TEXT_SIZE, &texts);
    content_read(changeset, change_old_end(change), VERSION_BASE, MAX_TEXT_SIZE, &texts);
    return matches(screen, texts.data, texts.length);
}

static bool find_in_file(struct screen *screen, size_t at, int direction)
{
    struct listed_file *file = screen->files.rows[at].file;

    if (!file)
        return false;
    screen->files.scroller.cursor = at;
    if (matches(screen, file->change->path, strlen(file->change->path))) {
        diff_pane_unload(screen, false);
        screen->focus = PANE_FILES;
        return true;
    }
    if (!may_match(screen, file->change))
        return false;
    diff_pane_load(screen);
    return find_in_diff(screen, direction > 0 ? 0 : screen->diff.scroller.count - 1, direction);
}

static void search(struct screen *screen, int direction)
{
    const struct scroller files = screen->files.scroller;
    const struct scroller diff = screen->diff.scroller;
    bool is_in_diff = screen->focus == PANE_DIFF;

    if (!screen->query) {
        screen_say(screen, "/ starts a search.");
        return;
    }
    if ((is_in_diff || direction > 0) &&
        find_in_diff(screen, is_in_diff ? diff.cursor + (size_t)direction : 0, direction))
        return;
    screen_say_busy(screen, "Searching; any key stops that");
    size_t done = 0;
    int key = NO_KEY;
    while (done < files.count && key == NO_KEY) {
        size_t step = direction > 0 ? ++done : files.count - ++done;
        if (find_in_file(screen, (files.cursor + step) % files.count, direction))
            return;
        key = done % 16 == 0 ? terminal_key(0) : NO_KEY;
    }
    screen->files.scroller = files;
    diff_pane_load(screen);
    screen->diff.scroller = diff;
    if (key == NO_KEY)
        screen_say(screen, "No listed name or diff has '%s'.", screen->query);
}

void search_ask(struct screen *screen)
{
    AUTO_FREE char *query = dialog_ask(screen, "Search", "");

    if (!query)
        return;
    free(screen->query);
    screen->query = *query ? TAKE_PTR(query) : NULL;
    if (screen->query)
        search(screen, 1);
}

void search_next(struct screen *screen)
{
    search(screen, 1);
}

void search_previous(struct screen *screen)
{
    search(screen, -1);
}
