#include "review/changes/users_work/project_edits.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "review/changes/content.h"

#include <fcntl.h>
#include <string.h>

static const char FILE_NAME[] = "merged";

static uint64_t mark_of(const struct stat_data *entry)
{
    uint64_t fields[] = {entry->ino, (uint64_t)entry->ctime.tv_sec, (uint64_t)entry->ctime.tv_nsec};

    return hash_bytes(fields, sizeof fields);
}

/* An own mark leaves out the ctime, so that it still holds when an undo has put the file back. */
static uint64_t own_mark_of(const char *path, const struct stat_data *entry)
{
    uint64_t fields[] = {hash_string(path), entry->mode, entry->size, (uint64_t)entry->mtime.tv_sec,
                         (uint64_t)entry->mtime.tv_nsec};

    return hash_bytes(fields, sizeof fields);
}

static int compare_marks(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

/* Marks that are lost only make gym more careful, so a file that cannot be read is an empty one. */
static bool has_mark(struct project_edits *edits, uint64_t mark)
{
    struct buf *marks = &edits->marks;

    if (!marks->data) {
        buf_add_string(marks, "");
        read_file(edits->session->dir_fd, FILE_NAME, SIZE_MAX, marks);
        qsort(marks->data, marks->length / sizeof mark, sizeof mark, compare_marks);
    }
    return bsearch(&mark, marks->data, marks->length / sizeof mark, sizeof mark, compare_marks);
}

bool project_edits_include(struct project_edits *edits, const struct stat_data *entry)
{
    return is_later(entry->ctime, edits->session->created) && !has_mark(edits, mark_of(entry));
}

bool is_own_merge(struct project_edits *edits, const char *path, const struct stat_data *entry)
{
    return has_mark(edits, own_mark_of(path, entry));
}

/* Returns all zeros unless the user has changed the directory during the session. */
static struct stat_data stat_if_edited(struct project_edits *edits, int project_fd, const char *dir)
{
    struct stat st;

    project_stat(project_fd, dir, &st);
    struct stat_data entry = stat_data_of(&st);
    return project_edits_include(edits, &entry) ? entry : (struct stat_data){0};
}

/*
 * A move changes both times of the directory's new parent, and only the ctime of the directory. A
 * later change of its entries sets both its times, and so hides the move.
 */
static bool was_moved(struct project_edits *edits, int project_fd, const char *dir)
{
    AUTO_FREE char *parent = path_dirname(dir);
    struct stat_data own = stat_if_edited(edits, project_fd, dir);

    return own.mode && !same_time(own.ctime, own.mtime) &&
           stat_if_edited(edits, project_fd, parent).mode;
}

bool project_edits_moved(struct project_edits *edits, int project_fd, const char *path)
{
    AUTO_FREE char *dir = xstrdup(path);
    AUTO_VEC struct strmap_entry_vec unknown = {0};
    const struct strmap_entry *known = NULL;

    while (path_pop(dir) && *dir && !(known = strmap_find(&edits->moved_dirs, dir)))
        vec_push(&unknown, strmap_add(&edits->moved_dirs, dir));
    bool is_moved = known && known->number;
    for (struct strmap_entry *entry; (entry = vec_pop(&unknown));) {
        is_moved = is_moved || was_moved(edits, project_fd, entry->key);
        entry->number = is_moved;
    }
    return is_moved;
}

void project_edits_clear(struct project_edits *edits)
{
    buf_clear(&edits->marks);
    strmap_clear(&edits->moved_dirs);
}

void merge_marks_add(struct buf *marks, const struct stat_data *entry)
{
    uint64_t mark = mark_of(entry);

    buf_add(marks, &mark, sizeof mark);
}

void merge_marks_add_own(struct buf *marks, const char *path, const struct stat_data *entry)
{
    uint64_t mark = own_mark_of(path, entry);

    buf_add(marks, &mark, sizeof mark);
}

int merge_marks_append(const struct session *session, const struct buf *marks)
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
