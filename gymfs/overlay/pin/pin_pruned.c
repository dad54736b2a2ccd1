/*
 * What git has pruned from a pin that has no links. An unreadable file would keep the session's
 * whole work from a review, so it follows the project instead, as it would without a pin.
 */
#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/units.h"
#include "overlay/pin/pin_internal.h"

/* git keeps every blob of a commit for as long as it keeps the commit. */
static bool may_lack_blobs(const struct pin *pin, const struct pin_repository *repository)
{
    AUTO_FREE char *links = pin_links_of(pin, repository);
    AUTO_FREE char *git_dir = path_from(pin->overlay->session->project, repository->common_dir);
    AUTO_BUF struct buf answer = {0};

    return !links && repository->head.size &&
           git_query(git_dir, WORDS("cat-file", "-e", object_id_name(&repository->head).text), NULL,
                     &answer) < 0;
}

static bool is_pruned(struct pin *pin, const struct pin_entry *entry,
                      const struct pin_version *version, const bool *may_lack)
{
    bool is_blob = version->kind == PIN_BLOB || version->kind == PIN_BLOB_CRLF;

    if (version->kind != PIN_LFS && !(is_blob && may_lack[version->repository]))
        return false;
    AUTO_FREE char *path = pin_entry_path(entry);
    if (pin_is_in_project(pin, path, version))
        return false;
    AUTO_CLOSE int fd = is_blob ? pin_open_stored(pin, version) : pin_open_lfs(pin, version);
    return fd == -ENODATA || fd == -ENOENT;
}

/* One command may open a session several times. */
static void warn_once(const struct pin *pin, size_t count)
{
    static uint64_t warned;
    uint64_t session = hash_string(pin->session_dir);

    if (warned != session)
        log_warning("git has pruned the pinned version of %zu file%s, so session %s shows the "
                    "project's instead",
                    count, plural(count), pin->overlay->session->name);
    warned = session;
}

void pin_release_pruned(struct pin *pin)
{
    AUTO_FREE bool *may_lack = xzalloc(pin->repositories.count * sizeof *may_lack);
    size_t count = 0;

    VEC_EACH (const struct pin_repository *, repository, &pin->repositories)
        may_lack[repository_at] = may_lack_blobs(pin, repository);
    VEC_EACH (struct pin_entry *, entry, &pin->entries) {
        for (struct pin_version *older = entry->version.older; older; older = older->older) {
            if (is_pruned(pin, entry, older, may_lack))
                older->kind = PIN_LIVE;
        }
        if (!is_pruned(pin, entry, &entry->version, may_lack))
            continue;
        pin_set(pin, entry, &(struct pin_version){.kind = PIN_LIVE});
        count++;
    }
    if (count > 0)
        warn_once(pin, count);
}
