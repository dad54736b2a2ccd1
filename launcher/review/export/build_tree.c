/*
 * Builds the tree of the view, as `git add -A` and `git write-tree` would. It uses fast-import,
 * which loads only the directories that change; an index would list them all.
 */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "review/changes/content.h"
#include "review/export/lfs.h"
#include "review/export/omit_users_work.h"
#include "review/export/tree_paths.h"

#include <string.h>

#define TEMP_REF "refs/heads/view"
#define DATA_LINE "data %020zu\n" /* of one width, so that it can be filled in afterwards */

enum {
    CHUNK_SIZE = 64 << 10
};

/* Writes the commands for fast-import to `stream`. */
struct tree_writer {
    const struct repo_export *export;
    struct changeset *changeset;
    FILE *stream;
    const struct dirty_file_vec *dirty_files;
    bool trusts_modes;
};

static void put_object(FILE *stream, const struct tree_path *entry, mode_t mode, const char *id)
{
    AUTO_FREE char *name = quote_for_git(entry->name);

    if (mode)
        fprintf(stream, "M %o %s %s\n", (unsigned)mode, id, name);
    else
        fprintf(stream, "D %s\n", name);
}

static void put_data(FILE *stream, const char *bytes, size_t length)
{
    fprintf(stream, DATA_LINE, length);
    fwrite(bytes, 1, length, stream);
}

/* The size is known only afterwards: a running session may still be writing the file. */
static int put_streamed(FILE *stream, int fd)
{
    char chunk[CHUNK_SIZE];
    off_t start = ftello(stream);
    size_t size = 0;
    ssize_t length = CHUNK_SIZE;

    put_data(stream, "", 0);
    while (length == CHUNK_SIZE && (length = pread_full(fd, chunk, CHUNK_SIZE, (off_t)size)) > 0) {
        fwrite(chunk, 1, (size_t)length, stream);
        size += (size_t)length;
    }
    if (length < 0)
        return (int)length;
    if (fseeko(stream, start, SEEK_SET) < 0)
        return negative_errno();
    fprintf(stream, DATA_LINE, size);
    return checked(fseeko(stream, 0, SEEK_END));
}

static mode_t file_mode(const struct tree_writer *writer, const struct tree_path *entry,
                        mode_t mode)
{
    if (!writer->trusts_modes)
        mode = S_ISREG(entry->old.mode) ? entry->old.mode : 0;
    return git_mode(S_IFREG | (mode & ACCESSPERMS));
}

static int put_file(const struct tree_writer *writer, const struct tree_path *entry, mode_t mode)
{
    struct branch_summary *summary = writer->export->summary;
    bool is_filtered = entry->conversion == CONVERSION_FILTER;
    AUTO_CLOSE int fd = side_open(writer->changeset, SIDE_VIEW, entry->path);

    if (is_filtered || fd == -EACCES) {
        vec_push(is_filtered ? &summary->paths[BRANCH_FILTERED]
                             : &summary->paths[BRANCH_UNREADABLE],
                 xstrdup(entry->path));
        return 0;
    }
    if (fd < 0)
        return fd;
    put_object(writer->stream, entry, file_mode(writer, entry, mode), "inline");
    if (entry->conversion == CONVERSION_NONE)
        return put_streamed(writer->stream, fd);
    AUTO_BUF struct buf text = {0};
    int r = entry->conversion == CONVERSION_LFS ? lfs_clean(&writer->export->dest, fd, &text)
                                                : read_all(fd, SIZE_MAX, &text);
    if (r < 0)
        return r;
    buf_crlf_to_lf(&text);
    put_data(writer->stream, text.data, text.length);
    return 0;
}

static int put_link(const struct tree_writer *writer, const struct tree_path *entry)
{
    AUTO_FREE char *target = NULL;
    int r = side_read_link(writer->changeset, SIDE_VIEW, entry->path, &target);

    if (r < 0)
        return r;
    put_object(writer->stream, entry, S_IFLNK, "inline");
    put_data(writer->stream, target, strlen(target));
    return 0;
}

static void read_view(const struct tree_writer *writer, const struct tree_path *entry, mode_t mode,
                      struct file_state *view)
{
    AUTO_CLOSE int fd = S_ISREG(mode) ? side_open(writer->changeset, SIDE_VIEW, entry->path) : -1;
    AUTO_FREE char *target = NULL;

    view->mode = S_ISREG(mode) ? file_mode(writer, entry, mode) : S_IFLNK;
    if (S_ISREG(mode))
        view->has_bytes = fd >= 0 && read_all(fd, MAX_TEXT_SIZE, &view->bytes) == 0;
    else
        view->has_bytes = side_read_link(writer->changeset, SIDE_VIEW, entry->path, &target) == 0;
    buf_add_string(&view->bytes, target ?: "");
    if (entry->conversion == CONVERSION_TO_LF)
        buf_crlf_to_lf(&view->bytes);
}

