#include "lib/options.h"

#include "lib/log.h"
#include "lib/str.h"

#include <stdio.h>

bool option_next(struct option_reader *reader)
{
    if (reader->error < 0)
        return false;
    if (*reader->rest && !reader->past_separator && strcmp(*reader->rest, "--") == 0) {
        reader->past_separator = true;
        reader->rest++;
    }
    if (!*reader->rest)
        return false;
    char *word = reader->word = *reader->rest++;
    reader->value = NULL;
    reader->is_operand = reader->past_separator || *word != '-';
    snprintf(reader->name, sizeof reader->name, "%.*s", (int)strcspn(word, "="), word);
    reader->suggestion = (struct suggestion){.typed = reader->name};
    return true;
}

static bool is_long(const char *flag)
{
    return starts_with(flag, "--");
}

/* What follows `flag` in the word, or NULL if the word does not begin with it. */
static char *behind(struct option_reader *reader, const char *flag)
{
    if (reader->is_operand || reader->error < 0)
        return NULL;
    /* Every letter is one slip away from every other. */
    if (is_long(flag))
        suggestion_offer(&reader->suggestion, flag);
    return starts_with(reader->word, flag) ? reader->word + strlen(flag) : NULL;
}

bool option_is(struct option_reader *reader, const char *flag)
{
    const char *tail = behind(reader, flag);

    if (tail && *tail == '=')
        reader->error = fail(-EINVAL, "%s takes no value", flag);
    return tail && !*tail;
}

bool option_with_value(struct option_reader *reader, const char *flag)
{
    char *tail = behind(reader, flag);

    if (!tail || (is_long(flag) && *tail && *tail != '='))
        return false;
    if (*tail)
        tail += *tail == '=';
    else if (*reader->rest && !is_long(*reader->rest))
        tail = *reader->rest++;
    if (*tail)
        reader->value = tail;
    else
        reader->error = fail(-EINVAL, "%s needs a value", flag);
    return *tail;
}

void option_refuse(struct option_reader *reader, const char *advice)
{
    const char *best = reader->suggestion.best;

    if (reader->error < 0)
        return;
    if (best)
        reader->error = fail(-EINVAL, "unknown option %s; did you mean %s?", reader->name, best);
    else
        reader->error = fail(-EINVAL, "unknown option %s%s", reader->word, advice);
}
