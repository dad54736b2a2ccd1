/*
 * inih cuts long lines short without a word, ends a value at " ;" and joins an indented line to the
 * one before. So it is shown each line unindented and only up to the "=", and we read the value.
 */
#include "config/settings_reader.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"

#include <ini.h>
#include <stdbool.h>
#include <string.h>

struct ini_reader {
    const char *file;
    char *unread; /* NULL after the last line */
    unsigned number;
    unsigned settings;
    const char *value;
    const char *comment;
    settings_handler *handler;
    void *context;
    int result;
};

static size_t blank_length(const char *text)
{
    if (starts_with(text, NO_BREAK_SPACE))
        return strlen(NO_BREAK_SPACE);
    return *text == ' ' || *text == '\t';
}

static const char *skip_blanks(const char *text)
{
    while (blank_length(text) > 0)
        text += blank_length(text);
    return text;
}

static bool is_blank_or_comment(const char *text)
{
    return strchr("#;", *skip_blanks(text));
}

static char *trimmed(const char *text, size_t length)
{
    const char *start = skip_blanks(text);
    const char *end = start;

    for (const char *at = start; at < text + length; at = skip_blanks(end))
        end = at + 1;
    return xstrndup(start, (size_t)(end - start));
}

static const char *take_line(struct ini_reader *reader)
{
    char *line = reader->unread;
    char *end = line + strcspn(line, "\r\n");

    reader->unread = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    reader->number++;
    *end = '\0';
    /* A byte order mark may start any line, because files get joined with cat. */
    return skip_blanks(line + bom_length(line));
}

/* What inih is shown: "[section]", "key=" or nothing. Notes where the rest starts. */
static char *head_of(const char *line, const char **rest)
{
    if (is_blank_or_comment(line))
        return xstrdup("");
    size_t length = strcspn(line, *line == '[' ? "]" : "=:");
    AUTO_FREE char *name = trimmed(line, length);

    *rest = line + length + (line[length] != '\0');
    return xasprintf("%s%.1s", name, line + length);
}

static char *feed_inih(char *buffer, int size, void *stream)
{
    struct ini_reader *reader = stream;

    if (!reader->unread || reader->result < 0)
        return NULL;
    const char *line = take_line(reader);
    AUTO_FREE char *head = head_of(line, &reader->value);

    if (!*line || *line == '[')
        reader->comment = NULL;
    else if (is_blank_or_comment(line))
        reader->comment = skip_blanks(line + strspn(line, "#;"));
    /* inih would drop what follows a heading, or does not fit. A bare word makes it object. */
    bool hides_text = *head == '[' && !is_blank_or_comment(reader->value);
    bool fits = strlen(head) + 3 <= (size_t)size;

    snprintf(buffer, (size_t)size, "%s\n", fits && !hides_text ? head : "malformed");
    return buffer;
}

static void call_handler(struct ini_reader *reader, const struct settings_line *line)
{
    if (++reader->settings > MAX_SETTINGS)
        reader->result = fail(-E2BIG, "%s: a file may hold %d settings; remove some",
                              line->location, MAX_SETTINGS);
    else
        reader->result = reader->handler(line, reader->context);
}

static int on_setting(void *user, const char *section, const char *key, UNUSED const char *empty)
{
    struct ini_reader *reader = user;
    AUTO_FREE char *location = xasprintf("%s:%u", reader->file, reader->number);
    AUTO_FREE char *bare_section = trimmed(section, strlen(section));

    call_handler(reader, &(struct settings_line){location, bare_section, key, reader->value,
                                                 reader->comment});
    return 1;
}

static int check_encoding(const char *file, const struct buf *text)
{
    if (text->length > 0 && memchr(text->data, '\0', text->length))
        return fail(-EINVAL, "%s is UTF-16, or is not text; save it as UTF-8", file);
    return 0;
}

int settings_read_lines(const char *file, const struct buf *text, settings_handler *handler,
                        void *context)
{
    AUTO_FREE char *lines = text->length > 0 ? xstrdup(text->data) : NULL;
    struct ini_reader reader = {.unread = lines,
                                .handler = handler,
                                .context = context,
                                .result = check_encoding(file, text)};

    while (reader.unread && reader.result == 0) {
        const char *line = take_line(&reader);
        AUTO_FREE char *location = xasprintf("%s:%u", file, reader.number);
        if (!is_blank_or_comment(line))
            call_handler(&reader, &(struct settings_line){location, "", "", line, NULL});
    }
    return reader.result;
}

int settings_read(const char *file, const struct buf *text, settings_handler *handler,
                  void *context)
{
    int r = check_encoding(file, text);

    if (r < 0 || text->length == 0)
        return r;
    AUTO_FREE char *lines = xstrdup(text->data);
    struct ini_reader reader = {
        .file = file, .unread = lines, .handler = handler, .context = context};
    int bad_line = ini_parse_stream(feed_inih, &reader, on_setting, &reader);
    if (bad_line != 0)
        return fail(-EINVAL, "%s:%d: a line holds one of: [section], key = value, # comment", file,
                    bad_line);
    return reader.result;
}

static size_t length_before_comment(const char *text)
{
    size_t length = 0;

    while (text[length]) {
        const char *next = skip_blanks(text + length);
        if (next > text + length && is_blank_or_comment(next))
            break;
        length = (size_t)(next - text) + 1;
    }
    return length;
}

/* What is between the quotes, if they hold all of the value; else NULL. */
static char *unquoted(const char *text)
{
    const char *quote = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;

    if (!quote || !is_blank_or_comment(quote + 1))
        return NULL;
    return xstrndup(text + 1, (size_t)(quote - text - 1));
}

/* Blanks around the "=" are dropped. A "#" straight after it is data, as in COLOR=#fff. */
static char *variable_assignment(const char *text)
{
    size_t length = length_before_comment(text);
    const char *equals = memchr(text, '=', length);

    if (!equals)
        return trimmed(text, length);
    AUTO_FREE char *name = trimmed(text, (size_t)(equals - text));
    AUTO_FREE char *value = unquoted(skip_blanks(equals + 1));
    if (!value)
        value = trimmed(equals + 1, length_before_comment(equals + 1));
    return xasprintf("%s=%s", name, value);
}

char *settings_value(const char *written, enum value_end end)
{
    const char *text = skip_blanks(written);
    char *quoted = unquoted(text);

    if (quoted)
        return quoted;
    if (end == VALUE_ASSIGNMENT)
        return variable_assignment(written);
    if (end == VALUE_TO_COMMENT)
        return trimmed(written, length_before_comment(written));

    AUTO_FREE char *value = trimmed(text, strlen(text));
    size_t length = strlen(value);
    bool escapes_space = length > 0 && value[length - 1] == '\\' && text[length] == ' ';
    return xstrndup(text, length + escapes_space);
}

bool settings_is_quoted(const char *written)
{
    AUTO_FREE char *quoted = unquoted(skip_blanks(written));

    return quoted != NULL;
}
