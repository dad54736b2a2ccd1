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
    LARGEST_COPY = 1 << 20
};

static int write_first_copy(const struct loan *loan, const struct session *session)
{
    AUTO_FREE char *text = allocated(json_dumps(loan->logins, JSON_INDENT(2)));

    if (mkdirat(session->dir_fd, LOANS_DIR, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    AUTO_CLOSE int dir_fd = open_beneath(session->dir_fd, LOANS_DIR, O_PATH | O_DIRECTORY, 0);
    return dir_fd < 0 ? dir_fd
                      : replace_file(dir_fd, path_name(loan->path), text, strlen(text), false);
}

/* A command that has joined the session lacks its lock, and needs a copy of its own. */
static char *place_of_copy(const struct login_file *file, const struct session *session)
{
    if (session->lock_fd >= 0)
        return xasprintf("%s/" LOANS_DIR "/%s", session->dir, file->name);
    return xasprintf("%s/" LOANS_DIR "/%d-%s", session->dir, getpid(), file->name);
}

int loan_make(struct loan *loan, const struct login_file *file, const struct session *session)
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
    *loan = (struct loan){.file = file,
                          .path = place_of_copy(file, session),
                          .logins = login_store_current(&store),
                          .lineages = allocated(json_object()),
                          .rotated = allocated(json_object())};
    json_object_foreach (loan->logins, name, login) {
        AUTO_FREE char *lineage = login_store_lineage(&store, name);
        if (lineage)
            json_set_text(loan->lineages, name, lineage);
    }
    r = write_first_copy(loan, session);
    return r < 0 ? fail_errno(r, "cannot write %s", loan->path) : 0;
}

/* NULL if it is no JSON, as it is for a moment while opencode writes it. */
static json_t *read_copy(const struct loan *loan)
{
    AUTO_CLOSE int fd = open(loan->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};

    if (fd < 0 || read_all(fd, LARGEST_COPY, &text) < 0)
        return NULL;
    return json_loadb(text.data, text.length, 0, NULL);
}

/* In place, because it is a mount; and padded rather than cut, so that it is JSON throughout. */
static int rewrite_copy(const struct loan *loan, const json_t *copy)
{
    AUTO_CLOSE int fd = checked(open(loan->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
    AUTO_FREE char *text = allocated(json_dumps(copy, JSON_COMPACT));
    struct stat st;
    int r = fd < 0 ? fd : checked(fstat(fd, &st));

    if (r < 0)
        return r;
    int width = st.st_size < LARGEST_COPY ? (int)st.st_size : LARGEST_COPY;
    AUTO_FREE char *padded = xasprintf("%-*s", width, text);
    return pwrite_all(fd, padded, strlen(padded), 0);
}

static void agree_on(struct loan *loan, const char *name, json_t *tokens)
{
    json_object_update(tokens_holder(loan->file, json_object_get(loan->logins, name)), tokens);
}

/* False once the user has logged in anew, or out: the sandbox's tokens are then the old login's. */
static bool is_same_login(const struct loan *loan, const struct login_store *store,
                          const char *name)
{
    AUTO_FREE char *lineage = login_store_lineage(store, name);

    return lineage && !strcmp(lineage, json_string_value(json_object_get(loan->lineages, name)));
}

static int hand_in(struct loan *loan, struct login_store *store, const char *name, json_t *tokens)
{
    const json_t *before = tokens_holder(loan->file, json_object_get(loan->logins, name));
    const char *refresh = loan->file->refresh;
    int r = login_store_keep(store, name, tokens);

    if (r < 0)
        return r;
    if (!json_equal(json_object_get(before, refresh), json_object_get(tokens, refresh)) &&
        !json_object_get(store->own, name))
        json_object_set_new(loan->rotated, name, json_true());
    agree_on(loan, name, tokens);
    return 0;
}

static int hand_out(struct loan *loan, json_t *copy, const char *name, json_t *tokens)
{
    json_object_update(tokens_holder(loan->file, json_object_get(copy, name)), tokens);
    int r = rewrite_copy(loan, copy);
    if (r == 0)
        agree_on(loan, name, tokens);
    return r;
}

static int sync_login(struct loan *loan, struct login_store *store, json_t *copy, const char *name)
{
    AUTO_JSON json_t *current = login_store_current(store);
    AUTO_JSON json_t *stored = tokens_of(loan->file, json_object_get(current, name));
    AUTO_JSON json_t *agreed = tokens_of(loan->file, json_object_get(loan->logins, name));
    AUTO_JSON json_t *inside = tokens_of(loan->file, json_object_get(copy, name));

    if (!inside || !is_same_login(loan, store, name))
        return 0;
    if (!json_equal(inside, agreed))
        return hand_in(loan, store, name, inside);
    return json_equal(stored, agreed) ? 0 : hand_out(loan, copy, name, stored);
}

int loan_sync(struct loan *loan)
{
    AUTO_LOGIN_STORE struct login_store store = {0};
    const char *name;
    json_t *lineage;

    if (json_object_size(loan->lineages) == 0)
        return 0;
    int r = login_store_open(loan->file, &store);
    AUTO_JSON json_t *copy = read_copy(loan);
    json_object_foreach (loan->lineages, name, lineage) {
        if (r == 0)
            r = sync_login(loan, &store, copy, name);
    }
    return r;
}

/* The names in the copy are the sandbox's, so none is shown. */
static bool has_new_login(const struct loan *loan)
{
    AUTO_JSON json_t *copy = read_copy(loan);
    const char *name;
    json_t *login;

    json_object_foreach (copy, name, login) {
        if (!json_object_get(loan->logins, name))
            return true;
    }
    return false;
}

static void tell_of_rotation(const struct loan *loan, const char *name)
{
    bool is_provider = loan->file == &LOGIN_FILES[LOGINS_OF_PROVIDERS];

    log_warning("the login to %s was renewed in the sandbox. gym has the new token, but opencode "
                "outside gym may have to log in again.%s",
                name,
                is_provider ? " `gym auth login` gives gym a login of its own, which avoids that."
                            : "");
}

void loan_end(struct loan *loan)
{
    const char *name;
    json_t *mark;

    if (!loan->file)
        return;
    int r = loan_sync(loan);
    if (r < 0)
        log_with_cause(r, "cannot keep the tokens that were renewed in the sandbox");
    json_object_foreach (loan->rotated, name, mark)
        tell_of_rotation(loan, name);
    if (loan->file == &LOGIN_FILES[LOGINS_OF_PROVIDERS] && has_new_login(loan))
        log_warning("a login that is made in the sandbox is not kept; use `gym auth login`");
    unlink(loan->path);
}

void loan_clear(struct loan *loan)
{
    free(loan->path);
    json_decref(loan->logins);
    json_decref(loan->lineages);
    json_decref(loan->rotated);
    *loan = (struct loan){0};
}
