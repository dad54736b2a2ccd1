/*
 * The journal's bytes: a header, then checksummed frames. Nothing here touches the disk.
 *
 * The header holds the *sealed* length, which the file had when it was last rewritten and synced.
 * Up to there every fault is damage. Beyond it, a frame that is cut short or runs into a sector of
 * zeros is what a kill or a power cut leaves behind, and the journal ends before it.
 */
#pragma once

#include "lib/buf.h"
#include "session/session.h"

#include <stdbool.h>
#include <sys/types.h>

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

/*
 * The journal as a file. It is only ever appended to, or replaced whole. frame.h has its layout,
 * and record.h what it says.
 */

#define JOURNAL_NAME "journal"

#define MAX_JOURNAL_SIZE ((off_t)16 << 30)

/* On a full disk, how far a change may eat into the space that the journal keeps in reserve. */
enum reserve_level {
    RESERVE_UNTOUCHED,
    RESERVE_FOR_DELETING, /* and for renaming, which needs no other room either */
    RESERVE_FOR_FREEING, /* deleting a written file is the way out, so the last of it is for that */
};

struct journal {
    int fd;
    off_t synced;             /* the length in the header */
    off_t length;             /* where the next frame goes */
    off_t reserved;           /* disk space is allocated up to here */
    struct timespec modified; /* when it was read: the time of its last write */
    bool ended_in_zeros;      /* when it was read; frames may have followed them */
    struct buf pending;       /* frames that go out with the next write */
    uint64_t writes; /* rises with each write, so that an idle journal need not be synced */
};

int journal_create(const struct session *session);
/* Whether the one in this folder is too short to hold a frame. */
bool journal_is_blank(int dir_fd);

/* Calls `visit` for each frame. Logs its failures. */
int journal_read(const struct session *session, struct journal *journal, frame_visitor *visit,
                 void *context);
/* Checks the frames only. Logs its failures. */
int journal_verify(const struct session *session);

/* After journal_read(): cuts a torn end off, and gets ready to append. */
int journal_begin_writing(const struct session *session, struct journal *journal);
void journal_close(struct journal *journal);

/* Writes what is pending, and then this frame. After a failure only the former is still pending. */
int journal_append(struct journal *journal, enum frame_kind kind, const struct buf *payload);
int journal_flush(struct journal *journal);
/* Keeps disk space allocated ahead. -ENOSPC if what is left of it is not for this claim. */
int journal_reserve(struct journal *journal, enum reserve_level claim);
/* Replaces all frames, durably and in one rename. */
int journal_rewrite(const struct session *session, struct journal *journal,
                    const struct buf *frames);

enum journal_repair {
    KEEP_GOOD_FRAMES,
    KEEP_NO_FRAMES,
};

/*
 * Replaces a damaged or missing journal with the frames before the damage, and keeps the old one
 * beside it, under a name that no earlier one has. Logs what it did, and its failures.
 */
int journal_truncate_damaged(const struct session *session, enum journal_repair salvage);
/* Whether it is such a name, or what a kill leaves of one that was being written. */
bool journal_is_damaged_name(const char *name);
