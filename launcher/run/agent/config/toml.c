#include "run/agent/config/toml.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/str.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum {
    MAX_DEPTH = 64
};

struct toml_reader {
    const char *at;
    int depth; /* of the table or array that is being filled */
};

static json_t *read_value(struct toml_reader *reader);

static bool take(struct toml_reader *reader, const char *text)
{
    reader->at += strspn(reader->at, " \t");
    if (!starts_with(reader->at, text))
        return false;
    reader->at += strlen(text);
    return true;
}

static void skip_blank_lines(struct toml_reader *reader)
{
    while (*(reader->at += strspn(reader->at, " \t\r\n")) == '#')
        reader->at += strcspn(reader->at, "\n");
}

/* Appends the character as JSON spells it, so that jansson does the encoding and the checks. */
static bool add_code_point(struct toml_reader *reader, size_t digits, struct buf *json)
{
    if (strspn(reader->at, "0123456789abcdefABCDEF") < digits)
        return false;
    AUTO_FREE char *hex = xstrndup(reader->at, digits);
    unsigned long point = strtoul(hex, NULL, 16);
    reader->at += digits;
    if (point > 0xffff)
        buf_printf(json, "\\u%04lx\\u%04lx", 0xd7c0 + (point >> 10), 0xdc00 + (point & 0x3ff));
    else
        buf_printf(json, "\\u%04lx", point);
    return point <= 0x10ffff;
}

static bool add_escape(struct toml_reader *reader, bool is_multiline, struct buf *json)
{
    char c = *reader->at;

    if (is_multiline && c && strchr(" \t\r\n", c)) {
        reader->at += strspn(reader->at, " \t\r\n");
        return true;
    }
    if (!c)
        return false;
    reader->at++;
    if (strchr("xuU", c))
        return add_code_point(reader, c == 'x' ? 2 : c == 'u' ? 4 : 8, json);
    if (c == 'e')
        buf_add_string(json, "\\u001b");
    else
        buf_printf(json, "\\%c", c);
    return true;
}

static json_t *read_string(struct toml_reader *reader)
{
    const char quote[] = {*reader->at, '\0'};
    bool is_multiline = strspn(reader->at, quote) >= 3;
    size_t marks = is_multiline ? 3 : 1;
    AUTO_BUF struct buf json = {0};

    reader->at += marks;
    if (is_multiline)
        reader->at += starts_with(reader->at, "\r\n") ? 2 : *reader->at == '\n';
    buf_add_char(&json, '"');
    /* Up to two quotes may stand right before the three that end a text. */
    for (size_t run; run = strspn(reader->at, quote), is_multiline ? run != marks : run == 0;) {
        unsigned char c = (unsigned char)*reader->at;
        if (!c || run > 5 || (c == '\n' && !is_multiline))
            return NULL;
        reader->at++;
        if (c == '\\' && *quote == '"') {
            if (!add_escape(reader, is_multiline, &json))
                return NULL;
        } else if (c < ' ' || c == '"' || c == '\\') {
            buf_printf(&json, "\\u%04x", c);
        } else {
            buf_add_char(&json, (char)c);
        }
    }
    reader->at += marks;
    buf_add_char(&json, '"');
    return json_loads(json.data, JSON_DECODE_ANY, NULL);
}

static char *read_name(struct toml_reader *reader)
{
    if (*(reader->at += strspn(reader->at, " \t")) == '"' || *reader->at == '\'') {
        AUTO_JSON json_t *name = read_string(reader);
        return name ? xstrdup(json_string_value(name)) : NULL;
    }
    size_t length = strspn(reader->at, BARE_KEY);
    reader->at += length;
    return length > 0 ? xstrndup(reader->at - length, length) : NULL;
}

/* The table `name`, or the last of an array of tables. It is made if it is missing. */
static json_t *enter_table(struct toml_reader *reader, json_t *table, const char *name)
{
    if (!json_object_get(table, name))
        json_object_set_new(table, name, json_object());
    json_t *inner = json_object_get(table, name);
    if (json_is_array(inner))
        inner = json_array_get(inner, json_array_size(inner) - 1);
    return json_is_object(inner) && ++reader->depth <= MAX_DEPTH ? inner : NULL;
}

/* Reads a dotted key. Returns its last name, and moves `table` to the table that holds that. */
static char *read_key(struct toml_reader *reader, json_t **table)
{
    for (;;) {
        AUTO_FREE char *name = read_name(reader);
        if (!name || !take(reader, "."))
            return TAKE_PTR(name);
        *table = enter_table(reader, *table, name);
        if (!*table)
            return NULL;
    }
}

static bool read_member(struct toml_reader *reader, json_t *table)
{
    int depth = reader->depth;
    AUTO_FREE char *name = read_key(reader, &table);
    bool is_read = name && !json_object_get(table, name) && take(reader, "=") &&
                   json_object_set_new(table, name, read_value(reader)) == 0;

    reader->depth = depth;
    return is_read;
}

