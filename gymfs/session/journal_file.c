#include "session/journal_file.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/str.h"
#include "session/session_dir.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define MAGIC "gymjrnl\n"

enum {
    SECTOR = 512
};

/* On disk, numbers are little-endian. */
struct file_header {
    char magic[8];
    uint64_t synced;
    uint64_t checksum;
};

_Static_assert(sizeof(struct file_header) == FRAMES_START, "frames follow the header");

/* It has a checksum of its own, so that a damaged length cannot pass for a truncated frame. */
struct frame_header {
    uint32_t length;
    uint32_t kind;
    uint32_t payload_checksum;
    uint32_t checksum;
};

static struct file_header file_header_for(size_t synced)
{
    struct file_header header = {.magic = MAGIC, .synced = htole64(synced)};

    header.checksum = htole64(hash_bytes(&header, offsetof(struct file_header, checksum)));
    return header;
}

void frames_add_header(struct buf *file, size_t length)
{
    struct file_header header = file_header_for(sizeof header + length);

    buf_add(file, &header, sizeof header);
}

static uint32_t checksum_of(const void *bytes, size_t length)
{
    return htole32((uint32_t)hash_bytes(bytes, length));
}

void frame_add(struct buf *frames, enum frame_kind kind, const struct buf *payload)
{
    struct frame_header header = {
        .length = htole32((uint32_t)payload->length),
        .kind = htole32(kind),
        .payload_checksum = checksum_of(payload->data, payload->length),
    };

    header.checksum = checksum_of(&header, offsetof(struct frame_header, checksum));
    buf_add(frames, &header, sizeof header);
    buf_add(frames, payload->data, payload->length);
}

/* Sets `end` to where the frame at `start` ends, as far as that can be told, even if it is bad. */
static bool parse_frame(const struct buf *file, size_t start, struct frame *frame, size_t *end)
{
    struct frame_header header;

    *end = start + sizeof header;
    if (*end > file->length)
        return false;
    memcpy(&header, file->data + start, sizeof header);
    if (header.checksum != checksum_of(&header, offsetof(struct frame_header, checksum)))
        return false;
    *frame = (struct frame){le32toh(header.kind), file->data + *end, le32toh(header.length)};
    *end += frame->length;
    return *end <= file->length &&
           header.payload_checksum == checksum_of(frame->bytes, frame->length);
}

static bool runs_into_zeros(const struct buf *file, size_t start, size_t end)
{
    static const char zeros[SECTOR];

    for (size_t at = start, next; at < end; at = next) {
        next = MIN((at / SECTOR + 1) * SECTOR, file->length);
        if (memcmp(file->data + at, zeros, next - at) == 0)
            return true;
    }
    return false;
}

int frames_visit(const struct buf *file, frame_visitor *visit, void *context,
                 struct valid_range *range)
{
    struct file_header header = {0};

    *range = (struct valid_range){0};
    if (file->length >= sizeof header)
        memcpy(&header, file->data, sizeof header);
    struct file_header expected = file_header_for(le64toh(header.synced));
    if (memcmp(&header, &expected, sizeof header) != 0)
        return -EUCLEAN;

    *range = (struct valid_range){.synced = le64toh(header.synced), .good = sizeof header};
    size_t end;
    for (struct frame frame; parse_frame(file, range->good, &frame, &end); range->good = end) {
        if (visit && visit(context, &frame) < 0)
            return -EUCLEAN;
    }
    /* The first bad frame is damage, unless a crash can explain it. */
    if (range->good < range->synced)
        return -EUCLEAN;
    if (end > file->length)
        return 0;
    range->ends_in_zeros = runs_into_zeros(file, range->good, end);
    return range->ends_in_zeros ? 0 : -EUCLEAN;
}

#define TEMP_NAME "work/journal"
#define DAMAGED_NAME JOURNAL_NAME ".damaged" /* then ".2", ".3" and so on */

enum {
    RESERVE = 1 << 20
};

