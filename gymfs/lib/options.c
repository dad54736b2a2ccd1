#include "lib/options.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "lib/suggest.h"

#include <sys/param.h>

int option_set_bool(void *field, UNUSED const char *flag, UNUSED char *value)
{
    *(bool *)field = true;
    return 0;
}

int option_set_string(void *field, UNUSED const char *flag, char *value)
{
    *(const char **)field = value;
    return 0;
}

int option_set_once(void *field, const char *flag, char *value)
{
    const char *earlier = *(const char **)field;

    if (earlier)
        return fail(-EINVAL, "%s is given twice, as '%s' and '%s'; give it once", flag, earlier,
                    value);
    return option_set_string(field, flag, value);
}

int option_append_string(void *field, UNUSED const char *flag, char *value)
{
    vec_push((struct strvec *)field, value);
    return 0;
}

/* Counts `*left` down over the options, those of included tables too, and returns the one at 0. */
static const struct option *skip_options(const struct option *table, size_t *left)
{
    for (const struct option *row = table; row->set || row->include; row++) {
        const struct option *found = row->include ? skip_options(row->include, left) : NULL;
        if (found)
            return found;
        if (row->set && (*left)-- == 0)
            return row;
    }
    return NULL;
}

/* NULL beyond the end. */
static const struct option *option_at(const struct option *table, size_t index)
{
    return skip_options(table, &index);
}

static bool is_long(const char *flag)
{
    return starts_with(flag, "--");
}

bool is_help_flag(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static bool is_spelled(const struct option *option, const char *flag, const char *word)
{
    if (!flag || !starts_with(word, flag))
        return false;

    char next = word[strlen(flag)];
    return next == '\0' || next == '=' || (option->value_name && !is_long(flag));
}

static struct taken_option find_option(const struct option *options, const char *word)
{
    const struct option *option;

    for (size_t i = 0; (option = option_at(options, i)); i++) {
        if (is_spelled(option, option->long_flag, word))
            return (struct taken_option){option, .flag = option->long_flag};
        if (is_spelled(option, option->short_flag, word))
            return (struct taken_option){option, .flag = option->short_flag};
    }
    return (struct taken_option){0};
}

int option_take(const struct option *options, char ***words, void *args, struct taken_option *taken)
{
    *taken = find_option(options, **words);
    const struct option *option = taken->option;
    if (!option)
        return 0;

    char *rest = *(*words)++ + strlen(taken->flag);
    if (!option->value_name && *rest)
        return fail(-EINVAL, "%s takes no value", taken->flag);
    if (option->value_name) {
        if (*rest)
            rest += *rest == '=';
        else if (**words && !is_long(**words))
            rest = *(*words)++;
        if (!*rest)
            return fail(-EINVAL, "%s needs a value", taken->flag);
        taken->value = rest;
    }
    return option->set((char *)args + option->field, taken->flag, taken->value);
}

static struct suggestion suggest(const struct option *options, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    const struct option *option;

    /* Short flags are not offered, because every letter is one typo away from every other. */
    suggestion_offer(&suggestion, "--help");
    for (size_t i = 0; (option = option_at(options, i)); i++) {
        if (option->long_flag)
            suggestion_offer(&suggestion, option->long_flag);
    }
    return suggestion;
}

bool option_is_slip(const struct option *options, const char *name)
{
    struct suggestion suggestion = suggest(options, name);

    return suggestion.best && suggestion.distance > 0 && suggestion.distance <= ONE_TYPO;
}

int option_refuse(const struct option *options, const char *word, const char *advice)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    const char *meant = suggest(options, name).best;

    if (meant)
        return fail(-EINVAL, "unknown option %s; did you mean %s?", name, meant);
    return fail(-EINVAL, "unknown option %s%s", word, advice);
}

int options_parse(const struct option *options, char **words, void *args, struct strvec *operands,
                  const char *advice)
{
    while (*words && strcmp(*words, "--") != 0) {
        struct taken_option taken;
        if (is_help_flag(*words))
            return 1;
        if (**words != '-' || strcmp(*words, "-") == 0) {
            vec_push(operands, *words++);
            continue;
        }
        int r = option_take(options, &words, args, &taken);
        if (r < 0)
            return r;
        if (!taken.option)
            return option_refuse(options, *words, advice);
    }
    while (*words && *++words)
        vec_push(operands, *words);
    return 0;
}

/* "-n, --name NAME", for the caller to free. */
static char *format_flags(const struct option *option)
{
    return xasprintf("%s%s%s%s%s", option->short_flag ?: "",
                     option->short_flag && option->long_flag ? ", " : "", option->long_flag ?: "",
                     option->value_name ? " " : "", option->value_name ?: "");
}

void options_print_help(FILE *out, const struct option *options)
{
    const struct option *option;
    int width = 0;

    for (size_t i = 0; (option = option_at(options, i)); i++) {
        AUTO_FREE char *flags = format_flags(option);
        width = MAX(width, option->help ? (int)strlen(flags) : 0);
    }
    for (size_t i = 0; (option = option_at(options, i)); i++) {
        AUTO_FREE char *flags = format_flags(option);
        for (const char *line = option->help; line && *line;) {
            int length = (int)strcspn(line, "\n");
            fprintf(out, "  %-*s  %.*s\n", width, line == option->help ? flags : "", length, line);
            line += length + (line[length] == '\n');
        }
    }
}
