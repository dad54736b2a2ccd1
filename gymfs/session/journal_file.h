/*
 * A session's journal as a file: a header, and then checksummed frames. It is only ever appended
 * to, or replaced whole. overlay/journal/journal.h explains what the frames say.
 *
 * The header has the *synced* length, which the file had when it was last rewritten. Up to there
 * every fault is damage. Beyond it, a frame that is truncated or runs into a sector of zeros is
 * what a kill or a power cut leaves behind, and the journal ends before it.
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
    FRAME_INTENT,     /* an intent check, then records that apply if one step in upper/ succeeded */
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

/* Appends the header of a file that is synced with this many bytes of frames. */
void frames_add_header(struct buf *file, size_t length);
void frame_add(struct buf *frames, enum frame_kind kind, const struct buf *payload);

/* A negative result means damage. */
typedef int frame_visitor(void *context, const struct frame *frame);
/*
 * Calls `visit`, which may be NULL, for each good frame. -EUCLEAN for damage; sets `range` anyway.
 */
int frames_visit(const struct buf *file, frame_visitor *visit, void *context,
                 struct valid_range *range);

#define JOURNAL_NAME "journal"

#define MAX_JOURNAL_SIZE ((off_t)16 << 30)

/* On a full disk, how far a change may eat into the space that the journal keeps in reserve. */
enum reserve_level {
    RESERVE_UNTOUCHED,
    RESERVE_FOR_DELETING, /* and for renaming, which needs no other room either */
    RESERVE_FOR_FREEING,  /* deleting a written file frees space, so it may use all of it */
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
/* Whether the journal in this directory is too short to have a frame. */
bool journal_is_blank(int dir_fd);

/* Calls `visit` for each frame. Logs its failures. */
int journal_read(const struct session *session, struct journal *journal, frame_visitor *visit,
                 void *context);
/* Checks the frames only. Logs its failures. */
int journal_verify(const struct session *session);

/* Cuts a torn end off the journal that journal_read() has read, and opens it for appending. */
int journal_begin_writing(const struct session *session, struct journal *journal);
void journal_close(struct journal *journal);

/* Writes the pending frames, and then this one. After a failure only the former stay pending. */
int journal_append(struct journal *journal, enum frame_kind kind, const struct buf *payload);
int journal_flush(struct journal *journal);
/* Keeps disk space allocated ahead. -ENOSPC if what is left of it is not for this level. */
int journal_reserve(struct journal *journal, enum reserve_level level);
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
int journal_truncate_damaged(const struct session *session, enum journal_repair how);
/*
 * Whether journal_truncate_damaged() gives this name to an old journal, or to its temporary file.
 */
bool journal_is_damaged_name(const char *name);
