#include "overlay/read_log.h"

#include "git/git_cmd.h"
#include "git/index.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/varint.h"
#include "overlay/overlay_internal.h"
#include "overlay/pin/pin.h"
#include "session/journal_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

static const char LIST_NAME[] = "reads";
static const char BYTES_NAME[] = "versions";

enum {
    MAX_VERSION_SIZE = 1 << 20,
    /* One search can read a whole project, and must leave room for what the user edits later. */
    MAX_BYTES_FOR_OLD = 16 << 20,
    MAX_BYTES = 64 << 20,
    MAX_PENDING_RECORDS = 32 << 10,
    MAX_PENDING_BYTES = 256 << 10,
};

struct listed_read {
    struct table_link link; /* by the hash of the path */
    struct read_version read;
    uint64_t number;
};

DEFINE_VEC(listed_read_vec, struct listed_read);

struct read_log {
    struct table listed;
    bool exists;
    struct buf pending;       /* records */
    struct buf pending_bytes; /* they end at `bytes_length` */
    int list_fd;
    int bytes_fd;
    off_t list_length;
    uint64_t bytes_length;
};

static void put_read(struct buf *out, uint64_t path_hash, const struct read_version *read)
{
    put_number(out, read->kind);
    put_number(out, path_hash);
    put_number(out, read->size);
    put_time(out, read->mtime);
    put_name(out, object_id_name(&read->id).text);
    put_number(out, read->has_bytes);
    if (!read->has_bytes)
        return;
    put_number(out, read->offset);
    put_number(out, read->checksum);
}

static struct read_version get_read(struct varint_reader *in, uint64_t *path_hash)
{
    struct read_version read = {.kind = get_number(in) & 7};

    *path_hash = get_number(in);
    read.size = get_number(in);
    read.mtime = get_time(in);
    AUTO_FREE char *id = get_text(in);
    read.id = object_id_parse(id ?: "");
    read.has_bytes = get_number(in) != 0;
    read.offset = read.has_bytes ? get_number(in) : 0;
    read.checksum = read.has_bytes ? get_number(in) : 0;
    return read;
}

static void add_to_table(struct read_log *reads, uint64_t path_hash,
                         const struct read_version *read)
{
    struct listed_read *listed =
        NEW(struct listed_read, .read = *read, .number = reads->listed.count);

    table_add(&reads->listed, &listed->link, path_hash);
    if (read->has_bytes)
        reads->bytes_length = MAX(reads->bytes_length, read->offset + read->size);
}

static int list_frame(void *reads, const struct frame *frame)
{
    struct varint_reader in = {.at = frame->bytes, .end = frame->bytes + frame->length};

    while (!in.bad && in.at < in.end) {
        uint64_t path_hash;
        struct read_version read = get_read(&in, &path_hash);
        if (!in.bad)
            add_to_table(reads, path_hash, &read);
    }
    return 0;
}

/* The log is read at its first use, so that it does not delay a start. */
static struct read_log *get_log(struct overlay *overlay)
{
    AUTO_BUF struct buf file = {0};
    struct valid_range range;

    if (overlay->reads)
        return overlay->reads;
    struct read_log *reads = overlay->reads = NEW(struct read_log, .list_fd = -1, .bytes_fd = -1);
    reads->exists = read_file(overlay->session->dir_fd, LIST_NAME, SIZE_MAX, &file) != -ENOENT;
    frames_visit(&file, list_frame, reads, &range);
    reads->list_length = (off_t)range.good;
    return reads;
}

void read_log_flush(struct overlay *overlay)
{
    struct read_log *reads = overlay->reads;
    int dir_fd = overlay->session->dir_fd;
    AUTO_BUF struct buf frames = {0};

    if (!reads || reads->pending.length == 0)
        return;
    struct buf *bytes = &reads->pending_bytes;
    if (bytes->length > 0 && reads->bytes_fd < 0)
        reads->bytes_fd = open_beneath(dir_fd, BYTES_NAME, O_WRONLY | O_CREAT, 0600);
    if (bytes->length > 0 && reads->bytes_fd >= 0)
        pwrite_all(reads->bytes_fd, bytes->data, bytes->length,
                   (off_t)(reads->bytes_length - bytes->length));
    buf_clear(bytes);
    if (reads->list_fd < 0) {
        reads->list_fd = open_beneath(dir_fd, LIST_NAME, O_WRONLY | O_CREAT, 0600);
        if (reads->list_fd < 0 || ftruncate(reads->list_fd, reads->list_length) < 0)
            return;
    }
    if (reads->list_length == 0)
        frames_add_header(&frames, 0);
    frame_add(&frames, FRAME_CHANGE, &reads->pending);
    if (pwrite_all(reads->list_fd, frames.data, frames.length, reads->list_length) < 0)
        return;
    reads->list_length += (off_t)frames.length;
    reads->pending.length = 0;
}

