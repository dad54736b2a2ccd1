#include "lib/glob.h"

#include "lib/alloc.h"
#include "lib/buf.h"

#include <stdint.h>
#include <string.h>

/* A step of a glob is one of these, or else a byte that stands for itself. */
enum {
    STEP_END = 256,
    STEP_STAR,
    STEP_ANY,
    STEP_SET, /* STEP_SET + N is the glob's Nth set */
};

struct byte_set {
    uint8_t bits[32];
};

struct glob {
    struct buf steps; /* of uint32_t */
    struct buf sets;  /* of struct byte_set */
    uint32_t last;    /* of the steps */
};

/* Pairs of first and last byte. As in git, they are ASCII in every locale. */
static const struct {
    const char *name;
    const char *ranges;
} NAMED_CLASSES[] = {
    {"[:alnum:]", "09AZaz"},   {"[:alpha:]", "AZaz"},
    {"[:blank:]", "\t\t  "},   {"[:cntrl:]", "\x01\x1f\x7f\x7f"},
    {"[:digit:]", "09"},       {"[:graph:]", "!~"},
    {"[:lower:]", "az"},       {"[:print:]", " ~"},
    {"[:punct:]", "!/:@[`{~"}, {"[:space:]", "\t\n\r\r  "},
    {"[:upper:]", "AZ"},       {"[:xdigit:]", "09AFaf"},
};

static void add_range(struct byte_set *set, unsigned char first, unsigned char last)
{
    for (unsigned byte = first; byte <= last; byte++)
        set->bits[byte / 8] |= (uint8_t)(1U << byte % 8);
}

/* The next byte, or the one that a backslash escapes. 0 at the end. */
static unsigned char take_byte(const char **text)
{
    if (**text == '\\')
        ++*text;
    return **text ? (unsigned char)*(*text)++ : 0;
}

static bool take_named_class(const char **text, struct byte_set *set)
{
    for (size_t i = 0; i < LENGTH(NAMED_CLASSES); i++) {
        size_t length = strlen(NAMED_CLASSES[i].name);
        if (strncmp(*text, NAMED_CLASSES[i].name, length) != 0)
            continue;
        for (const char *range = NAMED_CLASSES[i].ranges; *range; range += 2)
            add_range(set, (unsigned char)range[0], (unsigned char)range[1]);
        *text += length;
        return true;
    }
    return false;
}

/* "a", or "a-z". A range that runs backwards still holds its first byte. */
static bool take_range(const char **text, struct byte_set *set)
{
    unsigned char first = take_byte(text);
    unsigned char last = first;

    if (**text == '-' && (*text)[1] != ']') {
        ++*text;
        last = take_byte(text);
    }
    add_range(set, first, last > first ? last : first);
    return last != 0;
}

/* Takes all between the brackets, after any "!". The first member may be "]". */
static bool take_members(const char **text, struct byte_set *set)
{
    const char *bracket = *text;

    do {
        if (bracket <= *text)
            bracket = strchrnul(*text, ']');
        bool named = strncmp(*text, "[:", 2) == 0 && bracket > *text + 2 && bracket[-1] == ':';
        if (!(named ? take_named_class(text, set) : take_range(text, set)))
            return false;
    } while (**text != ']');
    ++*text;
    return true;
}

static void add_step(struct glob *glob, uint32_t step)
{
    buf_add(&glob->steps, &step, sizeof step);
    if (step != STEP_END)
        glob->last = step;
}

static bool compile_class(struct glob *glob, const char **text)
{
    struct byte_set set = {0};
    bool inverted = **text == '!' || **text == '^';

    *text += inverted;
    if (!take_members(text, &set))
        return false;
    for (size_t i = 0; inverted && i < sizeof set.bits; i++)
        set.bits[i] = (uint8_t)~set.bits[i];
    add_step(glob, STEP_SET + (uint32_t)(glob->sets.length / sizeof set));
    buf_add(&glob->sets, &set, sizeof set);
    return true;
}

static bool compile_step(struct glob *glob, const char **text)
{
    bool escaped = **text == '\\';
    unsigned char byte = take_byte(text);

    if (escaped || !strchr("[?*", byte)) {
        add_step(glob, byte);
        return byte != 0;
    }
    if (byte == '[')
        return compile_class(glob, text);
    if (byte == '*')
        *text += strspn(*text, "*");
    add_step(glob, byte == '*' ? STEP_STAR : STEP_ANY);
    return true;
}

struct glob *glob_compile(const char **text)
{
    struct glob *glob = xzalloc(sizeof *glob);

    while (**text && **text != '/' && strncmp(*text, "\\/", 2) != 0) {
        if (!compile_step(glob, text)) {
            glob_free(glob);
            return NULL;
        }
    }
    add_step(glob, STEP_END);
    return glob;
}

static bool step_takes(const struct glob *glob, uint32_t step, unsigned char byte)
{
    const struct byte_set *sets = (const void *)glob->sets.data;

    if (step < STEP_SET)
        return step == byte || step == STEP_ANY;
    return sets[step - STEP_SET].bits[byte / 8] >> byte % 8 & 1;
}

/* Only the latest star ever has to take more: what an earlier one could take, it can too. */
bool glob_matches(const struct glob *glob, const char *name, size_t length)
{
    const uint32_t *step = (const void *)glob->steps.data;
    const uint32_t *after_star = NULL;
    size_t star_end = 0;

    /* Most names fail here, without a search for the place where a star ends. */
    if (length > 0 && glob->last < STEP_END && glob->last != (unsigned char)name[length - 1])
        return false;
    for (size_t at = 0; at < length;) {
        if (*step == STEP_STAR) {
            after_star = ++step;
            star_end = at;
        } else if (step_takes(glob, *step, (unsigned char)name[at])) {
            step++;
            at++;
        } else if (after_star) {
            step = after_star;
            at = ++star_end;
        } else {
            return false;
        }
    }
    return step[*step == STEP_STAR] == STEP_END;
}

void glob_free(struct glob *glob)
{
    buf_clear(&glob->steps);
    buf_clear(&glob->sets);
    free(glob);
}
