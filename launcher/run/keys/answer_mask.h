/*
 * Puts placeholders back into an answer as it streams by, because some servers quote the key that
 * they were sent, as in an error. No I/O.
 */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

/* All zeros masks nothing. */
struct answer_mask {
    struct strvec secrets;
    struct strvec placeholders; /* one for each secret */
    struct buf held;            /* the last bytes, which may be the start of a secret */
};

/* Does nothing for a secret that could be an ordinary word. */
void answer_mask_add(struct answer_mask *mask, const char *secret, const char *placeholder);
/* Takes the answer's next bytes, and appends to `out` all that cannot be the start of a secret. */
void answer_mask_take(struct answer_mask *mask, const char *bytes, size_t length, struct buf *out);
/* Appends what was held back, because nothing follows it. */
void answer_mask_flush(struct answer_mask *mask, struct buf *out);
void answer_mask_clear(struct answer_mask *mask);
