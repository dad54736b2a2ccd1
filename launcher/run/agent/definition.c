#include "run/agent/definition.h"

#include "config/settings_reader.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/str.h"
#include "lib/suggest.h"
#include "run/agent/agent_texts.h"

#include <fnmatch.h>

#define USER_DIR "gym/agents"
#define SUFFIX ".ini"
#define BLANKS " \t"

enum {
    MAX_FILE_SIZE = 1 << 20
};

static const struct {
    const char *name;
    const char *text;
} BUILT_IN[] = {AGENT_TEXTS};

/*
 * Appends the word at `at`, and returns its end; NULL if a quote is not closed. A double quote
 * within a word is text, as in -c model="x".
 */
static const char *read_word(const char *at, struct buf *word)
{
    for (const char *start = at; *at && !strchr(BLANKS, *at);) {
        bool is_quote = *at == '\'' || (*at == '"' && at == start);
        const char *end = is_quote ? strchr(at + 1, *at) : at + 1;
        if (!end) {
            buf_add_string(word, at + 1);
            return NULL;
        }
        buf_add(word, at + is_quote, (size_t)(end - at) - is_quote);
        at = end + is_quote;
    }
    return at;
}

bool split_quoted_words(const char *value, struct strvec *words)
{
    const char *at = value;

    while (at && *(at += strspn(at, BLANKS))) {
        struct buf word = {0};
        at = read_word(at, &word);
        vec_push(words, buf_take(&word));
    }
    return at;
}

static bool is_agent_name(const char *name)
{
    return *name && *name != '-' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")];
}

static const char *built_in_text(const char *name)
{
    for (size_t i = 0; i < LENGTH(BUILT_IN); i++) {
        if (strcmp(name, BUILT_IN[i].name) == 0)
            return BUILT_IN[i].text;
    }
    return NULL;
}

/* NULL if the user can have no such file. */
static char *user_file(const char *name)
{
    AUTO_FREE char *relative = xasprintf(USER_DIR "/%s" SUFFIX, name);

    return is_agent_name(name) ? user_path(USER_CONFIG, relative) : NULL;
}

void definitions_list(struct strvec *names)
{
    AUTO_FREE char *dir = user_path(USER_CONFIG, USER_DIR);
    AUTO_OWNED struct strvec files = {0};

    for (size_t i = 0; i < LENGTH(BUILT_IN); i++)
        vec_push(names, xstrdup(BUILT_IN[i].name));
    if (dir)
        list_path(dir, &files);
    VEC_EACH (char *, file, &files) {
        if (!ends_with(file, SUFFIX))
            continue;
        file[strlen(file) - strlen(SUFFIX)] = '\0';
        if (is_agent_name(file) && !built_in_text(file))
            vec_push(names, xstrdup(file));
    }
    strvec_sort(names);
}

char *definitions_suggest(const char *typed)
{
    AUTO_OWNED struct strvec names = {0};
    struct suggestion suggestion = {.typed = typed};

    definitions_list(&names);
    VEC_EACH (const char *, name, &names)
        suggestion_offer(&suggestion, name);
    return suggestion.best ? xstrdup(suggestion.best) : NULL;
}

bool definition_exists(const char *name)
{
    AUTO_FREE char *path = user_file(name);

    return built_in_text(name) || (path && access(path, F_OK) == 0);
}

bool definition_line_is(const struct definition_line *line, const char *heading, const char *key)
{
    size_t length = strcspn(heading, BLANKS);

    return strcmp(line->key, key) == 0 && strlen(line->section) == length &&
           starts_with(heading, line->section) &&
           strcmp(line->label, heading + length + strspn(heading + length, BLANKS)) == 0;
}

static void line_free(struct definition_line *line)
{
    free(line->section);
    free(line->label);
    free(line->key);
    free(line->value);
    free(line->location);
    free(line);
}

static void drop_lines(struct definition *definition, const char *heading, const char *key)
{
    for (size_t i = definition->lines.count; i-- > 0;) {
        struct definition_line *line = definition->lines.items[i];
        if (definition_line_is(line, heading, key)) {
            vec_remove(&definition->lines, line);
            line_free(line);
        }
    }
}