/* Returns false, and writes nothing, if the view's version holds none of the user's work. */
static bool put_without_users_work(const struct tree_writer *writer, const struct tree_path *entry,
                                   mode_t mode)
{
    const struct dirty_file *dirty = vec_find_by(writer->dirty_files, path, entry->path);
    const struct repo_export *export = writer->export;
    AUTO_FILE_STATE struct file_state view = {0};
    AUTO_FILE_STATE struct file_state own = {0};
    AUTO_BUF struct buf command = {0};

    if (!dirty || !git_mode(mode) || entry->conversion == CONVERSION_FILTER)
        return false;
    read_view(writer, entry, mode, &view);
    /* The commit has only a pointer, so there are no lines to tell apart. */
    enum omission result =
        entry->conversion == CONVERSION_LFS ? OMISSION_FAILED : omit_users_work(dirty, &view, &own);
    if (result == OMISSION_NEEDLESS)
        return false;
    /* Not even the new name or mode of a file that is all the user's can be committed. */
    if (result == OMISSION_FAILED ||
        (!own.mode && change_find(&export->review->changes, entry->path)))
        vec_push(&export->summary->paths[BRANCH_INSEPARABLE], xstrdup(entry->path));
    if (result == OMISSION_DONE) {
        file_state_put(&command, entry->name, &own);
        fwrite(command.data, 1, command.length, writer->stream);
    }
    return true;
}

static int put_entry(const struct tree_writer *writer, const struct tree_path *entry)
{
    mode_t mode = side_mode(writer->changeset, SIDE_VIEW, entry->path);
    bool is_submodule = entry->old.mode == MODE_SUBMODULE;
    const struct ref *tip = vec_scan_by(&writer->export->inner_tips, name, entry->path);
    int r = -ENOENT;

    if (is_submodule && tip) {
        put_object(writer->stream, entry, MODE_SUBMODULE, tip->id);
        return 0;
    }
    if (put_without_users_work(writer, entry, mode))
        return 0;
    if (S_ISREG(mode))
        r = put_file(writer, entry, mode);
    else if (S_ISLNK(mode))
        r = put_link(writer, entry);
    if (r != -ENOENT)
        return r < 0 ? fail_errno(r, "cannot copy %s to a temporary file", entry->path) : 0;
    /*
     * A directory is not deleted, but goes with its last file, so that the hidden files in it stay.
     */
    if (entry->old.mode && !S_ISDIR(entry->old.mode) && !(is_submodule && S_ISDIR(mode)))
        put_object(writer->stream, entry, 0, NULL);
    return 0;
}

static int write_commands(const struct repo_export *export, const struct tree_path_vec *entries,
                          int fd)
{
    AUTO_DIRTY_FILES struct dirty_file_vec dirty_files = {0};
    AUTO_VEC struct strvec paths = {0};

    VEC_EACH (const struct tree_path *, entry, entries) {
        if (entry->conversion != CONVERSION_FILTER &&
            side_mode(export->review->changeset, SIDE_VIEW, entry->path))
            vec_push(&paths, entry->path);
    }
    int r = dirty_files_find(export, &paths, &dirty_files);
    if (r < 0)
        return r;

    const struct tree_writer writer = {
        .export = export,
        .changeset = export->review->changeset,
        .stream = fopen(fd_path(fd).text, "we"),
        .dirty_files = &dirty_files,
        .trusts_modes = dest_repo_config_is_on(&export->dest, "core.filemode", true),
    };
    if (!writer.stream)
        return fail_errno(negative_errno(), "cannot open a temporary file");
    fputs(FAST_IMPORT_COMMIT(TEMP_REF), writer.stream);
    if (export->head.id)
        fprintf(writer.stream, "from %s\n", export->head.id);
    for (size_t i = 0; r == 0 && i < entries->count; i++)
        r = put_entry(&writer, entries->items[i]);
    bool is_whole = !ferror(writer.stream);
    if ((fclose(writer.stream) == 0 && is_whole) || r < 0)
        return r;
    return fail(-EIO, "cannot write in %s (TMPDIR)", export->quarantine.tmpdir.dir);
}

int build_view_tree(const struct repo_export *export, char **tree)
{
    AUTO_TREE_PATHS struct tree_path_vec entries = {0};
    AUTO_VEC struct tree_path_vec included = {0};
    int r = tree_paths_find(export, &entries);

    if (r < 0)
        return r;
    tree_paths_filter(export, &entries, &included);
    r = line_endings_decide(export, &included);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = quarantine_temporary(&export->quarantine);
    if (fd < 0)
        return fd;
    r = write_commands(export, &included, fd);
    if (r < 0)
        return r;
    /* Compression would be wasted: the destination has most of the blobs from the last export. */
    r = git_from_file(&export->quarantine.work_git,
                      WORDS("-c", "pack.compression=0", "fast-import", "--quiet"), fd);
    if (r < 0)
        return r;
    *tree = quarantine_peel(&export->quarantine, TEMP_REF, "tree");
    return *tree ? 0 : fail(-EIO, "git has made no tree of the view");
}
