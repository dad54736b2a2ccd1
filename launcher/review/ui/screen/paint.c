#include "review/ui/screen/paint.h"

#include "lib/alloc.h"
#include "lib/quote.h"

#include <stdarg.h>
#include <sys/param.h>
#include <wctype.h>

enum {
    TAB_WIDTH = 4,
    MAX_ACCENTS = 3,
};

/* Returns the character's length, or 0 if the terminal could not take the bytes for one. */
static size_t decode(const char *bytes, size_t available, wchar_t *character)
{
    size_t length = available > 0 ? utf8_length(bytes, available) : 0;

    *character = length == 1 ? (wchar_t)*bytes : 0;
    if (length < 2)
        return length;
    return terminal_has_unicode() && mbtowc(character, bytes, length) > 0 ? length : 0;
}

/* Variation selectors show as nothing, so they can carry text that a reader would miss. */
static bool is_accent(wchar_t character)
{
    bool is_selector = (character >= 0xfe00 && character <= 0xfe0f) || character >= 0xe0000;

    return character >= 0x300 && !is_selector && wcwidth(character) == 0 &&
           iswctype((wint_t)character, wctype("combining"));
}

static struct glyph spelled_out(unsigned char byte, wchar_t character, size_t length)
{
    struct glyph glyph = {.length = MAX(length, 1), .is_escape = true};

    if (length > 1)
        glyph.width = swprintf(glyph.text, LENGTH(glyph.text), L"<U+%04X>", (unsigned)character);
    else if (byte == '\r')
        glyph.width = swprintf(glyph.text, LENGTH(glyph.text), L"\\r");
    else
        glyph.width = swprintf(glyph.text, LENGTH(glyph.text), L"\\%03o", byte);
    return glyph;
}

struct glyph glyph_at(const char *bytes, size_t available, int column)
{
    struct glyph glyph = {.length = 1};

    if (*bytes == '\t') {
        glyph.width = TAB_WIDTH - column % TAB_WIDTH;
        wmemset(glyph.text, L' ', (size_t)glyph.width);
        return glyph;
    }
    glyph.length = decode(bytes, available, &glyph.text[0]);
    glyph.width = glyph.length > 0 ? wcwidth(glyph.text[0]) : 0;
    if (glyph.width <= 0)
        return spelled_out((unsigned char)*bytes, glyph.text[0], glyph.length);
    for (size_t i = 1; i <= MAX_ACCENTS; i++) {
        wchar_t next;
        size_t length = decode(bytes + glyph.length, available - glyph.length, &next);
        if (!is_accent(next))
            break;
        glyph.text[i] = next;
        glyph.length += length;
    }
    return glyph;
}

int text_width(const char *text)
{
    int width = 0;

    for (size_t at = 0, length = strlen(text); at < length;) {
        struct glyph glyph = glyph_at(text + at, length - at, width);
        width += glyph.width;
        at += glyph.length;
    }
    return width;
}

static size_t text_fit(const char *bytes, size_t length, int width)
{
    size_t at = 0;

    for (int used = 0; at < length;) {
        struct glyph glyph = glyph_at(bytes + at, length - at, used);
        used += glyph.width;
        if (used > width && at > 0)
            break;
        at += glyph.length;
    }
    return at;
}

size_t text_fit_words(const char *bytes, size_t length, int width)
{
    size_t fit = text_fit(bytes, length, width);
    const char *space = fit < length ? memrchr(bytes, ' ', fit) : NULL;

    return space && (size_t)(space - bytes) > fit / 2 ? (size_t)(space - bytes) + 1 : fit;
}

struct pen pen_in(struct area area, int row)
{
    return (struct pen){area.top + row, area.left, .end = area.left + area.width};
}

bool paint_glyph(struct pen *pen, enum style style, const struct glyph *glyph)
{
    if (pen->x + glyph->width > pen->end)
        return false;
    attrset(style_attributes(glyph->is_escape ? STYLE_ESCAPE : pen->override ?: style));
    mvaddwstr(pen->y, pen->x, glyph->text);
    pen->x += glyph->width;
    return true;
}

/* Returns whether all of the bytes have fitted. */
static bool paint_bytes(struct pen *pen, enum style style, const char *bytes, size_t length)
{
    int start = pen->x;

    for (size_t at = 0; at < length;) {
        struct glyph glyph = glyph_at(bytes + at, length - at, pen->x - start);
        if (!paint_glyph(pen, style, &glyph))
            return false;
        at += glyph.length;
    }
    return true;
}

static void paint_ellipsis(struct pen *pen, enum style style)
{
    paint_bytes(pen, style, symbol(SYMBOL_ELLIPSIS), strlen(symbol(SYMBOL_ELLIPSIS)));
}

void paint(struct pen *pen, enum style style, const char *text)
{
    size_t length = strlen(text);
    bool is_cut = text_fit(text, length, pen->end - pen->x) < length;

    pen->end -= is_cut;
    paint_bytes(pen, style, text, length);
    pen->end += is_cut;
    if (is_cut)
        paint_ellipsis(pen, style);
}

void paint_format(struct pen *pen, enum style style, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) >= 0)
        paint(pen, style, text);
    va_end(arguments);
}

void paint_path(struct pen *pen, enum style style, const char *path)
{
    size_t length = strlen(path);
    int excess = text_width(path) - (pen->end - pen->x);
    size_t start = 0;

    if (excess > 0) {
        paint_ellipsis(pen, STYLE_FAINT);
        for (excess++; excess > 0 && start < length;) {
            struct glyph glyph = glyph_at(path + start, length - start, 0);
            start += glyph.length;
            excess -= glyph.width;
        }
    }
    const char *slash = start < length ? memrchr(path + start, '/', length - start - 1) : NULL;
    size_t name = slash ? (size_t)(slash - path) + 1 : start;
    paint_bytes(pen, STYLE_FAINT, path + start, name - start);
    paint_bytes(pen, style, path + name, length - name);
}

void paint_at_end(struct pen *pen, enum style style, const char *text)
{
    struct pen end = *pen;

    end.x = pen->end - text_width(text);
    if (end.x < pen->x)
        return;
    pen->end = end.x;
    paint(&end, style, text);
}

void paint_rest(struct pen *pen, enum style style)
{
    while (paint_bytes(pen, style, " ", 1))
        continue;
}

const char *symbol(enum symbol which)
{
    static const char *const symbols[][2] = {
        [SYMBOL_TAKE] = {"y", "✓"},        [SYMBOL_DROP] = {"x", "✗"},
        [SYMBOL_PARTS] = {"~", "◐"},       [SYMBOL_UNREAD] = {"*", "•"},
        [SYMBOL_COMMENT] = {"#", "✎"},     [SYMBOL_FOLDED] = {">", "▸"},
        [SYMBOL_UNFOLDED] = {"v", "▾"},    [SYMBOL_TARGET] = {"|", "▌"},
        [SYMBOL_WRAP] = {"\\", "↪"},       [SYMBOL_ELLIPSIS] = {"~", "…"},
        [SYMBOL_DOT] = {"-", "·"},         [SYMBOL_RULE] = {"-", "─"},
        [SYMBOL_SIDE] = {"|", "│"},        [SYMBOL_THUMB] = {"#", "┃"},
        [SYMBOL_TOP_LEFT] = {"+", "╭"},    [SYMBOL_TOP_RIGHT] = {"+", "╮"},
        [SYMBOL_BOTTOM_LEFT] = {"+", "╰"}, [SYMBOL_BOTTOM_RIGHT] = {"+", "╯"},
    };

    return symbols[which][terminal_has_unicode()];
}
