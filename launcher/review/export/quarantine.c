#include "review/export/quarantine.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"

#include <endian.h>
#include <fcntl.h>

#define CHECKED_PACK "checked.pack" /* beside the repositories, where no cell sees it */

enum {
    MOST_LOOSE_OBJECTS = 100, /* as git's fetch.unpackLimit */
    PACK_COUNT_AT = 8,
};

static void place_git(struct workshop *workshop, const char *top, const struct cell *cell)
{
    free(workshop->theirs.dir);
    free(workshop->bench.dir);
    workshop->theirs = (struct git){path_join(top, THEIRS), .is_bare = true, .cell = cell};
    workshop->bench = (struct git){path_join(top, BENCH), .is_bare = true, .cell = cell};
}

int workshop_open(const struct target *target, const struct git_files *files,
                  struct workshop *workshop)
{
    int r = stock_gather(target, files, &workshop->stock);

    if (r == 0)
        place_git(workshop, workshop->stock.scratch.dir, NULL);
    return r;
}

int workshop_confine(struct workshop *workshop, const struct session *session)
{
    place_git(workshop, "/", &workshop->cell);
    return stock_confine(&workshop->stock, session, &workshop->cell);
}

int workshop_check(const struct workshop *workshop)
{
    if (cell_has_ended(&workshop->cell))
        return fail(-EINTR, "git was killed while it read the session's objects");
    return 0;
}

void workshop_close(struct workshop *workshop)
{
    cell_close(&workshop->cell);
    free(workshop->theirs.dir);
    free(workshop->bench.dir);
    stock_remove(&workshop->stock);
}

int workshop_temporary(const struct workshop *workshop)
{
    const struct scratch *scratch = &workshop->stock.scratch;
    int fd = open_beneath(scratch->fd, "temporary", O_RDWR | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fail_errno(fd, "cannot write in %s (TMPDIR)", scratch->dir);
    unlinkat(scratch->fd, "temporary", 0);
    return fd;
}

bool workshop_session_wrote(const struct workshop *workshop, const char *id)
{
    return git_affirms(&workshop->theirs, (struct git_call){.args = WORDS("cat-file", "-e", id)});
}

char *workshop_peel(const struct workshop *workshop, const char *name, const char *type)
{
    if (!name)
        return NULL;
    AUTO_FREE char *peeled = xasprintf("%s^{%s}", name, type);
    return git_id(&workshop->bench, WORDS("rev-parse", "--verify", "-q", peeled));
}

/*
 * Returns a copy of the pack that has passed. With --strict, git also refuses an object that refers
 * to a missing one.
 */
static int check_pack(const struct workshop *workshop, int pack, const struct target *target)
{
    AUTO_FREE char *copy = path_join(workshop->stock.scratch.dir, CHECKED_PACK);
    int r = git_do(&target->git,
                   (struct git_call){WORDS(GIT_NO_SYNC, "index-pack", "--strict", "--stdin", copy),
                                     .input_fd = &pack});

    if (r < 0)
        return r;
    r = open_regular(workshop->stock.scratch.fd, CHECKED_PACK);
    return r < 0 ? fail_errno(r, "cannot read %s", copy) : r;
}

static int import_pack(int pack, const struct target *target)
{
    const char *const *loose = WORDS("unpack-objects", "-q");
    const char *const *packed = WORDS("index-pack", "--stdin");
    uint32_t count = 0;

    pread_full(pack, &count, sizeof count, PACK_COUNT_AT);
    return git_do(
        &target->git,
        (struct git_call){be32toh(count) > MOST_LOOSE_OBJECTS ? packed : loose, .input_fd = &pack});
}

int workshop_deliver(const struct workshop *workshop, const struct buf *revisions,
                     const struct target *target)
{
    AUTO_CLOSE int pack = workshop_temporary(workshop);

    if (pack < 0)
        return pack;
    int r = git_do(&workshop->bench, (struct git_call){WORDS("pack-objects", "--revs",
                                                             "--no-reuse-object", "--stdout", "-q"),
                                                       .input = revisions, .output_fd = &pack});
    AUTO_CLOSE int passed = r < 0 ? r : check_pack(workshop, pack, target);
    return passed < 0 ? passed : import_pack(passed, target);
}
