#include "run/agent/opencode/logins.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"
#include "session/session.h"

#define DATABASE_NAME "opencode.db"
#define ROWS_QUERY                                                                                 \
    "SELECT id, integration_id, label, value FROM credential ORDER BY active, time_created, id"
/* A new database lists every migration at once, and has run none. */
#define IMPORT_QUERY                                                                               \
    "SELECT id FROM migration WHERE id LIKE '%import_legacy_credentials' AND "                     \
    "time_completed > 1000 + (SELECT min(time_completed) FROM migration)"

/* The store lies beside the sessions, because no bind may show gym's state. */
static char *store_path(void)
{
    AUTO_FREE char *state = gym_state_dir();

    return state ? path_join(state, "auth") : NULL;
}

int login_store_dir(char **dir)
{
    AUTO_FREE char *store = store_path();

    if (!store)
        return fail(-ENOENT, "gym has no directory for its logins; set HOME or XDG_STATE_HOME");
    int r = make_dirs(store, 0700);
    if (r < 0)
        return fail_errno(r, "cannot create %s", store);
    *dir = TAKE_PTR(store);
    return 0;
}

char *database_on_host(void)
{
    AUTO_FREE char *dir = user_path(USER_DATA, "opencode");

    return dir ? path_from(dir, env_get("OPENCODE_DB") ?: DATABASE_NAME) : NULL;
}

json_t *database_query(const char *path, const char *sql)
{
    AUTO_FREE char *program = NULL;
    AUTO_BUF struct buf text = {0};

    if (access(path, F_OK) < 0)
        return allocated(json_array());
    AUTO_CLOSE int output = memory_file(NULL, 0);
    if (program_beside("gym-keys", &program) < 0 ||
        process_call(&(struct spawn_options){.argv = WORDS(program, "query", path, sql),
                                             .fds = {-1, output, STDERR_FILENO}}) != 0)
        return NULL;
    read_back(output, &text);
    return json_loadb(text.data, text.length, 0, NULL);
}

static void login_free(struct login *login)
{
    free(login->id);
    free(login->label);
    json_decref(login->value);
    json_decref(login->place);
    free(login);
}

void logins_clear(struct login_vec *logins)
{
    VEC_EACH (struct login *, login, logins)
        login_free(login);
    vec_clear(logins);
}

json_t *login_tokens_object(const struct login *login)
{
    return login->is_mcp && !login->label ? json_object_get(login->value, "tokens") : login->value;
}

static bool has_login(const struct login_vec *logins, const char *id, bool is_mcp)
{
    VEC_EACH (const struct login *, login, logins) {
        if (login->is_mcp == is_mcp && strcmp(login->id, id) == 0)
            return true;
    }
    return false;
}

static json_t *place_in(const char *path)
{
    json_t *place = allocated(
        json_pack("{ss ss ss}", "access", "access", "refresh", "refresh", "expires_ms", "expires"));

    json_set_text(place, "file", path);
    return place;
}

static json_t *place_of_mcp_login(const char *path, const char *id)
{
    json_t *place =
        allocated(json_pack("{s[ss] ss ss ss}", "at", id, "tokens", "access", "accessToken",
                            "refresh", "refreshToken", "expires_s", "expiresAt"));

    json_set_text(place, "file", path);
    return place;
}

/* An ID that has a login already keeps that one. */
static void add_file(const char *dir, bool is_mcp, struct login_vec *logins)
{
    AUTO_FREE char *path = path_join(dir, is_mcp ? "mcp-auth.json" : "auth.json");
    AUTO_JSON json_t *file = jsonc_load(path);

    if (!json_is_object(file) && access(path, F_OK) == 0)
        log_warning("%s cannot be read, so its logins are left out", path);
    JSON_EACH_KEY (id, file) {
        json_t *value = json_object_get(file, id);
        if (!json_is_object(value) || has_login(logins, id, is_mcp))
            continue;
        json_t *place = is_mcp ? place_of_mcp_login(path, id) : place_in(path);
        if (!is_mcp)
            json_object_set_new(place, "at", json_pack("[s]", id));
        vec_push(logins, NEW(struct login, xstrdup(id), NULL, json_incref(value), place, is_mcp));
    }
}

static void add_rows(const char *path, struct login_vec *logins)
{
    AUTO_JSON json_t *rows = database_query(path, ROWS_QUERY);
    AUTO_VEC struct login_vec added = {0};

    JSON_EACH (row, rows) {
        const char *id = json_string_at(row, "integration_id") ?: "";
        bool is_mcp = starts_with(id, "mcp_");
        AUTO_JSON json_t *value = json_loads(json_string_at(row, "value") ?: "", 0, NULL);
        if (!*id || !json_is_object(value) || has_login(logins, id, is_mcp))
            continue;
        json_t *place = place_in(path);
        json_set_text(place, "table", "credential");
        json_set_text(place, "column", "value");
        json_set_text(place, "row", json_string_at(row, "id") ?: "");
        /* Here 0 means that the server has named no end. */
        if (is_mcp && json_number_value(json_object_get(value, "expires")) < 1)
            json_object_del(place, "expires_ms");
        vec_push(&added, NEW(struct login, xstrdup(id), xstrdup(json_string_at(row, "label") ?: ""),
                             TAKE_PTR(value), place, is_mcp));
    }
    VEC_EACH (struct login *, login, &added)
        vec_push(logins, login);
}

/* After an import, what is left in auth.json is stale, or the user has logged out of it. */
static bool has_imported(const char *database, const char *dir)
{
    AUTO_FREE char *file = path_join(dir, "auth.json");
    AUTO_JSON json_t *rows =
        access(file, F_OK) == 0 ? database_query(database, IMPORT_QUERY) : NULL;

    return json_array_size(rows) > 0;
}

static void add_dir(int major, const char *dir, const char *database, struct login_vec *logins)
{
    if (major >= 2)
        add_rows(database, logins);
    if (major < 2 || !has_imported(database, dir))
        add_file(dir, false, logins);
    if (major < 2)
        add_file(dir, true, logins);
}

static void add_all(int major, struct login_vec *logins)
{
    AUTO_FREE char *store = store_path();
    AUTO_FREE char *own = store ? path_join(store, "opencode") : NULL;
    AUTO_FREE char *own_database = own ? path_join(own, DATABASE_NAME) : NULL;
    AUTO_FREE char *hosts = user_path(USER_DATA, "opencode");
    AUTO_FREE char *hosts_database = database_on_host();

    if (own)
        add_dir(major, own, own_database, logins);
    if (hosts)
        add_dir(major, hosts, hosts_database, logins);
}

/* No file holds these logins, so their tokens are never renewed. */
static void add_content(const char *content, struct login_vec *logins)
{
    AUTO_JSON json_t *all = json_loads(content, 0, NULL);

    JSON_EACH_KEY (id, all) {
        json_t *place = place_in("");
        json_object_del(place, "file");
        vec_push(logins, NEW(struct login, xstrdup(id), NULL, json_incref(json_object_get(all, id)),
                             .place = place));
    }
}

void logins_load(int major, const char *content, struct login_vec *logins)
{
    if (content && major < 2) {
        add_content(content, logins);
        return;
    }
    add_all(major, logins);
    if (!move_old_tokens(logins))
        return;
    logins_clear(logins);
    add_all(major, logins);
}