/* The words of a list, up to a comment that no quote holds. */
static char *list_value(const char *written)
{
    const char *start = written + strspn(written, BLANKS);
    const char *end = start;

    for (const char *at = written; *at; at = end) {
        AUTO_BUF struct buf word = {0};
        size_t blanks = strspn(at, BLANKS);
        if (blanks > 0 && strchr("#;", at[blanks]))
            break;
        end = read_word(at + blanks, &word) ?: strchr(at, '\0');
    }
    return xstrndup(start, (size_t)(end - start));
}

/* A regex or a JSON text may hold "#" and ";". Double quotes around a whole list are dropped. */
static char *line_value(const struct settings_line *written)
{
    static const char *const to_line_end[] = {"own", "command", "set", "default", "acp"};
    const char *start = written->value + strspn(written->value, BLANKS);

    if (definition_key_has_words(written->key) && strpbrk(start, "'\"") &&
        !(*start == '"' && settings_is_quoted(start)))
        return list_value(written->value);
    return settings_value(written->value, IS_ONE_OF(written->key, to_line_end) ? VALUE_TO_LINE_END
                                                                               : VALUE_TO_COMMENT);
}

static int take_line(const struct settings_line *written, void *context)
{
    struct definition *definition = context;
    size_t length = strcspn(written->section, BLANKS);
    const char *label = written->section + length;
    struct definition_line *line =
        NEW(struct definition_line, xstrndup(written->section, length),
            xstrdup(label + strspn(label, BLANKS)), xstrdup(written->key), line_value(written),
            xstrdup(written->location));

    vec_push(&definition->lines, line);
    int r = definition_line_check(line);
    if (r == 0 && !*line->value)
        drop_lines(definition, written->section, written->key);
    return r;
}

static int refuse_name(const char *name)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_BUF struct buf list = {0};

    definitions_list(&names);
    VEC_EACH (const char *, known, &names)
        buf_printf(&list, "%s%s", known_at > 0 ? ", " : "", known);
    return fail(-ENOENT, "there is no agent '%s'; choose from %s, or add one as gym-agents(7) says",
                name, list.data);
}

int definition_load(const char *name, struct definition *definition)
{
    AUTO_FREE char *origin = xasprintf("conf/agents/%s" SUFFIX, name);
    AUTO_FREE char *path = user_file(name);
    AUTO_BUF struct buf built_in = {0};
    AUTO_BUF struct buf own = {0};
    int r = path ? read_path(path, MAX_FILE_SIZE, &own) : -ENOENT;
    bool is_missing = r == -ENOENT || r == -ENOTDIR || (r == -EACCES && access(path, F_OK) < 0);

    if (is_missing && !built_in_text(name))
        return refuse_name(name);
    if (r < 0 && !is_missing)
        return fail_errno(r, "cannot read %s", path);
    definition->name = xstrdup(name);
    buf_add_string(&built_in, built_in_text(name) ?: "");
    r = settings_read(origin, &built_in, take_line, definition);
    return r < 0 ? r : settings_read(path, &own, take_line, definition);
}

void definition_clear(struct definition *definition)
{
    VEC_EACH (struct definition_line *, line, &definition->lines)
        line_free(line);
    vec_clear(&definition->lines);
    free(TAKE_PTR(definition->name));
}

const char *definition_value(const struct definition *definition, const char *heading,
                             const char *key)
{
    const char *value = NULL;

    VEC_EACH (const struct definition_line *, line, &definition->lines) {
        if (definition_line_is(line, heading, key))
            value = line->value;
    }
    return value;
}

void definition_words(const struct definition *definition, const char *heading, const char *key,
                      struct strvec *words)
{
    VEC_EACH (const struct definition_line *, line, &definition->lines) {
        if (definition_line_is(line, heading, key))
            split_quoted_words(line->value, words);
    }
}

bool definition_lists(const struct definition *definition, const char *heading, const char *key,
                      const char *word)
{
    AUTO_OWNED struct strvec patterns = {0};

    definition_words(definition, heading, key, &patterns);
    VEC_EACH (const char *, pattern, &patterns) {
        if (fnmatch(pattern, word, 0) == 0)
            return true;
    }
    return false;
}