static void add_version(struct overlay *overlay, const char *path, const struct read_version *read)
{
    struct read_log *reads = get_log(overlay);
    size_t before = reads->pending.length;

    add_to_table(reads, hash_string(path), read);
    put_read(&reads->pending, hash_string(path), read);
    if (reads->pending.length / MAX_PENDING_RECORDS != before / MAX_PENDING_RECORDS ||
        reads->pending_bytes.length > MAX_PENDING_BYTES)
        read_log_flush(overlay);
}

int read_log_begin(struct overlay *overlay)
{
    struct session *session = overlay->session;
    AUTO_VEC struct lower_vec lowers = {0};
    AUTO_BUF struct buf records = {0};
    AUTO_BUF struct buf file = {0};
    int r = checked(faccessat(session->dir_fd, LIST_NAME, F_OK, AT_SYMLINK_NOFOLLOW));

    if (r != -ENOENT)
        return r;
    lower_collect(overlay->project, &lowers);
    VEC_EACH (const struct lower *, lower, &lowers) {
        struct stat_data was = lower_mask(lower).was;
        AUTO_FREE char *path = S_ISREG(was.mode) ? lower_path(lower) : NULL;
        if (path)
            put_read(&records, hash_string(path),
                     &(struct read_version){.size = was.size, .mtime = was.mtime});
    }
    if (records.length > 0) {
        frames_add_header(&file, 0);
        frame_add(&file, FRAME_CHANGE, &records);
    }
    r = session->is_old_format ? session_save(session) : 0;
    if (r < 0)
        return r;
    return replace_file(session->dir_fd, LIST_NAME, file.data, file.length, file.length > 0);
}

void read_log_close(struct overlay *overlay)
{
    read_log_flush(overlay);
    AUTO_FREE struct read_log *reads = TAKE_PTR(overlay->reads);
    AUTO_OWNED struct listed_read_vec all = {0};

    if (!reads)
        return;
    TABLE_EACH (link, &reads->listed)
        vec_push(&all, CONTAINER_OF(link, struct listed_read, link));
    table_clear(&reads->listed);
    buf_clear(&reads->pending);
    buf_clear(&reads->pending_bytes);
    close_fd(&reads->list_fd);
    close_fd(&reads->bytes_fd);
}

bool read_is_of(const struct read_version *read, const struct stat_data *file)
{
    return read->kind <= READ_MERGED && read->size == file->size &&
           same_time(read->mtime, file->mtime);
}

static bool is_listed(struct overlay *overlay, const char *path, const struct stat_data *file,
                      enum read_kind at_least)
{
    TABLE_MATCHES (link, &get_log(overlay)->listed, hash_string(path)) {
        const struct read_version *read = &CONTAINER_OF(link, struct listed_read, link)->read;
        if (read->kind >= at_least && read_is_of(read, file))
            return true;
    }
    return false;
}

/* The version's contents are in `bytes`, or else in the file `fd`, or else nowhere. */
static void keep_bytes(struct overlay *overlay, const char *path, const struct stat_data *file,
                       const char *bytes, int fd, struct read_version *read)
{
    struct read_log *reads = get_log(overlay);
    uint64_t max = is_later(file->ctime, overlay->session->created) ? MAX_BYTES : MAX_BYTES_FOR_OLD;

    if (file->size > MAX_VERSION_SIZE || reads->bytes_length + file->size > max ||
        !may_be_source(overlay, path, file))
        return;
    char *room = buf_reserve(&reads->pending_bytes, file->size);
    if (bytes)
        memcpy(room, bytes, file->size);
    else if (fd < 0 || pread_full(fd, room, file->size, 0) != (ssize_t)file->size)
        return;
    if (looks_binary(room, file->size))
        return;
    read->has_bytes = true;
    read->offset = reads->bytes_length;
    read->checksum = hash_bytes(room, file->size);
    buf_advance(&reads->pending_bytes, file->size);
}

static bool is_logged_node(const struct overlay *overlay, const struct node *node)
{
    return overlay->writable && !overlay->is_kept && !node->in_upper && node->origin &&
           !lower_is_in_git(overlay, node->origin);
}

