#include "git/packs.h"

#include "git/git_cmd.h"
#include "git/object_id.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "lib/tmpdir.h"

#include <fcntl.h>
#include <string.h>

void packs_list(const char *git_dir, const char *suffix, struct strvec *packs)
{
    AUTO_FREE char *dir = path_join(git_dir, "objects/pack");
    AUTO_CLOSE int fd = checked(open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_OWNED struct strvec names = {0};

    if (fd >= 0)
        list_dir(fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        if (ends_with(name, suffix))
            vec_push(packs, xstrndup(name, strlen(name) - strlen(suffix)));
    }
}

static int open_index(const char *git_dir, const char *pack)
{
    AUTO_FREE char *path = xasprintf("%s/objects/pack/%s.idx", git_dir, pack);

    return checked(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

/* Each version of the index has the ids as plain bytes. */
int pack_find_objects(const char *git_dir, const char *pack, const struct strvec *ids,
                      struct strvec *found)
{
    AUTO_CLOSE int fd = open_index(git_dir, pack);
    AUTO_BUF struct buf index = {0};
    int r = fd < 0 ? fd : read_all(fd, SIZE_MAX, &index);

    VEC_EACH (const char *, name, ids) {
        struct object_id id = object_id_parse(name);
        if (r == 0 && index.length > 0 && memmem(index.data, index.length, id.bytes, id.size))
            vec_push(found, xstrdup(name));
    }
    return r;
}

/* git prints "OFFSET ID (CHECKSUM)". */
int pack_list_objects(const char *git_dir, const char *pack, const struct strvec *left_out,
                      struct buf *lines)
{
    const char *const *args = WORDS("--git-dir", git_dir, "show-index");
    AUTO_CLOSE int fd = open_index(git_dir, pack);
    AUTO_BUF struct buf text = {0};

    if (fd < 0)
        return fd;
    if (git_capture(&(struct git_cmd){.dir = git_dir, .args = args, .input_fd = &fd}, &text) != 0)
        return -EIO;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *id = strsep(&line, " ");
        if (!id || strvec_has(left_out, id))
            continue;
        buf_add_string(lines, id);
        buf_add_char(lines, '\n');
    }
    return 0;
}

/* git writes its temporary files among the objects, so it gets a folder that borrows the host's. */
static int lend_objects(const char *git_dir, const struct tmpdir *scratch)
{
    AUTO_FREE char *objects = path_join(git_dir, "objects");
    int r = checked(mkdirat(scratch->fd, "info", 0700));

    if (r == 0)
        r = checked(symlinkat(objects, scratch->fd, "host"));
    return r < 0 ? r : replace_file(scratch->fd, "info/alternates", "host", strlen("host"), false);
}

/* Touched paths are reused. git writes out in full what was a touched path against an object that
 * is left out. */
static int write_pack(const char *git_dir, const struct tmpdir *scratch, const struct buf *ids,
                      struct buf *checksum)
{
    AUTO_FREE char *start = path_join(scratch->dir, "copy");
    const char *const *args =
        WORDS("--git-dir", git_dir, "-c", "pack.packSizeLimit=0", "pack-objects", "-q",
              "--window=0", "--delta-base-offset", start);
    const struct git_cmd job = {
        .dir = git_dir, .args = args, .input = ids, .objects = scratch->dir};

    return git_capture(&job, checksum) == 0 ? 0 : -EIO;
}

static int open_written(const struct tmpdir *scratch, const struct buf *checksum,
                        const char *suffix)
{
    const char *line = checksum->data ?: "";
    AUTO_FREE char *name = xasprintf("copy-%.*s%s", (int)strcspn(line, "\n"), line, suffix);

    return open_regular(scratch->fd, name);
}

int pack_copy_without(const char *git_dir, const char *pack, const struct strvec *left_out,
                      struct pack_files *copy)
{
    AUTO_TMPDIR struct tmpdir scratch = {0};
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf checksum = {0};
    int r = pack_list_objects(git_dir, pack, left_out, &ids);

    if (r == 0)
        r = tmpdir_open(&scratch);
    if (r == 0)
        r = lend_objects(git_dir, &scratch);
    if (r == 0)
        r = write_pack(git_dir, &scratch, &ids, &checksum);
    if (r < 0)
        return r;
    AUTO_CLOSE int pack_fd = open_written(&scratch, &checksum, ".pack");
    AUTO_CLOSE int index_fd = open_written(&scratch, &checksum, ".idx");
    if (pack_fd < 0 || index_fd < 0)
        return pack_fd < 0 ? pack_fd : index_fd;
    *copy = (struct pack_files){take_fd(&pack_fd), take_fd(&index_fd)};
    return 0;
}
