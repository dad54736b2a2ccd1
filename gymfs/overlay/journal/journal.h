/*
 * The journal as a file. It is only ever appended to, or replaced whole. frame.h has its layout,
 * and record.h what it says.
 */
#pragma once

#include "overlay/journal/frame.h"
#include "session/session.h"

#include <sys/types.h>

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
