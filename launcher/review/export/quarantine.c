#include "review/export/quarantine.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"

#include <endian.h>
#include <fcntl.h>

#define CHECKED_PACK "checked.pack" /* beside the repositories, where no tool sandbox sees it */

enum {
    MAX_LOOSE_OBJECTS = 100, /* as git's fetch.unpackLimit */
    PACK_COUNT_AT = 8,
};

static void place_git(struct quarantine *quarantine, const char *top,
                      const struct tool_sandbox *sandbox)
{
    free(quarantine->session_git.dir);
    free(quarantine->work_git.dir);
    quarantine->session_git =
        (struct git){path_join(top, SESSION_GIT), .is_bare = true, .sandbox = sandbox};
    quarantine->work_git =
        (struct git){path_join(top, WORK_GIT), .is_bare = true, .sandbox = sandbox};
}

int quarantine_open(const struct dest_repo *dest, const struct git_files *files,
                    struct quarantine *quarantine)
{
    int r = quarantine_objects_gather(dest, files, &quarantine->store);

    if (r == 0)
        place_git(quarantine, quarantine->store.scratch.dir, NULL);
    return r;
}

int quarantine_confine(struct quarantine *quarantine, const struct session *session)
{
    place_git(quarantine, "/", &quarantine->sandbox);
    return quarantine_objects_confine(&quarantine->store, session, &quarantine->sandbox);
}

int quarantine_check(const struct quarantine *quarantine)
{
    if (tool_sandbox_has_ended(&quarantine->sandbox))
        return fail(-EINTR, "git was killed while it read the session's objects");
    return 0;
}

void quarantine_close(struct quarantine *quarantine)
{
    tool_sandbox_close(&quarantine->sandbox);
    free(quarantine->session_git.dir);
    free(quarantine->work_git.dir);
    quarantine_objects_remove(&quarantine->store);
}

int quarantine_temporary(const struct quarantine *quarantine)
{
    const struct tmpdir *scratch = &quarantine->store.scratch;
    int fd = open_beneath(scratch->fd, "temporary", O_RDWR | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fail_errno(fd, "cannot write in %s (TMPDIR)", scratch->dir);
    unlinkat(scratch->fd, "temporary", 0);
    return fd;
}

bool quarantine_session_wrote(const struct quarantine *quarantine, const char *id)
{
    return git_test(&quarantine->session_git,
                    (struct git_call){.args = WORDS("cat-file", "-e", id)});
}

char *quarantine_peel(const struct quarantine *quarantine, const char *name, const char *type)
{
    if (!name)
        return NULL;
    AUTO_FREE char *peeled = xasprintf("%s^{%s}", name, type);
    return git_id(&quarantine->work_git, WORDS("rev-parse", "--verify", "-q", peeled));
}

/*
 * Returns a copy of the pack that has passed. With --strict, git also refuses an object that refers
 * to a missing one.
 */
static int check_pack(const struct quarantine *quarantine, int pack, const struct dest_repo *dest)
{
    AUTO_FREE char *copy = path_join(quarantine->store.scratch.dir, CHECKED_PACK);
    int r = git_do(&dest->git,
                   (struct git_call){WORDS(GIT_NO_SYNC, "index-pack", "--strict", "--stdin", copy),
                                     .input_fd = &pack});

    if (r < 0)
        return r;
    r = open_regular(quarantine->store.scratch.fd, CHECKED_PACK);
    return r < 0 ? fail_errno(r, "cannot read %s", copy) : r;
}

static int import_pack(int pack, const struct dest_repo *dest)
{
    const char *const *loose = WORDS("unpack-objects", "-q");
    const char *const *packed = WORDS("index-pack", "--stdin");
    uint32_t count = 0;

    pread_full(pack, &count, sizeof count, PACK_COUNT_AT);
    return git_do(&dest->git, (struct git_call){be32toh(count) > MAX_LOOSE_OBJECTS ? packed : loose,
                                                .input_fd = &pack});
}

int quarantine_migrate(const struct quarantine *quarantine, const struct buf *revisions,
                       const struct dest_repo *dest)
{
    AUTO_CLOSE int pack = quarantine_temporary(quarantine);

    if (pack < 0)
        return pack;
    int r = git_do(
        &quarantine->work_git,
        (struct git_call){WORDS("pack-objects", "--revs", "--no-reuse-object", "--stdout", "-q"),
                          .input = revisions, .output_fd = &pack});
    AUTO_CLOSE int passed = r < 0 ? r : check_pack(quarantine, pack, dest);
    return passed < 0 ? passed : import_pack(passed, dest);
}
