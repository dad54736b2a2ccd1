#include "run/agent/opencode/logins.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/config/jsonc.h"
#include "session/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#define REFRESHED_NAME "tokens.json"

enum {
    MAX_TOKEN_LENGTH = 16 * 1024,
    QUIET_WAIT_MS = 1000,
};

const struct login_file LOGIN_FILES[LOGIN_KINDS] = {
    [LOGINS_OF_PROVIDERS] = {"auth.json", NULL, "access", "refresh", "expires"},
    [LOGINS_OF_MCP_SERVERS] = {"mcp-auth.json", "tokens", "accessToken", "refreshToken",
                               "expiresAt"},
};

static bool is_token(const json_t *value)
{
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);

    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~')
            return false;
    }
    return text && length <= MAX_TOKEN_LENGTH;
}

static json_t *tokens_validate(const struct login_file *file, const json_t *fields)
{
    json_t *access_token = json_object_get(fields, file->access);
    json_t *refresh_token = json_object_get(fields, file->refresh);
    json_t *expiry = json_object_get(fields, file->expiry);

    if (!is_token(access_token) || !is_token(refresh_token) ||
        json_string_length(refresh_token) == 0)
        return NULL;
    if (!json_is_number(expiry) || json_number_value(expiry) < 0)
        return NULL;
    return json_pack("{sOsOsO}", file->access, access_token, file->refresh, refresh_token,
                     file->expiry, expiry);
}

json_t *tokens_holder(const struct login_file *file, json_t *login)
{
    return file->holder ? json_object_get(login, file->holder) : login;
}

json_t *tokens_of(const struct login_file *file, json_t *login)
{
    return tokens_validate(file, tokens_holder(file, login));
}

/* The store lies beside the sessions, because no bind may show gym's state. */
int login_store_dir(char **dir)
{
    AUTO_FREE char *state = gym_state_dir();

    if (!state)
        return fail(-ENOENT, "gym has no folder for its logins; set HOME or XDG_STATE_HOME");
    AUTO_FREE char *store = path_join(state, "auth");
    int r = make_dirs(store, 0700);
    if (r < 0)
        return fail_errno(r, "cannot create %s", store);
    *dir = TAKE_PTR(store);
    return 0;
}

/* opencode, too, takes a file that it cannot read for an empty one. */
static json_t *read_originals(struct login_store *store, const char *data_home)
{
    AUTO_FREE char *path = xasprintf("%s/opencode/%s", data_home, store->file->name);
    AUTO_BUF struct buf text = {0};
    int r = jsonc_read_text(path, &text);
    AUTO_JSON json_t *logins = r < 0 ? NULL : json_loadb(text.data, text.length, 0, NULL);

    if (json_is_object(logins))
        return TAKE_PTR(logins);
    store->is_complete &= r == -ENOENT;
    return allocated(json_object());
}

static json_t *read_refreshed(const struct login_store *store)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(store->dir_fd, REFRESHED_NAME, SIZE_MAX, &text);
    AUTO_JSON json_t *all = r < 0 ? NULL : json_loadb(text.data, text.length, 0, NULL);
    json_t *refreshed = json_is_object(all) ? TAKE_PTR(all) : allocated(json_object());

    if (!json_is_object(json_object_get(refreshed, store->file->name)))
        json_object_set_new(refreshed, store->file->name, json_object());
    return refreshed;
}

int login_store_open(const struct login_file *file, struct login_store *store)
{
    AUTO_FREE char *hosts_data = user_path(USER_DATA, "");
    AUTO_FREE char *dir = NULL;
    int r = login_store_dir(&dir);

    if (r < 0)
        return r;
    AUTO_CLOSE int dir_fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    r = dir_fd < 0 ? dir_fd : lock_await(dir_fd, QUIET_WAIT_MS, "to store a login");
    if (r < 0)
        return fail_errno(r, "cannot lock %s", dir);
    *store = (struct login_store){.file = file, .dir_fd = take_fd(&dir_fd), .is_complete = true};
    store->own = read_originals(store, dir);
    store->originals = hosts_data ? read_originals(store, hosts_data) : allocated(json_object());
    json_object_update(store->originals, store->own);
    store->refreshed = read_refreshed(store);
    return 0;
}

static json_t *records(const struct login_store *store)
{
    return json_object_get(store->refreshed, store->file->name);
}

char *login_store_login_id(const struct login_store *store, const char *name)
{
    AUTO_JSON json_t *tokens = tokens_of(store->file, json_object_get(store->originals, name));
    const char *refresh = json_string_at(tokens, store->file->refresh);

    return refresh ? xasprintf("%016" PRIx64, hash_string(refresh)) : NULL;
}

static bool descends_from_original(const struct login_store *store, const char *name)
{
    const json_t *record = json_object_get(records(store), name);
    const char *recorded = json_string_at(record, "lineage");
    AUTO_FREE char *login_id = login_store_login_id(store, name);

    return recorded && login_id && strcmp(recorded, login_id) == 0;
}

json_t *login_store_current(const struct login_store *store)
{
    json_t *logins = allocated(json_deep_copy(store->originals));

    JSON_EACH_KEY (name, logins) {
        AUTO_JSON json_t *tokens =
            tokens_validate(store->file, json_object_get(records(store), name));
        if (tokens && descends_from_original(store, name))
            json_object_update(tokens_holder(store->file, json_object_get(logins, name)), tokens);
    }
    return logins;
}

static int save(const struct login_store *store)
{
    AUTO_FREE char *text = allocated(json_dumps(store->refreshed, JSON_INDENT(2)));

    return replace_file(store->dir_fd, REFRESHED_NAME, text, strlen(text), true);
}

int login_store_keep(struct login_store *store, const char *name, json_t *tokens)
{
    AUTO_FREE char *login_id = login_store_login_id(store, name);
    json_t *record = allocated(json_copy(tokens));

    json_set_text(record, "lineage", login_id);
    json_object_set_new(records(store), name, record);
    return save(store);
}

void login_store_prune(struct login_store *store)
{
    size_t count = json_object_size(records(store));
    const char *name;
    json_t *record;
    void *next;

    /* The host's opencode rewrites its file in place, so it can be caught empty. */
    if (!store->is_complete)
        return;
    json_object_foreach_safe(records(store), next, name, record)
    {
        if (!descends_from_original(store, name))
            json_object_del(records(store), name);
    }
    if (json_object_size(records(store)) < count)
        save(store);
}

void login_store_close(struct login_store *store)
{
    if (store->file)
        close_fd(&store->dir_fd);
    json_decref(store->own);
    json_decref(store->originals);
    json_decref(store->refreshed);
    *store = (struct login_store){0};
}
