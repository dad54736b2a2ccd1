#include "config/settings_values.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/suggest.h"

#include <string.h>
#include <strings.h>

#define PASSTHROUGH "OPENCODE_BWRAP_PASSTHROUGH"
#define BLANKS " \t\n"

static const struct {
    const char *word;
    const char *key;
} DIRECTIVES[] = {{"bind-ro", "bind_ro"}, {"bind-rw", "bind_rw"}, {"path", "path"}, {"env", "env"}};

static int take(struct settings *settings, const char *key, const char *value, const char *origin)
{
    return settings_take(settings, &(struct setting_input){key_find("sandbox", key), value, origin,
                                                           NULL, TRUST_USER});
}

/* The next word, which may be in quotes; NULL at the end of the line or at a comment. */
static const char *take_word(char **rest)
{
    char *start = *rest + strspn(*rest, BLANKS);
    char *quote = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    char *end = quote ? quote : start + strcspn(start, BLANKS);

    if (!*start || *start == '#')
        return NULL;
    *rest = end + (*end != '\0');
    *end = '\0';
    return quote ? start + 1 : start;
}

static int take_bind(struct settings *settings, const char *key, char *rest, const char *location)
{
    const char *source = take_word(&rest);
    const char *destination = take_word(&rest);

    if (!source || take_word(&rest))
        return fail(-EINVAL, "%s: a bind takes SRC [DEST]; put a path with spaces in quotes",
                    location);
    AUTO_FREE char *spec = destination ? xasprintf("%s:%s", source, destination) : xstrdup(source);
    int r = take(settings, key, spec, location);
    if (r < 0)
        return r;
    settings->binds.items[settings->binds.count - 1]->only_dir = true;
    return 0;
}

static int take_directive(struct settings *settings, const char *key, char *rest,
                          const char *location)
{
    if (key_find("sandbox", key)->kind == KEY_BINDS)
        return take_bind(settings, key, rest, location);
    AUTO_FREE char *value =
        settings_value(rest, strcmp(key, "env") == 0 ? VALUE_ASSIGNMENT : VALUE_TO_COMMENT);
    return take(settings, key, value, location);
}

static int on_line(const struct settings_line *line, void *settings)
{
    AUTO_FREE char *text = xstrdup(line->value);
    char *rest = text;
    struct suggestion suggestion = {.typed = take_word(&rest)};

    if (!suggestion.typed)
        return 0;
    for (size_t i = 0; i < LENGTH(DIRECTIVES); i++) {
        if (strcasecmp(suggestion.typed, DIRECTIVES[i].word) == 0)
            return take_directive(settings, DIRECTIVES[i].key, rest, line->location);
        suggestion_offer(&suggestion, DIRECTIVES[i].word);
    }
    if (suggestion.best)
        return fail(-EINVAL, "%s: unknown directive '%s'; did you mean '%s'?", line->location,
                    suggestion.typed, suggestion.best);
    return fail(-EINVAL, "%s: a line starts with one of: bind-ro, bind-rw, path, env, #",
                line->location);
}

int settings_take_bwrap_file(struct settings *settings, const char *file, const struct buf *text)
{
    return settings_read_lines(file, text, on_line, settings);
}

int settings_take_bwrap_variables(struct settings *settings)
{
    const char *names = getenv(PASSTHROUGH);
    AUTO_FREE char *copy = xstrdup(names ? names : "");
    char *rest = copy;

    for (const char *name; (name = take_word(&rest));) {
        int r = take(settings, "env", name, PASSTHROUGH);
        if (r < 0)
            return r;
    }
    return 0;
}