/* Takes over `container`, which is an empty array or object. */
static json_t *read_items(struct toml_reader *reader, json_t *container, const char *end)
{
    AUTO_JSON json_t *items = allocated(container);
    bool may_follow = ++reader->depth <= MAX_DEPTH;

    for (skip_blank_lines(reader); !take(reader, end); skip_blank_lines(reader)) {
        if (!may_follow || (json_is_array(items) ? json_array_append_new(items, read_value(reader))
                                                 : !read_member(reader, items)))
            return NULL;
        skip_blank_lines(reader);
        may_follow = take(reader, ",");
    }
    reader->depth--;
    return TAKE_PTR(items);
}

static json_t *read_scalar(struct toml_reader *reader)
{
    AUTO_BUF struct buf word = {0};
    char *end;

    buf_add_string(&word, "");
    for (; *reader->at && (strchr(BARE_KEY "+.:", *reader->at) ||
                           (*reader->at == ' ' && isdigit((unsigned char)reader->at[1])));
         reader->at++) {
        if (*reader->at != '_')
            buf_add_char(&word, *reader->at);
    }
    if (strcmp(word.data, "true") == 0 || strcmp(word.data, "false") == 0)
        return json_boolean(*word.data == 't');
    int base = starts_with(word.data, "0o") ? 8 : starts_with(word.data, "0b") ? 2 : 0;
    long long integer = strtoll(word.data + (base ? 2 : 0), &end, base);
    if (!*end)
        return word.length > 0 ? json_integer(integer) : NULL;
    double real = strtod(word.data, &end);
    if (!*end && isfinite(real))
        return json_real(real);
    return !*end || isdigit((unsigned char)*word.data) ? json_string(word.data) : NULL;
}

static json_t *read_value(struct toml_reader *reader)
{
    if (take(reader, "["))
        return read_items(reader, json_array(), "]");
    if (take(reader, "{"))
        return read_items(reader, json_object(), "}");
    return *reader->at == '"' || *reader->at == '\'' ? read_string(reader) : read_scalar(reader);
}

/* Returns the table that the following members go to. The first bracket has been read. */
static json_t *read_heading(struct toml_reader *reader, json_t *table)
{
    bool adds_table = take(reader, "[");

    reader->depth = 0;
    AUTO_FREE char *name = read_key(reader, &table);
    if (!name || !take(reader, adds_table ? "]]" : "]"))
        return NULL;
    if (adds_table && !json_object_get(table, name))
        json_object_set_new(table, name, json_array());
    if (adds_table && json_array_append_new(json_object_get(table, name), json_object()) < 0)
        return NULL;
    return enter_table(reader, table, name);
}

static bool read_document(struct toml_reader *reader, json_t *root)
{
    json_t *table = root;

    for (skip_blank_lines(reader); *reader->at; skip_blank_lines(reader)) {
        if (take(reader, "["))
            table = read_heading(reader, root);
        else if (!read_member(reader, table))
            return false;
        if (!table || !strchr("#\r\n", *(reader->at += strspn(reader->at, " \t"))))
            return false;
    }
    return true;
}

json_t *toml_parse(const char *text, json_error_t *error)
{
    struct toml_reader reader = {.at = text + bom_length(text)};
    AUTO_JSON json_t *root = allocated(json_object());

    if (read_document(&reader, root))
        return TAKE_PTR(root);
    if (!error)
        return NULL;
    *error = (json_error_t){.line = 1, .text = "this is not TOML"};
    for (const char *at = text; at < reader.at; at++)
        error->line += *at == '\n';
    return NULL;
}

static void add_value(struct buf *out, json_t *value);

/* A text, number or truth value is spelled as in JSON, but that DEL must be escaped. */
static void add_scalar(struct buf *out, const json_t *value)
{
    AUTO_FREE char *text = allocated(json_dumps(value, JSON_ENCODE_ANY));

    for (const char *at = text; *at; at++) {
        if (*at == '\x7f')
            buf_add_string(out, "\\u007f");
        else
            buf_add_char(out, *at);
    }
}

static void add_members(struct buf *out, json_t *object, const char *separator)
{
    size_t count = 0;

    JSON_EACH_KEY (name, object) {
        AUTO_JSON json_t *quoted = allocated(json_string(name));
        if (json_is_null(json_object_get(object, name)))
            continue;
        buf_add_string(out, count++ > 0 ? separator : "");
        if (*name && !name[strspn(name, BARE_KEY)])
            buf_add_string(out, name);
        else
            add_scalar(out, quoted);
        buf_add_string(out, " = ");
        add_value(out, json_object_get(object, name));
    }
}

static void add_value(struct buf *out, json_t *value)
{
    if (json_is_object(value)) {
        buf_add_char(out, '{');
        add_members(out, value, ", ");
        buf_add_char(out, '}');
    } else if (json_is_array(value)) {
        buf_add_char(out, '[');
        JSON_EACH (item, value) {
            buf_add_string(out, item_at > 0 ? ", " : "");
            add_value(out, item);
        }
        buf_add_char(out, ']');
    } else {
        add_scalar(out, value);
    }
}

char *toml_format(json_t *object)
{
    struct buf out = {0};

    add_members(&out, object, "\n");
    buf_add_char(&out, '\n');
    return buf_take(&out);
}

char *toml_format_value(json_t *value)
{
    struct buf out = {0};

    add_value(&out, value);
    return buf_take(&out);
}
