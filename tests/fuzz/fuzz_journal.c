/*
 * The journal, and its replay. An input is a row of parts, each a kind, a length and those bytes,
 * that follow the sample session's own journal. Checksums are added here, or no mutation would get
 * past them.
 */
#include "fuzz.h"
#include "lib/file.h"
#include "sample_session.h"

#include <sys/param.h>

/* Any other kind is that of a frame. */
enum {
    PART_RAW = 'r',  /* the bytes as they are */
    PART_CUT = 'c',  /* takes as many bytes off the end as it has */
    PART_FLIP = 'f', /* changes the byte that lies so far before the end */
};

static struct session *session;
static struct buf own_journal;

static void add_part(struct buf *file, unsigned char kind, const struct buf *part)
{
    if (kind == PART_RAW)
        buf_add(file, part->data, part->length);
    else if (kind == PART_CUT)
        file->length -= MIN(part->length, file->length);
    else if (kind != PART_FLIP)
        frame_add(file, kind, part);
    else if (part->length < file->length)
        file->data[file->length - 1 - part->length] ^= 1;
}

static void assemble(const struct buf *input, struct buf *file)
{
    buf_add(file, own_journal.data, own_journal.length);
    for (size_t at = 0; at + 2 <= input->length;) {
        size_t length = MIN((unsigned char)input->data[at + 1], input->length - at - 2);
        const struct buf part = {.data = input->data + at + 2, .length = length};
        add_part(file, (unsigned char)input->data[at], &part);
        at += 2 + length;
    }
}

static void require_left_alone(const struct buf *file)
{
    AUTO_BUF struct buf now = {0};

    require(read_file(session->dir_fd, "journal", SIZE_MAX, &now) == 0);
    require(same_bytes(&now, file));
}

/* What opens is compacted, and must then say the same. */
void fuzz_one(const struct buf *input)
{
    AUTO_BUF struct buf file = {0};
    AUTO_BUF struct buf description = {0};
    struct overlay *overlay = NULL;

    if (!session) {
        session = sample_start();
        require(read_file(session->dir_fd, "journal", SIZE_MAX, &own_journal) == 0);
    }
    assemble(input, &file);
    put_bytes(SAMPLE_SESSION "/journal", &file);
    int r = overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r < 0) {
        require(r == -EUCLEAN);
        require_left_alone(&file);
        return;
    }
    sample_describe(overlay, &description);
    overlay_close(&overlay);
    sample_require_reopens(session, &description);
}