static int read_whole(const struct session *session, struct buf *file, struct timespec *modified)
{
    AUTO_CLOSE int fd = open_regular(session->dir_fd, JOURNAL_NAME);
    struct stat st;

    if (fd < 0)
        return fd;
    if (fstat(fd, &st) < 0)
        return negative_errno();
    *modified = st.st_mtim;
    return st.st_size > MAX_JOURNAL_SIZE ? -EFBIG : read_all(fd, SIZE_MAX, file);
}

int journal_read(const struct session *session, struct journal *journal, frame_visitor *visit,
                 void *context)
{
    AUTO_BUF struct buf file = {0};
    struct valid_range range;
    int r = read_whole(session, &file, &journal->modified);

    if (r == -ENOENT)
        return session_damaged(session, "its journal is missing");
    if (r == -EFBIG)
        return fail(r,
                    "%s/" JOURNAL_NAME " is larger than any that gym writes; the session's files "
                    "are plain files in %s/upper",
                    session->dir, session->dir);
    if (r < 0)
        return fail_errno(r, "cannot read %s/" JOURNAL_NAME, session->dir);
    r = frames_visit(&file, visit, context, &range);
    journal->synced = (off_t)range.synced;
    journal->length = (off_t)range.good;
    journal->ended_in_zeros = range.ends_in_zeros;
    if (r == 0)
        return 0;
    AUTO_FREE char *cause = xasprintf("its journal cannot be read past byte %zu", range.good);
    return session_damaged(session, cause);
}

int journal_verify(const struct session *session)
{
    return journal_read(session, &(struct journal){0}, NULL, NULL);
}

int journal_create(const struct session *session)
{
    AUTO_BUF struct buf header = {0};

    frames_add_header(&header, 0);
    return replace_file(session->dir_fd, JOURNAL_NAME, header.data, header.length, false);
}

