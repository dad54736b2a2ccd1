#include "review/changes/written_objects.h"

#include "git/git_cmd.h"
#include "git/index.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/pending_refs.h"
#include "review/changes/tree_reader.h"

#include <endian.h>
#include <fnmatch.h>

/* How a pack's index begins, as gitformat-pack(5) has it. The sorted ids follow. */
struct pack_index_head {
    char magic[8];
    uint32_t counts[UINT8_MAX + 1];
};

void object_id_format(const unsigned char *id, size_t digits, char *text)
{
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[id[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    text[digits] = '\0';
}

static bool read_loose(const struct store_file *file, struct strvec *ids)
{
    if (fnmatch("objects/[0-9a-f][0-9a-f]/*", file->name, FNM_PATHNAME) != 0)
        return false;
    AUTO_FREE char *id =
        xasprintf("%.2s%s", file->name + strlen("objects/"), path_basename(file->name));
    if (!is_object_id(id))
        return false;
    vec_push(ids, TAKE_PTR(id));
    return true;
}

/* A pack is named by a checksum that is as long as its ids. */
static bool read_pack_index(struct changeset *changeset, const struct store_file *file,
                            struct strvec *ids)
{
    size_t digits = strlen(path_basename(file->name)) > SHA256_DIGITS ? SHA256_DIGITS : SHA1_DIGITS;
    AUTO_BUF struct buf bytes = {0};
    struct pack_index_head head;

    if (fnmatch("objects/pack/*.idx", file->name, FNM_PATHNAME) != 0 ||
        side_read(changeset, SIDE_VIEW, file->touched->path, &bytes) < 0 ||
        bytes.length < sizeof head)
        return false;
    memcpy(&head, bytes.data, sizeof head);
    size_t count = be32toh(head.counts[UINT8_MAX]);
    if (memcmp(head.magic, "\377tOc\0\0\0\2", sizeof head.magic) != 0 ||
        count > (bytes.length - sizeof head) / (digits / 2))
        return false;
    for (size_t i = 0; i < count; i++) {
        char *id = xzalloc(digits + 1);
        object_id_format((unsigned char *)bytes.data + sizeof head + i * (digits / 2), digits, id);
        vec_push(ids, id);
    }
    return true;
}

static char *pack_of_index(const char *name)
{
    return xasprintf("%.*spack", (int)(strlen(name) - strlen("idx")), name);
}

void written_objects_read(struct store_work *work)
{
    AUTO_OWNED struct strvec packs = {0};

    VEC_EACH (struct store_file *, file, &work->files) {
        if (read_pack_index(work->store->changeset, file, &work->objects)) {
            file->holds_objects = true;
            vec_push(&packs, pack_of_index(file->name));
        }
    }
    strvec_sort(&packs);
    VEC_EACH (struct store_file *, file, &work->files)
        file->holds_objects |= strvec_has(&packs, file->name) || read_loose(file, &work->objects);
    strvec_sort_unique(&work->objects);
}

void written_objects_list_lacking(const struct store_work *work, struct strvec *lacking)
{
    AUTO_FREE char *git_dir = store_work_host_dir(work);
    AUTO_FREE bool *known = xzalloc((work->objects.count + 1) * sizeof *known);
    AUTO_BUF struct buf lines = {0};

    VEC_EACH (const char *, id, &work->objects) {
        buf_add_string(&lines, id);
        buf_add_char(&lines, '\n');
    }
    if (git_dir && lines.length > 0)
        git_has_objects(git_dir, &lines, known, work->objects.count);
    VEC_EACH (char *, id, &work->objects) {
        if (!known[id_at])
            vec_push(lacking, id);
    }
}
