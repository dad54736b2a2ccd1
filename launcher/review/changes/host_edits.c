#include "review/changes/host_edits.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "review/changes/tree_reader.h"

#include <fcntl.h>
#include <string.h>

static const char FILE_NAME[] = "merged";

static uint64_t mark_of(const struct identity *entry)
{
    uint64_t fields[] = {entry->ino, (uint64_t)entry->ctime.tv_sec, (uint64_t)entry->ctime.tv_nsec};

    return hash_bytes(fields, sizeof fields);
}

/* Without the change time, so that it holds when an undo has put the file back. */
static uint64_t own_mark_of(const char *path, const struct identity *entry)
{
    uint64_t fields[] = {hash_string(path), entry->mode, entry->size, (uint64_t)entry->mtime.tv_sec,
                         (uint64_t)entry->mtime.tv_nsec};

    return hash_bytes(fields, sizeof fields);
}

static int compare_marks(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

bool history_is_during(const struct session *session, struct timespec time)
{
    return is_later(time, session->created);
}

/* Marks that are lost only make gym more careful, so a file that cannot be read is an empty one. */
static void load(struct history *history)
{
    struct buf *marks = &history->marks;

    buf_reserve(marks, 0);
    read_file(history->session->dir_fd, FILE_NAME, SIZE_MAX, marks);
    qsort(marks->data, marks->length / sizeof(uint64_t), sizeof(uint64_t), compare_marks);
    history->loaded = true;
}

static bool has_mark(struct history *history, uint64_t mark)
{
    if (!history->loaded)
        load(history);
    return bsearch(&mark, history->marks.data, history->marks.length / sizeof mark, sizeof mark,
                   compare_marks);
}

bool history_blames_host(struct history *history, const struct identity *entry)
{
    return history_is_during(history->session, entry->ctime) && !has_mark(history, mark_of(entry));
}

bool history_is_own(struct history *history, const char *path, const struct identity *entry)
{
    return has_mark(history, own_mark_of(path, entry));
}

/* All zeros unless the host has changed it during the session. */
static struct identity changed_dir(struct history *history, int project_fd, const char *dir)
{
    struct stat st;

    host_stat(project_fd, dir, &st);
    struct identity identity = identity_of(&st);
    return history_blames_host(history, &identity) ? identity : (struct identity){0};
}

/*
 * A move changes the directory's new parent, and its own ctime alone. A change of its entries sets
 * both its times, and so covers up any move before it.
 */
static bool find_move(struct history *history, int project_fd, const char *deepest)
{
    AUTO_FREE char *dir = xstrdup(deepest);
    struct identity own = changed_dir(history, project_fd, dir);

    while (*dir) {
        AUTO_FREE char *child = dir;
        dir = path_parent(child);
        struct identity parent = changed_dir(history, project_fd, dir);
        if (own.mode && parent.mode && !same_time(own.ctime, own.mtime))
            return true;
        own = parent;
    }
    return false;
}

bool history_was_moved(struct history *history, int project_fd, const char *path)
{
    AUTO_FREE char *dir = path_parent(path);

    if (!history->last_dir || strcmp(dir, history->last_dir) != 0) {
        free(history->last_dir);
        history->last_dir_was_moved = find_move(history, project_fd, dir);
        history->last_dir = TAKE_PTR(dir);
    }
    return history->last_dir_was_moved;
}

void history_clear(struct history *history)
{
    buf_clear(&history->marks);
    free(history->last_dir);
}

void history_mark(struct buf *marks, const struct identity *entry)
{
    uint64_t mark = mark_of(entry);

    buf_add(marks, &mark, sizeof mark);
}

void history_mark_own(struct buf *marks, const char *path, const struct identity *entry)
{
    uint64_t mark = own_mark_of(path, entry);

    buf_add(marks, &mark, sizeof mark);
}

int history_append(const struct session *session, const struct buf *marks)
{
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, FILE_NAME, O_WRONLY | O_CREAT, 0600);
    struct stat st;

    if (fd < 0)
        return fd;
    if (fstat(fd, &st) < 0)
        return negative_errno();
    /* A mark that a full disk cut short must not shift all that follow. */
    off_t end = st.st_size - st.st_size % (off_t)sizeof(uint64_t);
    int r = pwrite_all(fd, marks->data, marks->length, end);
    return r < 0 ? r : checked(fdatasync(fd));
}
