/* A box at the foot of the screen in which the user types a line of text. */
#include "lib/alloc.h"
#include "review/ui/screen/screen_state.h"

#include <limits.h>
#include <sys/param.h>

enum {
    MAX_ROWS = 6,
    MAX_LENGTH = 8000,
    DELETE = 127,
};

struct input {
    char *text;
    size_t cursor;
    bool is_pasting;
};

static void draw(struct screen *screen, const char *title, const struct input *input)
{
    AUTO_OWNED struct strvec rows = {0};
    size_t length = strlen(input->text);
    int row = 0;
    int column = 0;

    for (size_t at = 0; at < length || rows.count == 0;) {
        size_t fit = text_fit_words(input->text + at, length - at, COLS - 5);
        if (input->cursor >= at) {
            AUTO_FREE char *before = xstrndup(input->text + at, input->cursor - at);
            row = (int)rows.count;
            column = text_width(before);
        }
        vec_push(&rows, xstrndup(input->text + at, fit));
        at += fit;
    }
    int height = MAX(1, MIN(MIN((int)rows.count, MAX_ROWS), LINES - 2));
    int top = MAX(0, row + 1 - height);
    const struct area frame = {LINES - height - 2, 0, height + 2, COLS};
    struct pen label = pen_in_edge(frame, false);
    struct pen hint = pen_in_edge(frame, true);

    screen_draw(screen);
    frame_draw(frame, STYLE_ACCENT);
    paint_format(&label, STYLE_BOLD, " %s ", title);
    paint_at_end(&hint, STYLE_ACCENT, " Enter: done   Esc: cancel ");
    for (int y = 0; y < height; y++)
        paint(&(struct pen){frame.top + 1 + y, 2, .end = COLS - 1}, STYLE_PLAIN,
              rows.items[top + y]);
    move(frame.top + 1 + row - top, 2 + column);
    terminal_show();
}

static size_t before(const struct input *input)
{
    size_t at = input->cursor - (input->cursor > 0);

    while (at > 0 && (input->text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

static size_t after(const struct input *input)
{
    const char *rest = input->text + input->cursor;

    return input->cursor + (*rest ? glyph_at(rest, strlen(rest), 0).length : 0);
}

static size_t word_start(const struct input *input)
{
    size_t at = input->cursor;

    while (at > 0 && input->text[at - 1] == ' ')
        at--;
    while (at > 0 && input->text[at - 1] != ' ')
        at--;
    return at;
}

static void replace(struct input *input, size_t start, size_t end, const char *with)
{
    AUTO_FREE char *old = input->text;

    input->text = xasprintf("%.*s%s%s", (int)start, old, with, old + end);
    input->cursor = start + strlen(with);
}

static void insert(struct input *input, int key)
{
    char bytes[MB_LEN_MAX + 1] = "";

    if (key >= ' ' && key != DELETE && strlen(input->text) < MAX_LENGTH && wctomb(bytes, key) > 0)
        replace(input, input->cursor, input->cursor, bytes);
}

/* The keys are those of a shell. */
static void edit(struct input *input, int key)
{
    if (key == SPECIAL(KEY_BACKSPACE) || key == DELETE || key == CONTROL('h'))
        replace(input, before(input), input->cursor, "");
    else if (key == SPECIAL(KEY_DC) || key == CONTROL('d'))
        replace(input, input->cursor, after(input), "");
    else if (key == CONTROL('w'))
        replace(input, word_start(input), input->cursor, "");
    else if (key == CONTROL('u'))
        replace(input, 0, input->cursor, "");
    else if (key == CONTROL('k'))
        input->text[input->cursor] = '\0';
    else if (key == SPECIAL(KEY_LEFT) || key == CONTROL('b'))
        input->cursor = before(input);
    else if (key == SPECIAL(KEY_RIGHT) || key == CONTROL('f'))
        input->cursor = after(input);
    else if (key == SPECIAL(KEY_HOME) || key == CONTROL('a'))
        input->cursor = 0;
    else if (key == SPECIAL(KEY_END) || key == CONTROL('e'))
        input->cursor = strlen(input->text);
    else
        insert(input, key);
}

/* A pasted newline must not end the input, or the rest of the text would be taken for commands. */
char *dialog_ask(struct screen *screen, const char *title, const char *start)
{
    struct input input = {xstrdup(start), .cursor = strlen(start)};

    terminal_set_typing(true);
    for (int key = NO_KEY; input.text;) {
        if (key == NO_KEY)
            draw(screen, title, &input);
        key = terminal_key(key == NO_KEY ? -1 : 0);
        if (key == PASTE_BEGIN || key == PASTE_END)
            input.is_pasting = key == PASTE_BEGIN;
        else if (key == HUNG_UP || key == CONTROL('c') || (key == ESCAPE && !input.is_pasting))
            free(TAKE_PTR(input.text));
        else if (input.is_pasting)
            insert(&input, key == ENTER || key == '\t' ? ' ' : key);
        else if (key == ENTER)
            break;
        else
            edit(&input, key);
    }
    terminal_set_typing(false);
    return input.text;
}
