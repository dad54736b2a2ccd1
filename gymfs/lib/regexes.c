#include "lib/regexes.h"

#include "lib/alloc.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <sys/param.h>

enum {
    MAX_STEPS = 1000000
};

struct regex {
    pcre2_code *code; /* NULL if it is malformed */
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

struct match_span {
    size_t start;
    size_t end;
};

static struct regex *compile(const char *line)
{
    struct regex *regex = xzalloc(sizeof *regex);
    PCRE2_SIZE offset = 0;
    int error = 0;

    regex->code = pcre2_compile((PCRE2_SPTR)line, PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE, &error,
                                &offset, NULL);
    regex->match = allocated(pcre2_match_data_create(1, NULL));
    regex->limits = allocated(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(regex->limits, MAX_STEPS);
    if (regex->code)
        pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    return regex;
}

static const struct regex *regex_at(struct regexes *regexes, size_t index)
{
    if (index == regexes->compiled.count)
        vec_push(&regexes->compiled, compile(regexes->lines->items[index]));
    return regexes->compiled.items[index];
}

/* Moves `span` on to the next match. */
static int find(const struct regex *regex, const struct buf *text, struct match_span *span)
{
    if (!regex->code || span->end >= text->length)
        return PCRE2_ERROR_NOMATCH;
    int r = pcre2_match(regex->code, (PCRE2_SPTR)text->data, text->length, span->end, 0,
                        regex->match, regex->limits);
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(regex->match);

    if (r >= 0)
        *span = (struct match_span){found[0], MIN(MAX(found[1], found[0] + 1), text->length)};
    return r;
}

bool regexes_match(struct regexes *regexes, const struct buf *text)
{
    for (size_t i = 0; text->length > 0 && i < regexes->lines->count; i++) {
        if (find(regex_at(regexes, i), text, &(struct match_span){0}) != PCRE2_ERROR_NOMATCH)
            return true;
    }
    return false;
}

static void blank(struct buf *text, struct match_span span)
{
    for (char *at = text->data + span.start; at < text->data + span.end; at++) {
        if (*at != '\n' && *at != '\r')
            *at = ' ';
    }
}

bool regexes_blank(struct regexes *regexes, struct buf *text)
{
    bool had_any = false;

    for (size_t i = 0; text->length > 0 && i < regexes->lines->count; i++) {
        for (struct match_span span = {0}; find(regex_at(regexes, i), text, &span) >= 0;
             had_any = true)
            blank(text, span);
    }
    return had_any;
}

void regexes_clear(struct regexes *regexes)
{
    VEC_EACH (struct regex *, regex, &regexes->compiled) {
        pcre2_code_free(regex->code);
        pcre2_match_data_free(regex->match);
        pcre2_match_context_free(regex->limits);
    }
    vec_free_items(&regexes->compiled);
}
