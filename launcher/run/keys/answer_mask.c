#include "run/keys/answer_mask.h"

#include "lib/alloc.h"
#include "run/keys/credentials.h"

#include <string.h>

void answer_mask_add(struct answer_mask *mask, const char *secret, const char *placeholder)
{
    if (!secret_is_distinctive(secret) || strvec_lists(&mask->secrets, secret))
        return;
    vec_push(&mask->secrets, xstrdup(secret));
    vec_push(&mask->placeholders, xstrdup(placeholder));
}

/* Returns where the first whole secret starts, or `end`, and sets `index` to which it is. */
static const char *find_secret(const struct answer_mask *mask, const char *at, const char *end,
                               size_t *index)
{
    const char *first = end;

    VEC_EACH (const char *, secret, &mask->secrets) {
        const char *found = memmem(at, (size_t)(end - at), secret, strlen(secret));
        if (found && found < first) {
            first = found;
            *index = secret_at;
        }
    }
    return first;
}

/* Returns where the longest tail starts that a secret begins with, or `end`. */
static const char *find_partial_secret(const struct answer_mask *mask, const char *at,
                                       const char *end)
{
    const char *first = end;

    VEC_EACH (const char *, secret, &mask->secrets) {
        size_t longest = strlen(secret) - 1;
        const char *tail = (size_t)(end - at) > longest ? end - longest : at;
        while (tail < first && memcmp(tail, secret, (size_t)(end - tail)) != 0)
            tail++;
        first = tail < first ? tail : first;
    }
    return first;
}

void answer_mask_take(struct answer_mask *mask, const char *bytes, size_t length, struct buf *out)
{
    AUTO_BUF struct buf text = mask->held;
    size_t index = 0;

    mask->held = (struct buf){0};
    buf_add(&text, bytes, length);
    const char *at = text.data;
    const char *end = at + text.length;
    for (const char *found; (found = find_secret(mask, at, end, &index)) < end;) {
        buf_add(out, at, (size_t)(found - at));
        buf_add_string(out, mask->placeholders.items[index]);
        at = found + strlen(mask->secrets.items[index]);
    }
    const char *tail = find_partial_secret(mask, at, end);
    buf_add(out, at, (size_t)(tail - at));
    buf_add(&mask->held, tail, (size_t)(end - tail));
}

void answer_mask_flush(struct answer_mask *mask, struct buf *out)
{
    buf_add(out, mask->held.data ?: "", mask->held.length);
    buf_clear(&mask->held);
}

void answer_mask_clear(struct answer_mask *mask)
{
    vec_free_items(&mask->secrets);
    vec_free_items(&mask->placeholders);
    buf_clear(&mask->held);
}
