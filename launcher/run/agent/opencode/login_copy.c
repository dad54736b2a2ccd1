#include "run/agent/opencode/login_copy.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/opencode/logins.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_COPY = 1 << 20
};

static int write_first_copy(const struct login_copy *login_copy, const struct session *session)
{
    AUTO_FREE char *text = allocated(json_dumps(login_copy->logins, JSON_INDENT(2)));

    if (mkdirat(session->dir_fd, LOGIN_COPIES_DIR, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    AUTO_CLOSE int dir_fd =
        open_beneath(session->dir_fd, LOGIN_COPIES_DIR, O_PATH | O_DIRECTORY, 0);
    return dir_fd < 0
               ? dir_fd
               : replace_file(dir_fd, path_basename(login_copy->path), text, strlen(text), false);
}

/* A command that has joined the session lacks its lock, and needs a copy of its own. */
static char *place_of_copy(const struct login_file *file, const struct session *session)
{
    if (session->lock_fd >= 0)
        return xasprintf("%s/" LOGIN_COPIES_DIR "/%s", session->dir, file->name);
    return xasprintf("%s/" LOGIN_COPIES_DIR "/%d-%s", session->dir, getpid(), file->name);
}

int login_copy_make(struct login_copy *login_copy, const struct login_file *file,
                    const struct session *session)
{
    AUTO_LOGIN_STORE struct login_store store = {0};
    const char *name;
    json_t *login;
    int r = login_store_open(file, &store);

    if (r < 0)
        return r;
    if (!store.is_complete)
        log_warning("opencode's %s cannot be read, so its logins are left out", file->name);
    login_store_prune(&store);
    *login_copy = (struct login_copy){.file = file,
                                      .path = place_of_copy(file, session),
                                      .logins = login_store_current(&store),
                                      .login_ids = allocated(json_object()),
                                      .rotated = allocated(json_object())};
    json_object_foreach (login_copy->logins, name, login) {
        AUTO_FREE char *login_id = login_store_login_id(&store, name);
        if (login_id)
            json_set_text(login_copy->login_ids, name, login_id);
    }
    r = write_first_copy(login_copy, session);
    return r < 0 ? fail_errno(r, "cannot write %s", login_copy->path) : 0;
}

/* NULL if it is no JSON, as it is for a moment while opencode writes it. */
static json_t *read_copy(const struct login_copy *login_copy)
{
    AUTO_CLOSE int fd = open(login_copy->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};

    if (fd < 0 || read_all(fd, MAX_COPY, &text) < 0)
        return NULL;
    return json_loadb(text.data, text.length, 0, NULL);
}

/* In place, because it is a mount; and padded rather than cut, so that it is JSON throughout. */
static int rewrite_copy(const struct login_copy *login_copy, const json_t *copy)
{
    AUTO_CLOSE int fd = checked(open(login_copy->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
    AUTO_FREE char *text = allocated(json_dumps(copy, JSON_COMPACT));
    struct stat st;
    int r = fd < 0 ? fd : checked(fstat(fd, &st));

    if (r < 0)
        return r;
    int width = st.st_size < MAX_COPY ? (int)st.st_size : MAX_COPY;
    AUTO_FREE char *padded = xasprintf("%-*s", width, text);
    return pwrite_all(fd, padded, strlen(padded), 0);
}

static void agree_on(struct login_copy *login_copy, const char *name, json_t *tokens)
{
    json_object_update(tokens_holder(login_copy->file, json_object_get(login_copy->logins, name)),
                       tokens);
}

/* False once the user has logged in anew, or out: the sandbox's tokens are then the old login's. */
static bool is_same_login(const struct login_copy *login_copy, const struct login_store *store,
                          const char *name)
{
    AUTO_FREE char *login_id = login_store_login_id(store, name);

    return login_id &&
           !strcmp(login_id, json_string_value(json_object_get(login_copy->login_ids, name)));
}

static int hand_in(struct login_copy *login_copy, struct login_store *store, const char *name,
                   json_t *tokens)
{
    const json_t *before =
        tokens_holder(login_copy->file, json_object_get(login_copy->logins, name));
    const char *refresh = login_copy->file->refresh;
    int r = login_store_keep(store, name, tokens);

    if (r < 0)
        return r;
    if (!json_equal(json_object_get(before, refresh), json_object_get(tokens, refresh)) &&
        !json_object_get(store->own, name))
        json_object_set_new(login_copy->rotated, name, json_true());
    agree_on(login_copy, name, tokens);
    return 0;
}

static int hand_out(struct login_copy *login_copy, json_t *copy, const char *name, json_t *tokens)
{
    json_object_update(tokens_holder(login_copy->file, json_object_get(copy, name)), tokens);
    int r = rewrite_copy(login_copy, copy);
    if (r == 0)
        agree_on(login_copy, name, tokens);
    return r;
}

static int sync_login(struct login_copy *login_copy, struct login_store *store, json_t *copy,
                      const char *name)
{
    AUTO_JSON json_t *current = login_store_current(store);
    AUTO_JSON json_t *stored = tokens_of(login_copy->file, json_object_get(current, name));
    AUTO_JSON json_t *agreed =
        tokens_of(login_copy->file, json_object_get(login_copy->logins, name));
    AUTO_JSON json_t *inside = tokens_of(login_copy->file, json_object_get(copy, name));

    if (!inside || !is_same_login(login_copy, store, name))
        return 0;
    if (!json_equal(inside, agreed))
        return hand_in(login_copy, store, name, inside);
    return json_equal(stored, agreed) ? 0 : hand_out(login_copy, copy, name, stored);
}

int login_copy_reconcile(struct login_copy *login_copy)
{
    AUTO_LOGIN_STORE struct login_store store = {0};
    const char *name;
    json_t *login_id;

    if (json_object_size(login_copy->login_ids) == 0)
        return 0;
    int r = login_store_open(login_copy->file, &store);
    AUTO_JSON json_t *copy = read_copy(login_copy);
    json_object_foreach (login_copy->login_ids, name, login_id) {
        if (r == 0)
            r = sync_login(login_copy, &store, copy, name);
    }
    return r;
}

/* The names in the copy are the sandbox's, so none is shown. */
static bool has_new_login(const struct login_copy *login_copy)
{
    AUTO_JSON json_t *copy = read_copy(login_copy);
    const char *name;
    json_t *login;

    json_object_foreach (copy, name, login) {
        if (!json_object_get(login_copy->logins, name))
            return true;
    }
    return false;
}

static void tell_of_rotation(const struct login_copy *login_copy, const char *name)
{
    bool is_provider = login_copy->file == &LOGIN_FILES[LOGINS_OF_PROVIDERS];

    log_warning("the login to %s was renewed in the sandbox. gym has the new token, but opencode "
                "outside gym may have to log in again.%s",
                name,
                is_provider ? " `gym auth login` gives gym a login of its own, which avoids that."
                            : "");
}

void login_copy_end(struct login_copy *login_copy)
{
    const char *name;
    json_t *mark;

    if (!login_copy->file)
        return;
    int r = login_copy_reconcile(login_copy);
    if (r < 0)
        log_with_cause(r, "cannot keep the tokens that were renewed in the sandbox");
    json_object_foreach (login_copy->rotated, name, mark)
        tell_of_rotation(login_copy, name);
    if (login_copy->file == &LOGIN_FILES[LOGINS_OF_PROVIDERS] && has_new_login(login_copy))
        log_warning("a login that is made in the sandbox is not kept; use `gym auth login`");
    unlink(login_copy->path);
}

void login_copy_clear(struct login_copy *login_copy)
{
    free(login_copy->path);
    json_decref(login_copy->logins);
    json_decref(login_copy->login_ids);
    json_decref(login_copy->rotated);
    *login_copy = (struct login_copy){0};
}
