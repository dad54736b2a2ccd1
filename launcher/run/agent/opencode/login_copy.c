/* Keeps a sandbox's copy of the logins in step with gym's store. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/opencode/logins.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_COPY_SIZE = 1 << 20
};

static int write_first_copy(const struct login_copy *copy, const struct session *session)
{
    AUTO_FREE char *text = allocated(json_dumps(copy->logins, JSON_INDENT(2)));

    if (mkdirat(session->dir_fd, LOGIN_COPIES_DIR, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    AUTO_CLOSE int dir_fd =
        open_beneath(session->dir_fd, LOGIN_COPIES_DIR, O_PATH | O_DIRECTORY, 0);
    return dir_fd < 0 ? dir_fd
                      : replace_file(dir_fd, path_basename(copy->path), text, strlen(text), false);
}

/* A command that has joined the session lacks its lock, and needs a copy of its own. */
static char *copy_path(const struct login_file *file, const struct session *session)
{
    if (session->lock_fd >= 0)
        return xasprintf("%s/" LOGIN_COPIES_DIR "/%s", session->dir, file->name);
    return xasprintf("%s/" LOGIN_COPIES_DIR "/%d-%s", session->dir, getpid(), file->name);
}

int login_copy_make(struct login_copy *copy, const struct login_file *file,
                    const struct session *session)
{
    AUTO_LOGIN_STORE struct login_store store = {0};
    int r = login_store_open(file, &store);

    if (r < 0)
        return r;
    if (!store.is_complete)
        log_warning("opencode's %s cannot be read, so its logins are left out", file->name);
    login_store_prune(&store);
    *copy = (struct login_copy){.file = file,
                                .path = copy_path(file, session),
                                .logins = login_store_current(&store),
                                .login_ids = allocated(json_object()),
                                .rotated = allocated(json_object())};
    JSON_EACH_KEY (name, copy->logins) {
        AUTO_FREE char *login_id = login_store_login_id(&store, name);
        if (login_id)
            json_set_text(copy->login_ids, name, login_id);
    }
    r = write_first_copy(copy, session);
    return r < 0 ? fail_errno(r, "cannot write %s", copy->path) : 0;
}

/* NULL if the copy is no JSON, as happens for a moment while opencode writes it. */
static json_t *read_copy(const struct login_copy *copy)
{
    AUTO_CLOSE int fd = open(copy->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};

    if (fd < 0 || read_all(fd, MAX_COPY_SIZE, &text) < 0)
        return NULL;
    return json_loadb(text.data, text.length, 0, NULL);
}

/* The copy is a mount, so it is written in place. It is padded, not cut, to be JSON throughout. */
static int rewrite_copy(const struct login_copy *copy, const json_t *contents)
{
    AUTO_CLOSE int fd = checked(open(copy->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
    AUTO_FREE char *text = allocated(json_dumps(contents, JSON_COMPACT));
    struct stat st;
    int r = fd < 0 ? fd : checked(fstat(fd, &st));

    if (r < 0)
        return r;
    int width = st.st_size < MAX_COPY_SIZE ? (int)st.st_size : MAX_COPY_SIZE;
    AUTO_FREE char *padded = xasprintf("%-*s", width, text);
    return pwrite_all(fd, padded, strlen(padded), 0);
}

static void agree_on(struct login_copy *copy, const char *name, json_t *tokens)
{
    json_object_update(tokens_holder(copy->file, json_object_get(copy->logins, name)), tokens);
}

/* False once the user has logged in anew, or out: the sandbox's tokens are then the old login's. */
static bool is_same_login(const struct login_copy *copy, const struct login_store *store,
                          const char *name)
{
    AUTO_FREE char *login_id = login_store_login_id(store, name);

    return login_id && !strcmp(login_id, json_string_at(copy->login_ids, name));
}

static int store_tokens(struct login_copy *copy, struct login_store *store, const char *name,
                        json_t *tokens)
{
    const json_t *before = tokens_holder(copy->file, json_object_get(copy->logins, name));
    const char *refresh = copy->file->refresh;
    int r = login_store_keep(store, name, tokens);

    if (r < 0)
        return r;
    if (!json_equal(json_object_get(before, refresh), json_object_get(tokens, refresh)) &&
        !json_object_get(store->own, name))
        json_object_set_new(copy->rotated, name, json_true());
    agree_on(copy, name, tokens);
    return 0;
}

static int reconcile_login(struct login_copy *copy, struct login_store *store, json_t *contents,
                           const char *name)
{
    AUTO_JSON json_t *current = login_store_current(store);
    AUTO_JSON json_t *stored = tokens_of(copy->file, json_object_get(current, name));
    AUTO_JSON json_t *agreed = tokens_of(copy->file, json_object_get(copy->logins, name));
    AUTO_JSON json_t *inside = tokens_of(copy->file, json_object_get(contents, name));

    if (!inside || !is_same_login(copy, store, name))
        return 0;
    if (!json_equal(inside, agreed))
        return store_tokens(copy, store, name, inside);
    if (json_equal(stored, agreed))
        return 0;
    json_object_update(tokens_holder(copy->file, json_object_get(contents, name)), stored);
    int r = rewrite_copy(copy, contents);
    if (r == 0)
        agree_on(copy, name, stored);
    return r;
}

int login_copy_reconcile(struct login_copy *copy)
{
    AUTO_LOGIN_STORE struct login_store store = {0};

    if (json_object_size(copy->login_ids) == 0)
        return 0;
    int r = login_store_open(copy->file, &store);
    if (r < 0)
        return r;
    AUTO_JSON json_t *contents = read_copy(copy);
    JSON_EACH_KEY (name, copy->login_ids) {
        r = reconcile_login(copy, &store, contents, name);
        if (r < 0)
            return r;
    }
    return 0;
}

/* The names in the copy are the sandbox's, so none is shown. */
static bool has_new_login(const struct login_copy *copy)
{
    AUTO_JSON json_t *contents = read_copy(copy);

    JSON_EACH_KEY (name, contents) {
        if (!json_object_get(copy->logins, name))
            return true;
    }
    return false;
}

void login_copy_end(struct login_copy *copy)
{
    bool is_provider = copy->file == &LOGIN_FILES[LOGINS_OF_PROVIDERS];

    if (!copy->file)
        return;
    int r = login_copy_reconcile(copy);
    if (r < 0)
        log_with_cause(r, "cannot keep the tokens that were renewed in the sandbox");
    JSON_EACH_KEY (name, copy->rotated)
        log_warning(
            "the login to %s was renewed in the sandbox. gym has the new token, but opencode "
            "outside gym may have to log in again.%s",
            name,
            is_provider ? " `gym auth login` gives gym a login of its own, which avoids that."
                        : "");
    if (is_provider && has_new_login(copy))
        log_warning("a login that is made in the sandbox is not kept; use `gym auth login`");
    unlink(copy->path);
}

void login_copy_clear(struct login_copy *copy)
{
    free(copy->path);
    json_decref(copy->logins);
    json_decref(copy->login_ids);
    json_decref(copy->rotated);
    *copy = (struct login_copy){0};
}
