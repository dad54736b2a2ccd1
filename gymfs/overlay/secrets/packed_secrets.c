/* A pack that has a secret's blob is shown as a copy without that blob, under the same name. */
#include "overlay/secrets/secrets_internal.h"

#include "git/git_cmd.h"
#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/str.h"

#include <string.h>

#define ALL_BUT_THE_STASH "--exclude=refs/stash", "--all"

struct known_pack {
    char *name;
    bool has_secret;
    bool was_copied;
    struct pack_files copy;
};

static uint64_t hash_strings(const struct strvec *strings)
{
    uint64_t hash = 0;

    VEC_EACH (const char *, string, strings)
        hash = hash_number(hash ^ hash_string(string));
    return hash;
}

static void run_git(const struct packed_secrets *packed, const char *const *args,
                    struct buf *output)
{
    git_capture(&(struct git_cmd){.dir = packed->git_dir, .args = args}, output);
    buf_add_char(output, '\n');
}

/* A .env may be a plain copy of a committed .env.example, and the history needs that blob. */
static void drop_committed(const struct packed_secrets *packed, struct strvec *ids)
{
    AUTO_OWNED struct strvec all = *ids;
    AUTO_BUF struct buf history = {0};

    *ids = (struct strvec){0};
    if (all.count == 0)
        return;
    run_git(packed,
            WORDS("--git-dir", packed->git_dir, "rev-list", "--objects", "--no-object-names",
                  "--missing=allow-any", "--use-bitmap-index", ALL_BUT_THE_STASH),
            &history);
    VEC_EACH (const char *, id, &all) {
        if (!strstr(history.data, id))
            vec_push(ids, xstrdup(id));
    }
}

/* The history is walked only if a suspect is packed, and again only when a ref has moved. */
void packed_secrets_update(struct packed_secrets *packed, const struct strvec *suspects)
{
    AUTO_OWNED struct strvec packs = {0};
    AUTO_OWNED struct strvec ids = {0};
    AUTO_BUF struct buf tips = {0};
    uint64_t input_hash = 0;

    packed->has_suspects = suspects->count > 0;
    if (packed->has_suspects)
        packs_list(packed->git_dir, ".idx", &packs);
    VEC_EACH (const char *, pack, &packs)
        pack_find_objects(packed->git_dir, pack, suspects, &ids);
    strvec_sort_unique(&ids);
    if (ids.count > 0) {
        run_git(packed,
                WORDS("--git-dir", packed->git_dir, "rev-list", "--no-walk", ALL_BUT_THE_STASH),
                &tips);
        input_hash = hash_strings(&ids) ^ hash_string(tips.data);
    }
    if (input_hash == packed->input_hash)
        return;
    packed->input_hash = input_hash;
    drop_committed(packed, &ids);
    if (hash_strings(&ids) == hash_strings(&packed->ids))
        return;
    packed_secrets_clear(packed);
    strvec_push_copies(&packed->ids, &ids);
}

/* NULL if the pack has no index, as while git writes it. */
static struct known_pack *pack_of(struct packed_secrets *packed, const char *file)
{
    AUTO_FREE char *name = xstrndup(file, (size_t)((strrchr(file, '.') ?: file) - file));
    AUTO_OWNED struct strvec found = {0};
    struct known_pack *pack = vec_scan_by(&packed->packs, name, name);

    if (pack)
        return pack;
    if (pack_find_objects(packed->git_dir, name, &packed->ids, &found) < 0)
        return NULL;
    pack = NEW(struct known_pack, TAKE_PTR(name), found.count > 0, .copy = {-EIO, -EIO});
    vec_push(&packed->packs, pack);
    return pack;
}

/* Bitmaps and the like refer to offsets in the real pack, and git can do without them. */
bool packed_secrets_hide(struct packed_secrets *packed, const char *name)
{
    if (!packed->has_suspects || ends_with(name, ".idx") || ends_with(name, ".keep") ||
        ends_with(name, ".promisor"))
        return false;
    if (starts_with(name, "multi-pack-index"))
        return packed->ids.count > 0;
    const struct known_pack *pack = pack_of(packed, name);
    return !pack || (pack->has_secret && !ends_with(name, ".pack"));
}

int packed_secrets_substitute(struct packed_secrets *packed, const char *name)
{
    bool is_index = ends_with(name, ".idx");
    struct known_pack *pack = packed->ids.count > 0 && (is_index || ends_with(name, ".pack"))
                                  ? pack_of(packed, name)
                                  : NULL;

    if (!pack || !pack->has_secret)
        return -ENOENT;
    if (!pack->was_copied &&
        pack_copy_without(packed->git_dir, pack->name, &packed->ids, &pack->copy) < 0)
        log_warning("git in the view cannot read %s of %s: it holds a hidden file, and no copy "
                    "without that could be made; make room in TMPDIR, or --show the file",
                    pack->name, packed->git_dir);
    pack->was_copied = true;
    return is_index ? pack->copy.index : pack->copy.pack;
}

void packed_secrets_clear(struct packed_secrets *packed)
{
    VEC_EACH (struct known_pack *, pack, &packed->packs) {
        free(pack->name);
        close_fd(&pack->copy.pack);
        close_fd(&pack->copy.index);
    }
    vec_free_items(&packed->packs);
    vec_free_items(&packed->ids);
}