bool journal_is_blank(int dir_fd)
{
    struct stat st;

    return fstatat(dir_fd, JOURNAL_NAME, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
           st.st_size <= FRAMES_START;
}

/* Asks only for what is missing: on tmpfs, a call that fails gives back all of its range. */
static bool reserve(struct journal *journal, off_t length)
{
    off_t start = MAX(journal->reserved, journal->length);
    off_t end = journal->length + length;

    /* A file system that cannot allocate ahead just goes without a reserve. */
    if (end > start && fallocate(journal->fd, FALLOC_FL_KEEP_SIZE, start, end - start) < 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return false;
    journal->reserved = MAX(start, end);
    return true;
}

int journal_reserve(struct journal *journal, enum reserve_level level)
{
    off_t must_stay = level == RESERVE_UNTOUCHED ? RESERVE / 2 : RESERVE / 16;

    /* The other half is for deleting, so that no session ever outgrows its reader. */
    if (journal->length > MAX_JOURNAL_SIZE / 2 && level != RESERVE_FOR_FREEING)
        return -ENOSPC;
    if (journal->reserved - journal->length > RESERVE / 2 || reserve(journal, RESERVE))
        return 0;
    return level == RESERVE_FOR_FREEING || reserve(journal, must_stay) ? 0 : -ENOSPC;
}

int journal_begin_writing(const struct session *session, struct journal *journal)
{
    struct stat st;

    journal->fd = open_beneath(session->dir_fd, JOURNAL_NAME, O_WRONLY, 0);
    if (journal->fd < 0)
        return journal->fd;
    if (fstat(journal->fd, &st) < 0)
        return negative_errno();
    if (st.st_size > journal->length && ftruncate(journal->fd, journal->length) < 0)
        return negative_errno();
    journal_reserve(journal, RESERVE_UNTOUCHED);
    return 0;
}

void journal_close(struct journal *journal)
{
    close_fd(&journal->fd);
    buf_clear(&journal->pending);
}

int journal_flush(struct journal *journal)
{
    int r =
        pwrite_all(journal->fd, journal->pending.data, journal->pending.length, journal->length);

    if (r < 0) {
        /* Half a frame behind a later, shorter one would read as damage. */
        if (ftruncate(journal->fd, journal->length) == 0)
            journal->reserved = 0;
        return r;
    }
    journal->length += (off_t)journal->pending.length;
    journal->pending.length = 0;
    journal->writes++;
    return 0;
}

int journal_append(struct journal *journal, enum frame_kind kind, const struct buf *payload)
{
    size_t pending = journal->pending.length;

    frame_add(&journal->pending, kind, payload);
    int r = journal_flush(journal);
    if (r < 0)
        journal->pending.length = pending;
    return r;
}

static int write_whole(struct journal *journal, const struct buf *frames)
{
    AUTO_BUF struct buf header = {0};
    int r = journal_reserve(journal, RESERVE_UNTOUCHED);

    if (r < 0)
        return r;
    frames_add_header(&header, frames->length);
    r = write_all(journal->fd, header.data, header.length);
    if (r < 0)
        return r;
    r = write_all(journal->fd, frames->data, frames->length);
    if (r < 0)
        return r;
    return checked(fsync(journal->fd));
}

int journal_rewrite(const struct session *session, struct journal *journal,
                    const struct buf *frames)
{
    off_t length = FRAMES_START + (off_t)frames->length;
    struct journal fresh = {.synced = length, .length = length, .writes = journal->writes};

    fresh.fd = open_beneath(session->dir_fd, TEMP_NAME, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    int r = fresh.fd < 0 ? fresh.fd : write_whole(&fresh, frames);
    if (r == 0)
        r = checked(renameat(session->dir_fd, TEMP_NAME, session->dir_fd, JOURNAL_NAME));
    if (r < 0) {
        journal_close(&fresh);
        unlinkat(session->dir_fd, TEMP_NAME, 0);
        return r;
    }
    journal_close(journal);
    *journal = fresh;
    return session_dir_sync(session->dir_fd);
}

bool journal_is_damaged_name(const char *name)
{
    if (!starts_with(name, DAMAGED_NAME))
        return false;
    const char *rest = name + strlen(DAMAGED_NAME);
    size_t digits = *rest == '.' ? strspn(rest + 1, "0123456789") : 0;

    rest += digits > 0 ? 1 + digits : 0;
    return !*rest || strcmp(rest, ".new") == 0;
}

/* Saves the damaged journal under the first free name. The session's lock keeps that name free. */
static int keep_damaged(int dir_fd, const struct buf *file)
{
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *name =
            number == 1 ? xstrdup(DAMAGED_NAME) : xasprintf(DAMAGED_NAME ".%u", number);
        struct stat st;
        int r = checked(fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW));
        if (r < 0)
            return r == -ENOENT ? replace_file(dir_fd, name, file->data, file->length, true) : r;
    }
}

/*
 * A compaction writes all masks before the names that go with them. So a part of one would turn
 * renamed files into deleted ones, and it is kept either whole or not at all.
 */
int journal_truncate_damaged(const struct session *session, enum journal_repair how)
{
    AUTO_BUF struct buf file = {0};
    struct timespec modified;
    struct valid_range range = {0};
    struct buf frames = {0};
    int r = read_whole(session, &file, &modified);

    if (r < 0 && r != -ENOENT)
        return fail_errno(r, "cannot read %s/" JOURNAL_NAME, session->dir);
    if (r == 0 && how == KEEP_GOOD_FRAMES && frames_visit(&file, NULL, NULL, &range) == 0)
        return 0;
    if (range.good > 0 && range.good >= range.synced)
        frames =
            (struct buf){.data = file.data + FRAMES_START, .length = range.good - FRAMES_START};
    AUTO(journal_close) struct journal fresh = {.fd = -1};
    r = file.length == 0 ? 0 : keep_damaged(session->dir_fd, &file);
    if (r == 0)
        r = journal_rewrite(session, &fresh, &frames);
    if (r < 0)
        return fail_errno(r, "cannot write to the session in %s", session->dir);
    log_warning("session %s: %s deletions, renames and changes of mode went with the journal; "
                "the project's files show in their place",
                session->name, frames.length > 0 ? "the later" : "all");
    return 0;
}
