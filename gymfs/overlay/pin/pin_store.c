/* A pin's two files: the list of its entries, and the data that it has saved. Both only grow. */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/varint.h"
#include "overlay/pin/pin_internal.h"
#include "session/journal_file.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define LIST_SUFFIX ".list"
#define DATA_SUFFIX ".data"
#define EMPTY_DIR "empty"

enum {
    MAX_FRAME_SIZE = 1 << 20,
    CHUNK_SIZE = 64 << 10,
};

enum pin_record {
    RECORD_REPOSITORY = 1,
    RECORD_ENTRY,
};

static int open_part(int dir_fd, const char *name, const char *suffix, int flags)
{
    AUTO_FREE char *file = xasprintf("%s%s", name, suffix);

    return open_beneath(dir_fd, file, flags, flags & O_CREAT ? 0600 : 0);
}

static void put_id(struct buf *out, const struct object_id *id)
{
    put_name(out, object_id_name(id).text);
}

static struct object_id get_id(struct varint_reader *in)
{
    AUTO_FREE char *text = get_text(in);

    return object_id_parse(text ?: "");
}

static void queue_repository(struct pin *pin, const struct pin_repository *repository)
{
    put_number(&pin->pending, RECORD_REPOSITORY);
    put_name(&pin->pending, repository->top);
    put_name(&pin->pending, repository->git_dir);
    put_name(&pin->pending, repository->common_dir);
    put_name(&pin->pending, repository->links);
    put_id(&pin->pending, &repository->head);
}

static void read_repository(struct pin *pin, struct varint_reader *in)
{
    struct pin_repository *repository = NEW(struct pin_repository, .overlay = pin->overlay);

    vec_push(&pin->repositories, repository);
    repository->top = get_text(in);
    repository->git_dir = get_text(in);
    repository->common_dir = get_text(in);
    repository->links = get_text(in);
    repository->head = get_id(in);
}

static void give_number(struct pin *pin, struct pin_entry *entry)
{
    if (entry->number)
        return;
    vec_push(&pin->stored, entry);
    entry->number = pin->stored.count;
}

void pin_queue(struct pin *pin, struct pin_entry *entry)
{
    const struct pin_version *version = &entry->version;
    struct buf *out = &pin->pending;

    give_number(pin, entry);
    put_number(out, RECORD_ENTRY);
    put_number(out, entry->parent ? entry->parent->number : 0);
    if (entry->parent)
        put_name(out, entry->name);
    put_number(out, version->kind);
    put_number(out, version->flags);
    if (!pin_kind_has_stat(version->kind))
        return;
    put_stat_data(out, &version->stat);
    put_number(out, version->uid);
    put_number(out, version->gid);
    put_number(out, version->repository);
    put_id(out, &version->id);
    put_number(out, version->offset);
}

static void read_entry(struct pin *pin, struct varint_reader *in)
{
    uint64_t parent_number = get_number(in);
    struct pin_entry *parent = parent_number ? vec_at(&pin->stored, parent_number - 1) : NULL;
    struct pin_version version = {0};
    char name[NAME_MAX + 1];

    if (parent)
        get_name(in, name);
    uint64_t kind = get_number(in);
    version.kind = kind < PIN_KINDS ? (enum pin_kind)kind : PIN_ABSENT;
    version.flags = (unsigned)get_number(in);
    if (pin_kind_has_stat(version.kind)) {
        version.stat = get_stat_data(in);
        version.uid = (uid_t)get_number(in);
        version.gid = (gid_t)get_number(in);
        version.repository = get_number(in);
        version.id = get_id(in);
        version.offset = get_number(in);
    }
    in->bad |= kind >= PIN_KINDS || (parent_number && !parent) ||
               (version.id.size && version.repository >= pin->repositories.count);
    if (in->bad)
        return;
    struct pin_entry *entry = parent ? pin_get(pin, parent, name) : pin->root;
    give_number(pin, entry);
    pin_set(pin, entry, &version);
}

static int read_frame(void *pin, const struct frame *frame)
{
    struct varint_reader in = {.at = frame->bytes, .end = frame->bytes + frame->length};

    while (!in.bad && in.at < in.end) {
        uint64_t kind = get_number(&in);
        if (kind == RECORD_REPOSITORY)
            read_repository(pin, &in);
        else if (kind == RECORD_ENTRY)
            read_entry(pin, &in);
        else
            in.bad = true;
    }
    return in.bad ? -EUCLEAN : 0;
}

