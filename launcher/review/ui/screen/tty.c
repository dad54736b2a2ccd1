#include "review/ui/screen/tty.h"

#include "lib/base64.h"
#include "lib/env.h"
#include "lib/log.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <term.h>

enum {
    ESCAPE_DELAY_MS = 25,
    DEFAULT = -1,
};

struct look {
    short foreground;
    short background;
    attr_t attributes;
};

/*
 * Text on the terminal's own background takes its colour from the terminal's theme, and any other
 * sets both colours. So all is legible on a dark and on a light terminal.
 */
static const struct {
    struct look basic;
    struct look rich; /* with 256 colours, if that differs */
    attr_t without_color;
} LOOKS[STYLES] = {
    [STYLE_PLAIN] = {.basic = {DEFAULT, DEFAULT, 0}},
    [STYLE_BOLD] = {{DEFAULT, DEFAULT, A_BOLD}, .without_color = A_BOLD},
    [STYLE_FAINT] = {{DEFAULT, DEFAULT, A_DIM}, {244, DEFAULT, 0}, A_DIM},
    [STYLE_ACCENT] = {.basic = {COLOR_CYAN, DEFAULT, 0}},
    [STYLE_FOCUS] = {{COLOR_GREEN, DEFAULT, A_BOLD}, .without_color = A_BOLD},
    [STYLE_CURSOR] = {{COLOR_WHITE, COLOR_BLUE, A_BOLD}, {231, 25, A_BOLD}, A_REVERSE},
    [STYLE_IDLE_CURSOR] = {{DEFAULT, DEFAULT, A_BOLD | A_UNDERLINE}, {255, 238, 0}, A_UNDERLINE},
    [STYLE_ADDED] = {.basic = {COLOR_GREEN, DEFAULT, 0}},
    [STYLE_ADDED_WORD] = {{COLOR_GREEN, DEFAULT, A_REVERSE}, {194, 22, 0}, A_REVERSE},
    [STYLE_REMOVED] = {.basic = {COLOR_RED, DEFAULT, 0}},
    [STYLE_REMOVED_WORD] = {{COLOR_RED, DEFAULT, A_REVERSE}, {224, 88, 0}, A_REVERSE},
    [STYLE_PROJECT] = {.basic = {COLOR_MAGENTA, DEFAULT, 0}},
    [STYLE_PROJECT_WORD] = {{COLOR_MAGENTA, DEFAULT, A_REVERSE}, {225, 54, 0}, A_REVERSE},
    [STYLE_MODIFIED] = {.basic = {COLOR_YELLOW, DEFAULT, 0}},
    [STYLE_WARNING] = {{COLOR_YELLOW, DEFAULT, A_BOLD}, {208, DEFAULT, A_BOLD}, A_BOLD},
    [STYLE_ALERT] = {{COLOR_RED, DEFAULT, A_BOLD}, .without_color = A_BOLD},
    [STYLE_COMMENT] = {{COLOR_BLACK, COLOR_CYAN, 0}, {195, 23, 0}, A_REVERSE},
    [STYLE_MATCH] = {{COLOR_BLACK, COLOR_YELLOW, 0}, {16, 220, 0}, A_REVERSE | A_BOLD},
    [STYLE_ESCAPE] = {{COLOR_YELLOW, DEFAULT, A_REVERSE}, {16, 215, 0}, A_REVERSE},
};

static SCREEN *terminal;
static attr_t attributes[STYLES];
static bool has_unicode;

int terminal_check(void)
{
    const char *type = env_get("TERM");
    int status = 0;

    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(-ENOTTY, "the review screen needs a terminal; `gym diff` prints the changes, "
                             "and `gym merge` takes them");
    if (!type || setupterm(type, STDOUT_FILENO, &status) != OK)
        return fail(-ENOTSUP,
                    "the terminal's type, '%s', is unknown here; set TERM, as to xterm-256color, "
                    "or use `gym diff` and `gym merge -p`",
                    type ?: "");
    bool can_move_cursor = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    if (!can_move_cursor)
        return fail(-ENOTSUP,
                    "a terminal of the type '%s' cannot show the review screen; use `gym diff` "
                    "and `gym merge -p`",
                    type);
    return 0;
}

static void choose_styles(void)
{
    bool has_color =
        !env_get("NO_COLOR") && has_colors() && start_color() == OK && use_default_colors() == OK;

    for (int style = 0; style < STYLES; style++) {
        bool is_rich = COLORS >= 256 && LOOKS[style].rich.foreground != 0;
        const struct look *look = is_rich ? &LOOKS[style].rich : &LOOKS[style].basic;
        short pair = (short)(style + 1);
        bool has_pair = has_color && init_pair(pair, look->foreground, look->background) == OK;
        attributes[style] =
            has_pair ? COLOR_PAIR(pair) | look->attributes : LOOKS[style].without_color;
    }
}

int terminal_open(void)
{
    setlocale(LC_CTYPE, "");
    has_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return fail(-ENOTSUP, "cannot set the terminal up; use `gym diff` and `gym merge -p`");
    noecho();
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    define_key("\033[200~", -PASTE_BEGIN);
    define_key("\033[201~", -PASTE_END);
    curs_set(0);
    choose_styles();
    return 0;
}

void terminal_close(void)
{
    endwin();
    delscreen(TAKE_PTR(terminal));
}

void terminal_leave(void)
{
    endwin();
}

void terminal_show(void)
{
    refresh();
    cbreak();
}

void terminal_forget(void)
{
    clearok(curscr, true);
}

bool terminal_has_unicode(void)
{
    return has_unicode;
}

attr_t style_attributes(enum style style)
{
    return attributes[style];
}

int terminal_key(int timeout_ms)
{
    wint_t key = 0;

    raw();
    timeout(timeout_ms);
    int kind = get_wch(&key);
    if (kind == ERR)
        return isatty(STDIN_FILENO) ? NO_KEY : HUNG_UP;
    if (kind == KEY_CODE_YES)
        return key == KEY_ENTER ? ENTER : SPECIAL((int)key);
    if (key != CONTROL('z'))
        return key == '\r' ? ENTER : (int)key;
    kill(0, SIGTSTP);
    return RESIZED;
}

void terminal_set_typing(bool is_on)
{
    curs_set(is_on);
    if (tigetstr("kmous")) /* xterm and its heirs; older terminals may print the sequence */
        fputs(is_on ? "\033[?2004h" : "\033[?2004l", stdout);
    fflush(stdout);
}

void terminal_copy(const char *text)
{
    AUTO_FREE char *encoded = base64_encode(text);

    printf("\033]52;c;%s\a", encoded);
    fflush(stdout);
}
