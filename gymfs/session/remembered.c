#include "session/remembered.h"

#include "config/settings_keys.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

enum {
    MAX_FILE_SIZE = 16 << 20
};

/* Pairs of flags that say opposite things. */
static const char *const OPPOSITES[][2] = {
    {"--network", "--no-network"},
    {"--show", "--hide"},
    {"--bind-ro", "--bind-rw"},
};

struct remembered *remembered_push(struct remembered_vec *options, const char *flag,
                                   const char *value)
{
    struct remembered *option =
        NEW(struct remembered, .flag = xstrdup(flag), .value = value ? xstrdup(value) : NULL);

    vec_push(options, option);
    return option;
}

bool remembered_is(const struct remembered *option, const char *flag)
{
    return strcmp(option->flag, flag) == 0;
}

static size_t name_length(const struct remembered *option)
{
    return strcspn(option->value, remembered_is(option, "--env") ? "=" : "");
}

char *remembered_format(const struct remembered *option)
{
    if (!option->value)
        return xstrdup(option->flag);
    AUTO_FREE char *value = xstrndup(option->value, name_length(option));
    AUTO_FREE char *quoted = quote_shell(value);
    return xasprintf("%s %s", option->flag, quoted);
}

void remembered_drop(struct remembered_vec *options, struct remembered *option)
{
    vec_remove(options, option);
    free(option->flag);
    free(option->value);
    free(option->fingerprint);
    free(option);
}

void remembered_clear(struct remembered_vec *options)
{
    while (options->count > 0)
        remembered_drop(options, options->items[0]);
    vec_clear(options);
}

/* One name for a flag and its opposite. */
static const char *subject_of(const struct remembered *option)
{
    for (size_t i = 0; i < LENGTH(OPPOSITES); i++) {
        if (remembered_is(option, OPPOSITES[i][1]))
            return OPPOSITES[i][0];
    }
    return option->flag;
}

static bool replaces(const struct remembered *later, const struct remembered *earlier)
{
    const struct setting_key *key = key_of_flag(later->flag);
    bool is_list = key ? key_is_list(key) : remembered_is(later, "--publish");

    if (remembered_is(later, "--no-network") && remembered_is(earlier, "--allow-host"))
        return true;
    if (strcmp(subject_of(later), subject_of(earlier)) != 0)
        return false;
    return !is_list || (name_length(later) == name_length(earlier) &&
                        strncmp(later->value, earlier->value, name_length(later)) == 0);
}

void remembered_drop_replaced(struct remembered_vec *options, const struct remembered_vec *later)
{
    VEC_EACH (const struct remembered *, option, later) {
        for (size_t i = options->count; i-- > 0;) {
            if (replaces(option, options->items[i]))
                remembered_drop(options, options->items[i]);
        }
    }
}

/* NULL without a state directory. The time keeps a new session from an old one's options. */
static char *options_path(const struct session *session)
{
    AUTO_FREE char *state_dir = gym_state_dir();

    if (session_is_in_state_dir(session))
        return path_join(session->dir, "options.json");
    if (!state_dir)
        return NULL;
    return xasprintf("%s/options/%016" PRIx64 "-%lld.%09ld.json", state_dir,
                     hash_string(session->dir), (long long)session->created.tv_sec,
                     session->created.tv_nsec);
}

static bool options_from_json(const json_t *items, struct remembered_vec *options)
{
    JSON_EACH (item, items) {
        const char *flag = json_string_at(item, "flag");
        if (!flag)
            return false;
        const struct setting_key *key = key_of_flag(flag);
        struct remembered *option = remembered_push(options, flag, NULL);
        option->value = json_get_text(item, "value");
        option->fingerprint = json_get_text(item, "fingerprint");
        bool is_switch =
            key ? key->kind == KEY_SWITCH || key->kind == KEY_NETWORK
                : !remembered_is(option, "--publish") && !remembered_is(option, "--config");
        if (is_switch == (option->value != NULL))
            return false;
    }
    return json_is_array(items);
}

int remembered_read(const struct session *session, struct remembered_vec *options)
{
    AUTO_FREE char *path = options_path(session);
    AUTO_BUF struct buf text = {0};
    int r = path ? read_path(path, MAX_FILE_SIZE, &text) : -ENOENT;

    if (r == -ENOENT || r == -ENOTDIR)
        return 0;
    if (r < 0)
        return fail_errno(r, "cannot read the session's options in %s", path);
    AUTO_JSON json_t *root = json_loadb(text.data, text.length, 0, NULL);
    /* A power cut may leave the file empty, since a start does not wait for the disk. */
    if (text.length == 0 || options_from_json(json_object_get(root, "options"), options))
        return 0;
    remembered_clear(options);
    return fail(-EUCLEAN, "the options of session %s are damaged; remove %s, and give them again",
                session->name, path);
}

static int write_options(const char *path, const struct remembered_vec *options, bool durable)
{
    AUTO_JSON json_t *root = allocated(json_pack("{s[]}", "options"));
    AUTO_FREE char *dir = path_dirname(path);

    VEC_EACH (const struct remembered *, option, options) {
        json_t *item = allocated(json_pack("{ss}", "flag", option->flag));
        if (option->value)
            json_set_text(item, "value", option->value);
        if (option->fingerprint)
            json_set_text(item, "fingerprint", option->fingerprint);
        json_array_append_new(json_object_get(root, "options"), item);
    }
    AUTO_FREE char *text = allocated(json_dumps(root, JSON_INDENT(2)));
    AUTO_CLOSE int dir_fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (dir_fd < 0)
        return dir_fd;
    return replace_file(dir_fd, path_basename(path), text, strlen(text), durable);
}

int remembered_write(const struct session *session, const struct remembered_vec *options)
{
    AUTO_FREE char *path = options_path(session);
    AUTO_FREE char *dir = path ? path_dirname(path) : NULL;
    int r = dir ? 0 : -ENOENT;

    if (r == 0 && !session_is_in_state_dir(session))
        r = make_dirs(dir, 0700);
    if (r == 0)
        r = write_options(path, options, !session->is_new);
    return r < 0 ? fail_errno(r, "cannot store the options of session %s", session->name) : 0;
}

int remembered_copy(const struct session *from, const struct session *to)
{
    AUTO_REMEMBERED struct remembered_vec options = {0};
    AUTO_FREE char *path = path_join(to->dir, "options.json");
    int r = remembered_read(from, &options);

    if (r < 0 || options.count == 0)
        return r;
    r = write_options(path, &options, false);
    return r < 0 ? fail_errno(r, "cannot write %s", path) : 0;
}

static void push_copies(struct remembered_vec *to, const struct remembered_vec *options)
{
    VEC_EACH (const struct remembered *, option, options) {
        struct remembered *copy = remembered_push(to, option->flag, option->value);
        copy->fingerprint = option->fingerprint ? xstrdup(option->fingerprint) : NULL;
    }
}

int remembered_add(const struct session *session, const struct remembered_vec *later,
                   struct remembered_vec *earlier)
{
    AUTO_FREE char *state_dir = gym_state_dir();
    AUTO_CLOSE int lock = state_dir ? open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    AUTO_REMEMBERED struct remembered_vec options = {0};

    /* A run that starts and `gym allow` may add at the same moment. */
    flock(lock, LOCK_EX);
    int r = remembered_read(session, earlier);
    if (r < 0)
        return r;
    push_copies(&options, earlier);
    remembered_drop_replaced(&options, later);
    push_copies(&options, later);
    return remembered_write(session, &options);
}

void remembered_remove(const struct session *session)
{
    AUTO_FREE char *path = options_path(session);

    if (path)
        unlink(path);
}
