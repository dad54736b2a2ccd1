/*
 * tokens.json has an object for auth.json and one for mcp-auth.json, with the latest tokens of each
 * login. Their "lineage" is the hash of the refresh token that the login itself had, and still has
 * unless the user has logged in anew. They may be the only tokens that still work.
 */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/opencode/logins.h"
#include "session/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#define FILE_NAME "tokens.json"

static const char *token_in(const json_t *object, const struct login *login, const char *which)
{
    return json_string_at(object, json_string_at(login->place, which));
}

static bool descends_from(const json_t *record, const struct login *login)
{
    const char *refresh = token_in(login_tokens_object(login), login, "refresh");
    AUTO_FREE char *lineage = xasprintf("%016" PRIx64, hash_string(refresh ?: ""));

    return strcmp(json_string_at(record, "lineage") ?: "", lineage) == 0;
}

/* gym-keys stores them as it would a server's answer, under the lock of all logins. */
static bool store(const json_t *record, const struct login *login)
{
    double end = login->is_mcp ? json_number_value(json_object_get(record, "expiresAt"))
                               : json_number_value(json_object_get(record, "expires")) / 1000;
    double left = end - (double)time(NULL);
    AUTO_JSON json_t *request =
        json_pack("{sO ss s{ss ss sf}}", "login", login->place, "stale",
                  token_in(login_tokens_object(login), login, "access"), "answer", "access_token",
                  token_in(record, login, "access"), "refresh_token",
                  token_in(record, login, "refresh"), "expires_in", left > 1 ? left : 1);
    AUTO_FREE char *text = request ? json_dumps(request, JSON_COMPACT) : NULL;
    AUTO_FREE char *program = NULL;

    if (!text || program_beside("gym-keys", &program) < 0)
        return false;
    AUTO_CLOSE int input = memory_file(text, strlen(text));
    return process_call(&(struct spawn_options){.argv = WORDS(program, "refresh"),
                                                .fds = {input, -1, STDERR_FILENO}}) == 0;
}

static void save(const char *dir, json_t *all)
{
    AUTO_CLOSE int dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *text = allocated(json_dumps(all, JSON_INDENT(2)));
    size_t left = 0;

    JSON_EACH_KEY (name, all)
        left += json_object_size(json_object_get(all, name));
    if (left > 0)
        replace_file(dir_fd, FILE_NAME, text, strlen(text), true);
    else
        unlinkat(dir_fd, FILE_NAME, 0);
}

/* A record without a login stays, because its file may only be unreadable for now. */
bool move_old_tokens(const struct login_vec *logins)
{
    AUTO_FREE char *state = gym_state_dir();
    AUTO_FREE char *dir = path_join(state ?: "/", "auth");
    AUTO_FREE char *path = path_join(dir, FILE_NAME);
    AUTO_JSON json_t *all = state ? jsonc_load(path) : NULL;
    bool has_changed = false;

    if (!all)
        return false;
    VEC_EACH (const struct login *, login, logins) {
        json_t *records = json_object_get(all, login->is_mcp ? "mcp-auth.json" : "auth.json");
        const json_t *record = json_object_get(records, login->id);
        if (!record || (descends_from(record, login) && !store(record, login)))
            continue;
        /* The account that it descends from may be another row of the same provider. */
        if (descends_from(record, login) || !login->label) {
            json_object_del(records, login->id);
            has_changed = true;
        }
    }
    if (has_changed)
        save(dir, all);
    return has_changed;
}
