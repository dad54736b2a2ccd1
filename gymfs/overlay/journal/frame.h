/*
 * The journal's bytes: a header, then checksummed frames. Nothing here touches the disk.
 *
 * The header holds the *sealed* length, which the file had when it was last rewritten and synced.
 * Up to there every fault is damage. Beyond it, a frame that is cut short or runs into a sector of
 * zeros is what a kill or a power cut leaves behind, and the journal ends before it.
 */
#pragma once

#include "lib/buf.h"

#include <stdbool.h>

enum {
    FRAMES_START = 24 /* the length of the header */
};

enum frame_kind {
    FRAME_CHANGE = 1, /* records */
    FRAME_INTENT,     /* an intent check, then records that hold if one step in upper/ succeeded */
    FRAME_CANCEL,     /* the intent just before this failed; any other frame confirms it */
};

struct frame {
    enum frame_kind kind;
    const char *bytes;
    size_t length;
};

/* How far a journal is good. Both lengths are 0 if not even its header is. */
struct valid_range {
    size_t synced;
    size_t good;
    bool ends_in_zeros; /* and frames may have followed them */
};

/* The header of a file that is sealed with this many bytes of frames. */
void frames_add_header(struct buf *file, size_t length);
void frame_add(struct buf *frames, enum frame_kind kind, const struct buf *payload);

/* A negative result means damage. */
typedef int frame_visitor(void *context, const struct frame *frame);
/* `visit` may be NULL. -EUCLEAN for damage; `extent` is set even then. */
int frames_visit(const struct buf *file, frame_visitor *visit, void *context,
                 struct valid_range *extent);
