/* The list of changes, by group. */
#include "lib/alloc.h"
#include "review/ui/screen/screen_state.h"
#include "review/ui/status_list.h"

struct file_list *shown_list(const struct screen *screen)
{
    return screen->past ?: screen->present;
}

struct files_row files_pane_current(const struct screen *screen)
{
    const struct files_pane *pane = &screen->files;

    return pane->scroller.count > 0 ? pane->rows[pane->scroller.cursor]
                                    : (struct files_row){.group = GROUP_COUNT};
}

void files_pane_fill(struct screen *screen, const char *path)
{
    const struct listed_file_vec *files = &shown_list(screen)->files;
    struct files_pane *pane = &screen->files;
    size_t count = 0;

    pane->rows = xreallocarray(pane->rows, files->count + GROUP_COUNT, sizeof *pane->rows);
    VEC_EACH (struct listed_file *, file, files) {
        enum change_group group = change_listed_group(file->change);
        if (count == 0 || pane->rows[count - 1].group != group)
            pane->rows[count++] = (struct files_row){.group = group};
        if (!pane->is_folded[group])
            pane->rows[count++] = (struct files_row){group, file};
        if (path && strcmp(path, file->change->path) == 0)
            pane->scroller.cursor = count - 1;
    }
    pane->scroller.count = count;
    scroller_move(&pane->scroller, 0);
}

void paint_choice(struct pen *pen, enum choice choice)
{
    static const struct {
        enum style style;
        enum symbol symbol;
    } marks[] = {
        [CHOICE_TAKE] = {STYLE_FOCUS, SYMBOL_TAKE},
        [CHOICE_DROP] = {STYLE_ALERT, SYMBOL_DROP},
        [CHOICE_PARTS] = {STYLE_MODIFIED, SYMBOL_PARTS},
    };

    paint(pen, marks[choice].style, choice ? symbol(marks[choice].symbol) : " ");
}

static void draw_heading(const struct screen *screen, struct pen *pen, enum change_group group)
{
    static const char *const titles[] = {"Sensitive", "Source", "Ignored"};
    enum style style = group == GROUP_SENSITIVE ? STYLE_WARNING : STYLE_BOLD;
    size_t counts[CHOICE_PARTS + 1] = {0};
    size_t count = 0;

    VEC_EACH (const struct listed_file *, file, &shown_list(screen)->files) {
        if (change_listed_group(file->change) == group) {
            counts[file_shown_choice(file)]++;
            count++;
        }
    }
    paint_format(pen, style, "%s %s",
                 symbol(screen->files.is_folded[group] ? SYMBOL_FOLDED : SYMBOL_UNFOLDED),
                 titles[group]);
    paint_format(pen, STYLE_FAINT, " %zu", count);
    for (enum choice choice = CHOICE_TAKE; choice <= CHOICE_PARTS; choice++) {
        if (counts[choice] == 0)
            continue;
        paint(pen, STYLE_PLAIN, "  ");
        paint_choice(pen, choice);
        paint_format(pen, STYLE_FAINT, " %zu", counts[choice]);
    }
}

static void paint_badge(struct pen *pen, enum style style, const char *text)
{
    paint_at_end(pen, style, text);
    paint_at_end(pen, style, " ");
}

static void draw_file(const struct screen *screen, struct pen *pen, const struct listed_file *file)
{
    static const struct {
        const char *letter;
        enum style style;
    } kinds[CHANGE_KINDS] = {
        [CHANGE_ADDED] = {"A", STYLE_ADDED},     [CHANGE_MODIFIED] = {"M", STYLE_MODIFIED},
        [CHANGE_DELETED] = {"D", STYLE_REMOVED}, [CHANGE_RENAMED] = {"R", STYLE_ACCENT},
        [CHANGE_MODE] = {"P", STYLE_MODIFIED},   [CHANGE_TYPE] = {"T", STYLE_MODIFIED},
    };
    const struct change *change = file->change;
    AUTO_FREE char *name = status_list_name(change);
    bool is_unread = !screen->past && !file_is_read(screen, file);
    bool is_settled = file->choice && file_shown_choice(file) != CHOICE_PARTS;
    enum style style = file_is_guarded(file) ? STYLE_WARNING : STYLE_PLAIN;

    paint(pen, STYLE_ACCENT, is_unread ? symbol(SYMBOL_UNREAD) : " ");
    paint(pen, STYLE_PLAIN, " ");
    paint_choice(pen, file_shown_choice(file));
    paint_format(pen, kinds[change->kind].style, " %s ", kinds[change->kind].letter);
    if (file_is_guarded(file))
        paint_badge(pen, STYLE_WARNING, "!");
    if (change_listed_conflict(change))
        paint_badge(pen, is_settled ? STYLE_FAINT : STYLE_ALERT,
                    is_settled ? "settled" : "conflict");
    if (!screen->past && vec_scan_by(&screen->comments, path, change->path))
        paint_badge(pen, STYLE_ACCENT, symbol(SYMBOL_COMMENT));
    if (is_unread && read_marks_any(&screen->marks, change->path))
        paint_badge(pen, STYLE_ACCENT, "new");
    paint_path(pen, file->choice == CHOICE_DROP ? STYLE_FAINT : style, name);
}

static void draw_labels(const struct screen *screen)
{
    struct pen title = pane_begin(screen, PANE_FILES);
    struct pen foot = pen_in_edge(screen->frames[PANE_FILES], true);
    const struct file_list *list = shown_list(screen);
    size_t count = 0; /* nobody reads all that git ignores */
    size_t read = 0;

    paint(&title, screen->focus == PANE_FILES ? STYLE_FOCUS : STYLE_PLAIN,
          screen->past ? " Files of the checkpoint " : " Files ");
    if (screen->past)
        return;
    VEC_EACH (const struct listed_file *, file, &list->files) {
        if (change_listed_group(file->change) == GROUP_IGNORED)
            break;
        read += file_is_read(screen, file);
        count++;
    }
    AUTO_FREE char *progress = xasprintf(" %zu of %zu read ", read, count);
    if (count > 0)
        paint_at_end(&foot, STYLE_FAINT, progress);
}

void files_pane_draw(struct screen *screen)
{
    struct files_pane *pane = &screen->files;
    struct area inside = area_inside(screen->frames[PANE_FILES]);

    draw_labels(screen);
    scroller_place(&pane->scroller, screen->frames[PANE_FILES], pane_style(screen, PANE_FILES));
    for (int y = 0; y < inside.height && pane->scroller.top + y < pane->scroller.count; y++) {
        const struct files_row *row = &pane->rows[pane->scroller.top + y];
        struct pen pen = pen_in(inside, y);
        if (pane->scroller.top + y == pane->scroller.cursor)
            pen.override = pane_cursor_style(screen, PANE_FILES);
        if (row->file)
            draw_file(screen, &pen, row->file);
        else
            draw_heading(screen, &pen, row->group);
        paint_rest(&pen, STYLE_PLAIN);
    }
}
