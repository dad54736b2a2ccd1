#include "review/history.h"

#include "base/file.h"
#include "base/hash.h"

#include <fcntl.h>
#include <string.h>

static const char FILE_NAME[] = "merged";

static uint64_t mark_of(const struct identity *entry)
{
    uint64_t fields[] = {entry->ino, (uint64_t)entry->ctime.tv_sec, (uint64_t)entry->ctime.tv_nsec};

    return hash_bytes(fields, sizeof fields);
}

static int compare_marks(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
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

bool history_blames_host(struct history *history, const struct identity *entry)
{
    uint64_t mark = mark_of(entry);

    if (!is_later(entry->ctime, history->session->created))
        return false;
    if (!history->loaded)
        load(history);
    return !bsearch(&mark, history->marks.data, history->marks.length / sizeof mark, sizeof mark,
                    compare_marks);
}

void history_clear(struct history *history)
{
    buf_clear(&history->marks);
}

void history_mark(struct buf *marks, const struct identity *entry)
{
    uint64_t mark = mark_of(entry);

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
    return pwrite_all(fd, marks->data, marks->length, end);
}
