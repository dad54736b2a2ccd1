/*
 * Drawing text. Any bytes may be drawn: what could act on the terminal, or could not be
 * seen, is spelled out.
 */
#pragma once

#include "lib/cleanup.h"
#include "review/ui/screen/tty.h"

#include <wchar.h>

struct area {
    int top;
    int left;
    int height;
    int width;
};

/* One character as it is shown, with the accents that belong to it. */
struct glyph {
    wchar_t text[12];
    size_t length; /* of the bytes that it stands for */
    int width;
    bool is_escape;
};

/* The glyph that `bytes` starts with. `column` matters for a tab. */
struct glyph glyph_at(const char *bytes, size_t available, int column);
int text_width(const char *text);
/* How many bytes make a row of `width` columns: at least a glyph, and whole words if it can. */
size_t text_fit_words(const char *bytes, size_t length, int width);

/* A place in one row of the screen, from which text goes on until `end`. */
struct pen {
    int y;
    int x;
    int end;
    enum style override; /* unless it is STYLE_PLAIN, all text gets this style */
};

struct pen pen_in(struct area area, int row);
/* Returns false, and draws nothing, if the glyph does not fit. */
bool paint_glyph(struct pen *pen, enum style style, const struct glyph *glyph);
/* Text that does not fit ends in an ellipsis. */
void paint(struct pen *pen, enum style style, const char *text);
void paint_format(struct pen *pen, enum style style, const char *format, ...) PRINTF(3, 4);
/* Text that does not fit loses its start. A path's directories are faint. */
void paint_path(struct pen *pen, enum style style, const char *path);
/* Draws at the end of the row, and moves `end` before that. */
void paint_at_end(struct pen *pen, enum style style, const char *text);
/* Fills the rest of the row with blanks. */
void paint_rest(struct pen *pen, enum style style);

enum symbol {
    SYMBOL_TAKE,
    SYMBOL_DROP,
    SYMBOL_PARTS,
    SYMBOL_UNREAD,
    SYMBOL_COMMENT,
    SYMBOL_FOLDED,
    SYMBOL_UNFOLDED,
    SYMBOL_TARGET,
    SYMBOL_WRAP,
    SYMBOL_ELLIPSIS,
    SYMBOL_DOT,
    SYMBOL_RULE,
    SYMBOL_SIDE,
    SYMBOL_THUMB,
    SYMBOL_TOP_LEFT,
    SYMBOL_TOP_RIGHT,
    SYMBOL_BOTTOM_LEFT,
    SYMBOL_BOTTOM_RIGHT,
};

/* One column of text: in ASCII, unless the terminal has Unicode. */
const char *symbol(enum symbol which);
