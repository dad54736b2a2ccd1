#include "lib/quote.h"

#include "lib/alloc.h"
#include "lib/buf.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static size_t utf8_decode(const char *bytes, size_t available, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *)bytes;

    *code = byte[0];
    if (byte[0] < 0x80)
        return 1;
    size_t length = 2U + (byte[0] >= 0xe0) + (byte[0] >= 0xf0);
    if (byte[0] < 0xc0 || byte[0] > 0xf4 || length > available)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (byte[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_length(const char *bytes, size_t available)
{
    uint32_t code;

    return utf8_decode(bytes, available, &code);
}

size_t utf8_prefix(const char *text, size_t max)
{
    size_t length = strnlen(text, max);

    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

/* Unicode's Bidi_Control characters, and its own line and paragraph separators. */
static bool moves_text(uint32_t code)
{
    return code == 0x061c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* As utf8_length(), but also 0 for controls, including those that reorder text on screen. */
static size_t printable_length(const char *bytes, size_t available)
{
    uint32_t code;
    size_t length = utf8_decode(bytes, available, &code);
    bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);

    return control || moves_text(code) ? 0 : length;
}

void print_escaped(FILE *out, const char *bytes, size_t length)
{
    size_t written = 0;

    for (size_t at = 0; at < length;) {
        bool spacing = bytes[at] == '\n' || bytes[at] == '\t';
        size_t step = spacing ? 1 : printable_length(bytes + at, length - at);
        at += step;
        if (step > 0)
            continue;
        fwrite(bytes + written, 1, at - written, out);
        fprintf(out, "\\%03o", (unsigned char)bytes[at]);
        written = ++at;
    }
    fwrite(bytes + written, 1, length - written, out);
}

static void add_escape(struct buf *out, char c)
{
    static const char special[] = "\a\b\t\n\v\f\r\\\"'";
    static const char letters[] = "abtnvfr\\\"'";
    const char *found = strchr(special, c);

    if (found)
        buf_printf(out, "\\%c", letters[found - special]);
    else
        buf_printf(out, "\\%03o", (unsigned char)c);
}

/* `text` with C escapes, fit to stand between two of `quote`. */
static char *escaped(const char *text, char quote)
{
    AUTO_BUF struct buf out = {0};

    for (const char *end = text + strlen(text); text < end;) {
        size_t step = printable_length(text, (size_t)(end - text));
        if (step == 0 || *text == quote || *text == '\\') {
            add_escape(&out, *text++);
        } else {
            buf_add(&out, text, step);
            text += step;
        }
    }
    return buf_take(&out);
}

char *quote_name(const char *name)
{
    AUTO_FREE char *inner = escaped(name, '"');

    return strcmp(inner, name) == 0 ? xstrdup(name) : xasprintf("\"%s\"", inner);
}

char *quote_names(const struct strvec *names)
{
    const size_t max = 6;
    AUTO_BUF struct buf list = {0};

    for (size_t i = 0; i < names->count && i < max; i++) {
        AUTO_FREE char *name = quote_name(names->items[i]);
        buf_printf(&list, "%s%s", i > 0 ? ", " : "", name);
    }
    if (names->count <= max)
        return buf_take(&list);
    return xasprintf("%s and %zu more", list.data, names->count - max);
}

char *quote_shell(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789%+,-./:@_";

    if (*word && word[strspn(word, plain)] == '\0')
        return xstrdup(word);
    AUTO_FREE char *inner = escaped(word, '\'');
    return xasprintf("%s'%s'", strcmp(inner, word) == 0 ? "" : "$", inner);
}

char *quote_command(const struct strvec *command)
{
    AUTO_BUF struct buf line = {0};

    VEC_EACH (const char *, word, command) {
        AUTO_FREE char *quoted = quote_shell(word);
        buf_printf(&line, "%s%s", word_at > 0 ? " " : "", quoted);
    }
    return buf_take(&line);
}

void print_path_list(FILE *out, const char *heading, const struct strvec *paths)
{
    if (paths->count > 0)
        fputs(heading, out);
    VEC_EACH (const char *, path, paths) {
        AUTO_FREE char *name = quote_name(path);
        fprintf(out, "  %s\n", name);
    }
}

void quote_posix(struct buf *text, const char *word)
{
    buf_add_char(text, '\'');
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            buf_add_string(text, "'\\'");
        buf_add_char(text, *at);
    }
    buf_add_char(text, '\'');
}
