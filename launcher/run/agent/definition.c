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

static const struct section {
    const char *name;
    const char *keys;
    bool has_label;
} SECTIONS[] = {
    {"program", "name variable install_dir install versions tools login driver acp", false},
    {"options", "with_value continue conversation model prompt once outside", false},
    {"files", "dir moved show named config helpers conversations titles", false},
    {"shell", "found_by names marker own command", false},
    {"key",
     "when provider from base_url custom_headers url header api request login access refresh id "
     "expires_ms lend files",
     true},
    {"run", "when arguments env variables hosts keep set default refuse", true},
};

void split_quoted_words(const char *value, struct strvec *words)
{
    for (const char *at = value; *(at += strspn(at, BLANKS));) {
        struct buf word = {0};
        for (bool is_quoted = false; *at && (is_quoted || !strchr(BLANKS, *at)); at++) {
            if (*at == '\'')
                is_quoted = !is_quoted;
            else
                buf_add_char(&word, *at);
        }
        vec_push(words, buf_take(&word));
    }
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

static int check_word(const char *location, const char *kind, const char *word, const char *known)
{
    AUTO_OWNED struct strvec words = {0};
    struct suggestion suggestion = {.typed = word};

    split_quoted_words(known, &words);
    VEC_EACH (const char *, other, &words) {
        if (strcmp(word, other) == 0)
            return 0;
        suggestion_offer(&suggestion, other);
    }
    if (suggestion.best)
        return fail(-EINVAL, "%s: unknown %s '%s'; did you mean '%s'?", location, kind, word,
                    suggestion.best);
    return fail(-EINVAL, "%s: unknown %s '%s'; gym-agents(7) lists those that may stand here",
                location, kind, word);
}

/* A mistake in these would otherwise leave a section or a command out without a word. */
static int check_value(const struct definition_line *line)
{
    AUTO_OWNED struct strvec words = {0};
    int r = 0;

    if (strcmp(line->key, "dir") == 0 && *line->value && !starts_with(line->value, "~/"))
        return fail(-EINVAL, "%s: dir must start with ~/", line->location);
    if (strcmp(line->key, "when") == 0)
        split_quoted_words(line->value, &words);
    VEC_EACH (const char *, word, &words) {
        word += *word == '!';
        if (r == 0 && *word != '$' && *word != '-' && !strchr(word, ':'))
            r = check_word(line->location, "condition", word,
                           "once tui resume confined bash write read lend");
    }
    return r;
}

static int check_line(const struct definition_line *line)
{
    AUTO_BUF struct buf names = {0};

    if (!*line->section)
        return fail(-EINVAL, "%s: '%s' comes before any [section]", line->location, line->key);
    for (const struct section *section = SECTIONS; section < SECTIONS + LENGTH(SECTIONS);
         section++) {
        buf_printf(&names, "%s ", section->name);
        if (strcmp(line->section, section->name) != 0)
            continue;
        if (*line->label && !section->has_label)
            return fail(-EINVAL, "%s: [%s] takes no name; leave out '%s'", line->location,
                        line->section, line->label);
        return check_value(line) ?: check_word(line->location, "key", line->key, section->keys);
    }
    return check_word(line->location, "section", line->section, names.data);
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

/* A regex or a JSON text may hold "#" and ";". */
static char *line_value(const struct settings_line *written)
{
    static const char *const to_line_end[] = {"own", "command", "set", "default", "acp"};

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
    int r = check_line(line);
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
