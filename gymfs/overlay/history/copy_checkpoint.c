/* Filling a new session from a checkpoint of another. The two share no file afterwards. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/history/history_internal.h"

#include <string.h>

/* A daemon may overwrite the file while it is copied, but has saved the version by then. */
static int copy_version_from(struct version_reader *reader, struct overlay *to,
                             const struct entry *entry)
{
    AUTO_CLOSE int fd = version_open(reader, entry->mode, &entry->version);
    int r = fd < 0 ? fd : version_copy(to, fd, entry);
    AUTO_CLOSE int saved =
        version_open_saved(reader->session->dir_fd, entry->mode, &entry->version);
    struct stat first;
    struct stat second;

    if (fd < 0 || saved < 0 ||
        (fstat(fd, &first) == 0 && fstat(saved, &second) == 0 && is_same_inode(&first, &second)))
        return r;
    return version_copy(to, saved, entry);
}

static int copy_files(struct session *from, const struct table *target, struct overlay *to)
{
    AUTO_VERSION_READER struct version_reader reader = {.session = from};
    int r = history_make_dirs(to);

    if (r < 0)
        return fail_errno(r, "cannot write to the session in %s", to->session->dir);
    TABLE_EACH (link, target) {
        const struct entry *entry = CONTAINER_OF(link, struct entry, link);
        r = entry->version.id ? copy_version_from(&reader, to, entry) : 0;
        if (r == -ENODATA)
            return fail(
                r, "that checkpoint has lost %s, to a crash or for lack of room; choose another",
                entry->path);
        if (r < 0)
            return fail_errno(r, "cannot copy %s", entry->path);
        if (entry->version.id > to->history->last_version)
            to->history->last_version = entry->version.id;
        AUTO_FREE char *base = saved_base_path(entry->mask.base_hash);
        AUTO_BUF struct buf bytes = {0};
        if (entry->mask.has_base && read_file(from->dir_fd, base, MAX_BASE_SIZE, &bytes) == 0)
            replace_file(to->history->files_fd, path_basename(base), bytes.data, bytes.length,
                         false);
    }
    return 0;
}

int session_copy_checkpoint(struct session *from, const struct rewind_request *request,
                            struct session *to)
{
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_STATE struct table target = {0};
    AUTO_OVERLAY struct overlay *overlay = NULL;
    AUTO_PLAN struct rewind_plan plan = {0};
    int r = history_log_require(from, request->number, &log)
                ?: plan_target(from, &log, request->number, &target);

    if (r < 0)
        return r;
    if (r > 0)
        log_warning("what was merged since that checkpoint belongs to the project, so the fork "
                    "shows it too");
    r = overlay_open(to, OVERLAY_WRITE, &overlay);
    if (r < 0)
        return r;
    r = copy_files(from, &target, overlay) ?: plan_make(overlay, &target, request, &plan);
    if (r < 0)
        return r;
    r = entries_restore(overlay, &plan.entries)
            ?: history_take_after(overlay, CHECKPOINT_REVIEW, request->command);
    if (r == 0 && request->notice)
        r = replace_file(overlay->history->dir_fd, HISTORY_NOTICE, request->notice,
                         strlen(request->notice), false);
    return r < 0 ? fail_errno(r, "cannot write to the session in %s", to->dir) : 0;
}
