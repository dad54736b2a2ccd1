/* The terminal in full-screen mode: entering and leaving that, styles, and keys. */
#pragma once

#include <curses.h>
#include <stdbool.h>

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_ACCENT,
    STYLE_FOCUS,
    STYLE_CURSOR,
    STYLE_IDLE_CURSOR, /* in a pane that lacks the focus */
    STYLE_ADDED,
    STYLE_ADDED_WORD,
    STYLE_REMOVED,
    STYLE_REMOVED_WORD,
    STYLE_PROJECT, /* the project's side of a conflict */
    STYLE_PROJECT_WORD,
    STYLE_MODIFIED,
    STYLE_WARNING,
    STYLE_ALERT,
    STYLE_COMMENT,
    STYLE_MATCH,
    STYLE_ESCAPE, /* a character that is spelled out */
    STYLES,
};

/* A key is a character, or one of these. */
#define CONTROL(letter) ((letter)&0x1f)
#define SPECIAL(curses_key) (-(curses_key))
enum {
    NO_KEY = -1,
    HUNG_UP = -2,
    ENTER = '\n',
    ESCAPE = 27,
    RESIZED = SPECIAL(KEY_RESIZE),
    PASTE_BEGIN = SPECIAL(KEY_MAX + 1000),
    PASTE_END = SPECIAL(KEY_MAX + 1001),
};

/* Fails, and logs why, unless standard input and output are a terminal that can show a screen. */
int terminal_check(void);
/* Logs its failures. */
int terminal_open(void);
void terminal_close(void);
/* Gives the terminal back as it was, until the next terminal_show(). */
void terminal_leave(void);
/* Shows what was drawn. Until the next terminal_key(), Ctrl-C is a signal, so long work can end. */
void terminal_show(void);
/* Makes the next terminal_show() write everything, since another program may have printed. */
void terminal_forget(void);

bool terminal_has_unicode(void);
attr_t style_attributes(enum style style);

/* Waits for a key: without a limit if `timeout_ms` is negative. Carries out Ctrl-Z itself. */
int terminal_key(int timeout_ms);
/* While it is on, the cursor shows, and pasted text comes between PASTE_BEGIN and PASTE_END. */
void terminal_set_typing(bool is_on);
/* Asks the terminal to put the text on the clipboard. Not every terminal does that. */
void terminal_copy(const char *text);