static void note_version(struct overlay *overlay, const struct lower *lower, const struct stat *st,
                         const char *bytes, int fd)
{
    AUTO_FREE char *path = lower_path(lower);
    struct stat_data file = stat_data_of(st);

    if (is_listed(overlay, path, &file, READ_FILE))
        return;

    struct read_version read = {READ_FILE, file.size, .mtime = file.mtime};
    const struct object_id *blob = index_table_find_blob(overlay_index(overlay), path, st);
    if (blob)
        read.id = *blob;
    else
        keep_bytes(overlay, path, &file, bytes, fd, &read);
    add_version(overlay, path, &read);
}

void read_log_note(struct overlay *overlay, const struct node *node, int fd)
{
    struct stat st;

    if (is_logged_node(overlay, node) && fstat(fd, &st) == 0)
        note_version(overlay, node->origin, &st, NULL, fd);
}

void read_log_note_whole(struct overlay *overlay, const struct node *node, const struct stat *st,
                         const char *bytes)
{
    if (is_logged_node(overlay, node))
        note_version(overlay, node->origin, st, bytes, -1);
}

void read_log_note_merged(struct overlay *overlay, const char *path,
                          const struct stat_data *version, int fd)
{
    struct read_version read = {READ_MERGED, version->size, .mtime = version->mtime};

    if (is_listed(overlay, path, version, READ_MERGED))
        return;
    /* A merge of what was built or installed would use up the room. */
    if (!patterns_match(&overlay->large, path, false) ||
        index_table_has(overlay_index(overlay), path))
        keep_bytes(overlay, path, version, NULL, fd, &read);
    add_version(overlay, path, &read);
}

void read_log_note_brought(struct overlay *overlay, const char *path,
                           const struct stat_data *version, int fd)
{
    struct read_version read = {READ_FILE, version->size, .mtime = version->mtime};

    if (is_listed(overlay, path, version, READ_FILE))
        return;
    keep_bytes(overlay, path, version, NULL, fd, &read);
    add_version(overlay, path, &read);
}

void read_log_note_marked(struct overlay *overlay, const struct lower *base)
{
    AUTO_FREE char *path = lower_path(base);
    struct stat_data was = lower_mask(base).was;

    add_version(overlay, path, &(struct read_version){READ_MARKED, was.size, .mtime = was.mtime});
}

void read_log_note_none(struct overlay *overlay, const char *path)
{
    if (table_find(&get_log(overlay)->listed, hash_string(path)))
        add_version(overlay, path, &(struct read_version){.kind = READ_NONE});
}

void read_log_note_head(struct overlay *overlay, struct lower *git_dir)
{
    if (pin_holds(overlay, git_dir))
        return;
    AUTO_FREE char *inside = lower_path(git_dir);
    AUTO_FREE char *path = path_normalize(overlay->session->project, inside);
    AUTO_BUF struct buf answer = {0};
    const struct git_cmd cmd = {
        .dir = "/", .args = WORDS("--git-dir", path, "rev-parse", "--quiet", "--verify", "HEAD")};

    if (git_capture(&cmd, &answer) == 0 && answer.data)
        add_version(overlay, path,
                    &(struct read_version){READ_HEAD, .id = object_id_parse(answer.data)});
}

bool read_log_exists(struct overlay *overlay)
{
    return get_log(overlay)->exists;
}

static int compare_ages(const void *a, const void *b)
{
    uint64_t left =
        CONTAINER_OF(*(struct read_version *const *)a, struct listed_read, read)->number;
    uint64_t right =
        CONTAINER_OF(*(struct read_version *const *)b, struct listed_read, read)->number;

    return (left > right) - (left < right);
}

void read_log_find(struct overlay *overlay, const char *path, struct read_version_vec *found)
{
    TABLE_MATCHES (link, &get_log(overlay)->listed, hash_string(path))
        vec_push(found, &CONTAINER_OF(link, struct listed_read, link)->read);
    vec_sort(found, compare_ages);
}

int read_log_load_bytes(const struct overlay *overlay, const struct read_version *read,
                        struct buf *out)
{
    if (!read->has_bytes || read->size > MAX_VERSION_SIZE)
        return -ENODATA;

    AUTO_CLOSE int fd = open_regular(overlay->session->dir_fd, BYTES_NAME);
    char *room = buf_reserve(out, read->size);
    if (fd < 0 || pread_full(fd, room, read->size, (off_t)read->offset) != (ssize_t)read->size ||
        hash_bytes(room, read->size) != read->checksum)
        return -ENODATA;
    buf_advance(out, read->size);
    return 0;
}

struct object_id read_log_find_head(struct overlay *overlay, const char *git_dir)
{
    AUTO_VEC struct read_version_vec found = {0};

    read_log_find(overlay, git_dir, &found);
    const struct read_version *last = vec_pop(&found);
    return last ? last->id : (struct object_id){0};
}
