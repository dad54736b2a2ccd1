#include "overlay/journal/frame.h"

#include "lib/hash.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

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

/* It has a checksum of its own, so that a damaged length cannot pass for a frame cut short. */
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

/* For the first frame that is not good: is that the work of a crash, or damage? */
static int judge_end(const struct buf *file, size_t end, struct valid_range *extent)
{
    if (extent->good < extent->synced)
        return -EUCLEAN;
    if (end > file->length)
        return 0;
    extent->ends_in_zeros = runs_into_zeros(file, extent->good, end);
    return extent->ends_in_zeros ? 0 : -EUCLEAN;
}

int frames_visit(const struct buf *file, frame_visitor *visit, void *context,
                 struct valid_range *extent)
{
    struct file_header header = {0};

    *extent = (struct valid_range){0};
    if (file->length >= sizeof header)
        memcpy(&header, file->data, sizeof header);
    struct file_header expected = file_header_for(le64toh(header.synced));
    if (memcmp(&header, &expected, sizeof header) != 0)
        return -EUCLEAN;

    *extent = (struct valid_range){.synced = le64toh(header.synced), .good = sizeof header};
    for (size_t end;; extent->good = end) {
        struct frame frame;
        if (!parse_frame(file, extent->good, &frame, &end))
            return judge_end(file, end, extent);
        if (visit && visit(context, &frame) < 0)
            return -EUCLEAN;
    }
}