static int load(struct pin *pin, int list_fd)
{
    AUTO_BUF struct buf file = {0};
    struct valid_range range = {0};
    int r = read_all(list_fd, SIZE_MAX, &file) ?: frames_visit(&file, read_frame, pin, &range);

    if (r < 0)
        return r;
    pin->length = (off_t)range.good;
    pin->empty_fd = open_beneath(pin->dir_fd, EMPTY_DIR, O_PATH | O_DIRECTORY, 0);
    if (pin->empty_fd < 0)
        return pin->empty_fd;
    return pin_kind_is_dir(pin->root->version.kind) ? 0 : -EUCLEAN;
}

bool pin_exists(const struct session *session)
{
    return faccessat(session->dir_fd, PIN_NAME "/" PROJECT_PIN LIST_SUFFIX, F_OK, 0) == 0;
}

/* The session of a git directory lies in the one that has its pin. */
int pin_open(struct overlay *overlay)
{
    const struct session *session = overlay->session;
    bool is_inner =
        overlay->is_git_dir && strcmp(path_basename(session->dir), EXTERNAL_GITDIR_SESSION) == 0;
    const char *name = is_inner ? GITDIR_PIN : PROJECT_PIN;
    AUTO_CLOSE int dir_fd = checked(openat(session->dir_fd, is_inner ? "../" PIN_NAME : PIN_NAME,
                                           O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    AUTO_CLOSE int list_fd = dir_fd < 0 ? dir_fd : open_part(dir_fd, name, LIST_SUFFIX, O_RDONLY);

    if (list_fd == -ENOENT || list_fd == -ENOTDIR)
        return 0;
    AUTO_FREE char *dir = is_inner ? path_dirname(session->dir) : xstrdup(session->dir);
    AUTO_PIN struct pin *pin = pin_new(overlay, dir, name, take_fd(&dir_fd));
    int r = list_fd < 0 ? list_fd : load(pin, list_fd);
    if (r < 0)
        return fail_errno(r,
                          "cannot read the pin of session %s (if you remove %s/" PIN_NAME
                          ", it keeps its changes, and follows the project)",
                          session->name, dir);
    pin_release_pruned(pin);
    overlay->project->pinned = pin->root;
    overlay->pin = TAKE_PTR(pin);
    return 0;
}

void pin_close(struct overlay *overlay)
{
    pin_free(&overlay->pin);
}

int pin_open_data(const struct pin *pin)
{
    return open_part(pin->dir_fd, pin->name, DATA_SUFFIX, O_RDONLY);
}

int pin_save(struct pin *pin, int fd, struct pin_version *version)
{
    char chunk[CHUNK_SIZE];
    off_t size = 0;

    if (pin->data_fd < 0)
        pin->data_fd = open_part(pin->dir_fd, pin->name, DATA_SUFFIX, O_WRONLY | O_CREAT);
    if (pin->data_fd < 0)
        return pin->data_fd;
    off_t start = lseek(pin->data_fd, 0, SEEK_END);
    if (start < 0)
        return negative_errno();
    for (ssize_t length = CHUNK_SIZE; length == CHUNK_SIZE; size += length) {
        length = pread_full(fd, chunk, CHUNK_SIZE, size);
        int r = length < 0 ? (int)length
                           : pwrite_all(pin->data_fd, chunk, (size_t)length, start + size);
        if (r < 0)
            return r;
    }
    version->offset = (uint64_t)start;
    version->stat.size = (uint64_t)size;
    return 0;
}

static int sync_data(const struct pin *pin)
{
    return pin->data_fd < 0 ? 0 : checked(fdatasync(pin->data_fd)) ?: checked(fsync(pin->dir_fd));
}

/* The list comes last: a pin that has one is whole. */
static int publish_list(int dir_fd, const char *name, const struct buf *file)
{
    AUTO_FREE char *list = xasprintf("%s" LIST_SUFFIX, name);

    if (mkdirat(dir_fd, EMPTY_DIR, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    return replace_file(dir_fd, list, file->data, file->length, true)
               ?: sync_dir_and_parents(dir_fd);
}

int pin_store(struct pin *pin)
{
    AUTO_BUF struct buf frames = {0};
    AUTO_BUF struct buf file = {0};

    VEC_EACH (const struct pin_repository *, repository, &pin->repositories)
        queue_repository(pin, repository);
    VEC_EACH (struct pin_entry *, entry, &pin->entries) {
        pin_queue(pin, entry);
        if (pin->pending.length < MAX_FRAME_SIZE && entry_at + 1 < pin->entries.count)
            continue;
        frame_add(&frames, FRAME_CHANGE, &pin->pending);
        pin->pending.length = 0;
    }
    frames_add_header(&file, frames.length);
    buf_add(&file, frames.data, frames.length);
    return sync_data(pin) ?: publish_list(pin->dir_fd, pin->name, &file);
}

int pin_flush(struct overlay *overlay)
{
    struct pin *pin = overlay->pin;
    AUTO_BUF struct buf frames = {0};

    if (!pin || pin->pending.length == 0)
        return 0;
    AUTO_CLOSE int fd = open_part(pin->dir_fd, pin->name, LIST_SUFFIX, O_WRONLY);
    if (fd < 0)
        return fd;
    frame_add(&frames, FRAME_CHANGE, &pin->pending);
    int r = sync_data(pin) ?: checked(ftruncate(fd, pin->length));
    if (r == 0)
        r = pwrite_all(fd, frames.data, frames.length, pin->length) ?: checked(fdatasync(fd));
    if (r < 0)
        return r;
    pin->length += (off_t)frames.length;
    buf_clear(&pin->pending);
    return 0;
}

static int copy_data(int from_dir, int to_dir, const char *name)
{
    AUTO_CLOSE int from = open_part(from_dir, name, DATA_SUFFIX, O_RDONLY);
    struct stat st;

    if (from < 0)
        return from == -ENOENT ? 0 : from;
    AUTO_CLOSE int to = open_part(to_dir, name, DATA_SUFFIX, O_WRONLY | O_CREAT | O_TRUNC);
    if (to < 0)
        return to;
    return checked(fstat(from, &st)) ?: copy_contents(from, to, st.st_size) ?: checked(fsync(to));
}

/* The list is read first, because a merge may be adding to both files. */
static int copy_pin(int from_dir, int to_dir, const char *name)
{
    AUTO_CLOSE int fd = open_part(from_dir, name, LIST_SUFFIX, O_RDONLY);
    AUTO_BUF struct buf list = {0};

    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    return read_all(fd, SIZE_MAX, &list)
               ?: copy_data(from_dir, to_dir, name) ?: publish_list(to_dir, name, &list);
}

static bool wants_any(UNUSED const char *name, UNUSED bool is_link)
{
    return true;
}

void pin_copy_links(const struct session *from, int to_fd)
{
    AUTO_FREE char *top = path_join(from->dir, PIN_LINKS_DIR);
    AUTO_OWNED struct strvec paths = {0};

    find_files(top, SIZE_MAX, wants_any, &paths);
    VEC_EACH (const char *, path, &paths) {
        AUTO_FREE char *old = path_join(top, path);
        AUTO_FREE char *new = xasprintf("%s/" PIN_LINKS_DIR "/%s", fd_path(to_fd).text, path);
        AUTO_CLOSE int fd = open(old, O_PATH | O_CLOEXEC);
        if (fd >= 0 && pin_link(fd, new) == -EXDEV) {
            remove_tree(to_fd, PIN_LINKS_DIR);
            return;
        }
    }
}

int pin_copy(const struct session *from, const struct session *to)
{
    if (!pin_exists(from))
        return 0;
    AUTO_CLOSE int from_dir = open_beneath(from->dir_fd, PIN_NAME, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE int to_dir = from_dir < 0 ? from_dir : make_and_open_dir(to->dir_fd, PIN_NAME);
    int r = to_dir < 0 ? to_dir
                       : copy_pin(from_dir, to_dir, GITDIR_PIN)
                             ?: copy_pin(from_dir, to_dir, PROJECT_PIN);
    if (r < 0)
        return fail_errno(r, "cannot copy the pin of session %s to %s", from->name, to->dir);
    pin_copy_links(from, to->dir_fd);
    return 0;
}
