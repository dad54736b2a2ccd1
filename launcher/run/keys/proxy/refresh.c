#include "run/keys/proxy/refresh.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/keys/login_file.h"
#include "run/keys/proxy/server_connection.h"
#include "session/session.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>

enum {
    MARGIN_S = 60,    /* before its end, at which a token is renewed */
    MIN_PAUSE_S = 60, /* between renewals that a refusal causes, which the sandbox can provoke */
    TIMEOUT_S = 60,
    MAX_ANSWER_SIZE = 1 << 20,
    READ_TRIES = 10,
    RETRY_MS = 20,
};

enum refresh_status {
    REFRESH_DONE,
    REFRESH_FAILED,
    REFRESH_FINAL, /* the server has refused the refresh token, or may have used it up unanswered */
};

/* --- In `gym-keys refresh` --- */

static size_t collect(char *bytes, size_t size, size_t count, void *answer)
{
    buf_add(answer, bytes, size * count);
    return ((struct buf *)answer)->length > MAX_ANSWER_SIZE ? 0 : size * count;
}

static bool wants_json(const json_t *login)
{
    return strcmp(json_string_at(login, "encoding") ?: "", "json") == 0;
}

static char *format_request(const json_t *login, const char *refresh)
{
    AUTO_JSON json_t *fields = allocated(
        json_pack("{ss ss ss* ss* ss* ss*}", "grant_type", "refresh_token", "refresh_token",
                  refresh, "client_id", json_string_at(login, "client_id"), "client_secret",
                  json_string_at(login, "client_secret"), "scope", json_string_at(login, "scope"),
                  "resource", json_string_at(login, "resource")));
    struct buf form = {0};

    if (wants_json(login))
        return allocated(json_dumps(fields, JSON_COMPACT));
    JSON_EACH_KEY (name, fields) {
        char *value = allocated(curl_easy_escape(NULL, json_string_at(fields, name), 0));
        buf_printf(&form, "%s%s=%s", form.length > 0 ? "&" : "", name, value);
        curl_free(value);
    }
    return buf_take(&form);
}

/* The answer's text is never shown, because it may quote a token. Logs its failures. */
static enum refresh_status ask_for_tokens(const json_t *login, const char *refresh, json_t **answer)
{
    const char *text = json_string_at(login, "token_url");
    AUTO_FREE char *request = format_request(login, refresh);
    AUTO_BUF struct buf body = {0};
    struct url url;
    long status = 0;
    curl_off_t sent = 0;

    if (!url_parse(text, &url))
        return fail(REFRESH_FAILED, "%s is no URL", text);
    AUTO_SERVER_CONNECTION CURL *handle = server_connection_take(text, &url.endpoint, url.secure);
    struct curl_slist *headers = curl_slist_append(NULL, "Accept: application/json");
    if (wants_json(login))
        headers = curl_slist_append(headers, "Content-Type: application/json");
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "gym/" GYM_VERSION);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &body);
    CURLcode code = curl_easy_perform(handle);
    curl_slist_free_all(headers);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle, CURLINFO_SIZE_UPLOAD_T, &sent);

    *answer = json_loadb(body.data ?: "", body.length, 0, NULL);
    if (status == 200 && json_string_length(json_object_get(*answer, "access_token")) > 0)
        return REFRESH_DONE;
    if (code != CURLE_OK)
        return fail(sent > 0 ? REFRESH_FINAL : REFRESH_FAILED, "%s did not answer: %s",
                    url.endpoint.host, curl_easy_strerror(code));
    if (status == 429 || status >= 500)
        return fail(REFRESH_FAILED, "%s answered %ld", url.endpoint.host, status);
    return fail(REFRESH_FINAL, "%s answered %ld; log in again outside gym", url.endpoint.host,
                status);
}

static int lock_logins(void)
{
    AUTO_FREE char *state = gym_state_dir();
    AUTO_FREE char *dir = path_join(state ?: "", "auth");
    int r = state ? make_dirs(dir, 0700) : -ENOENT;

    if (r < 0)
        return r;
    AUTO_CLOSE int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || flock(fd, LOCK_EX) < 0 ? negative_errno() : take_fd(&fd);
}

int refresh_main(void)
{
    AUTO_JSON json_t *request = json_loadf(stdin, 0, NULL);
    const json_t *login = json_object_get(request, "login");
    AUTO_FREE char *file = json_get_text(login, "file");
    AUTO_LOGIN_TOKENS struct login_tokens tokens = {0};
    AUTO_LOGIN_WRITE struct login_write write = {0};
    AUTO_JSON json_t *answer = NULL;

    if (!file)
        return fail(REFRESH_FAILED, "only gym can start this");
    process_detach_helper("gym-refresh");
    AUTO_CLOSE int lock = lock_logins();
    if (lock < 0)
        return fail_status(REFRESH_FAILED, lock, "cannot lock gym's directory of logins");
    int r = login_file_read(login, &tokens);
    if (r < 0)
        return fail_status(REFRESH_FAILED, r, "cannot read %s", file);
    /* Another run, or the agent on the host, may have renewed the tokens meanwhile. */
    if (!tokens.refresh || strcmp(tokens.access, json_string_at(request, "stale") ?: "") != 0)
        return REFRESH_DONE;
    r = login_write_begin(login, &write);
    if (r < 0)
        return fail_status(REFRESH_FAILED, r, "new tokens could not be stored in %s", file);
    enum refresh_status status = ask_for_tokens(login, tokens.refresh, &answer);
    if (status != REFRESH_DONE)
        return status;
    r = login_write_finish(login, &write, tokens.refresh, answer);
    return r < 0 ? fail_status(REFRESH_FINAL, r, "cannot store the new tokens in %s", file) : 0;
}

/* --- In the key proxy --- */

/* A renewal that this key proxy has made, or has tried. */
struct renewal {
    char *placeholder;
    time_t when;
    char *spent_token; /* a refresh token that must not be sent again, or NULL */
    char *messages;
};

DEFINE_VEC(renewal_vec, struct renewal);

static pthread_mutex_t renewals_lock = PTHREAD_MUTEX_INITIALIZER;
static struct renewal_vec renewals;

/* The tokens go through a file in memory, because anyone can read a command line. */
static int run_refresh(const json_t *login, const char *stale, char **messages)
{
    AUTO_JSON json_t *request = allocated(json_pack("{sO ss}", "login", login, "stale", stale));
    AUTO_FREE char *text = allocated(json_dumps(request, JSON_COMPACT));
    AUTO_CLOSE int input = memory_file(text, strlen(text));
    AUTO_CLOSE int errors = memory_file(NULL, 0);
    AUTO_BUF struct buf said = {0};
    AUTO_FREE char *program = NULL;
    int status = program_own(&program)
                     ?: process_call(&(struct spawn_options){.argv = WORDS(program, "refresh"),
                                                             .fds = {input, -1, errors},
                                                             .detached = true});

    read_back(errors, &said);
    free(*messages);
    *messages = buf_take(&said);
    return status;
}

/* Needs the lock of the renewals. Logs its failures. */
static int renew(const struct credential *credential, const struct login_tokens *tokens,
                 bool has_ended)
{
    struct renewal *last = vec_scan_by(&renewals, placeholder, credential->placeholder);

    if (!last) {
        last = NEW(struct renewal, .placeholder = xstrdup(credential->placeholder));
        vec_push(&renewals, last);
    }
    if (!has_ended && time(NULL) < last->when + MIN_PAUSE_S)
        return 0;
    int status = REFRESH_FINAL;
    if (!last->spent_token || strcmp(last->spent_token, tokens->refresh) != 0)
        status = run_refresh(credential->login, tokens->access, &last->messages);
    last->when = time(NULL);
    if (status == REFRESH_DONE)
        return 0;
    free(last->spent_token);
    last->spent_token =
        status == REFRESH_FINAL || status == -EINTR ? xstrdup(tokens->refresh) : NULL;
    log_error("cannot renew the login to %s", credential->name);
    log_forward(last->messages);
    return -EKEYEXPIRED;
}

/* An agent on the host rewrites its file in place, so that can be caught half written. */
static int read_tokens(const struct credential *credential, struct login_tokens *tokens)
{
    int r = login_file_read(credential->login, tokens);

    for (int tries = 0; r == -EUCLEAN && tries < READ_TRIES; tries++) {
        usleep(RETRY_MS * 1000);
        r = login_file_read(credential->login, tokens);
    }
    if (r == -ENOENT)
        return fail(r, "you are no longer logged in to %s; log in outside gym", credential->name);
    return r < 0 ? fail_errno(r, "cannot read the login to %s", credential->name) : 0;
}

int credential_current_secret(const struct credential *credential, const char *refused,
                              char **secret)
{
    AUTO_LOGIN_TOKENS struct login_tokens tokens = {0};

    if (!credential->login) {
        *secret = xstrdup(credential->secret);
        return 0;
    }
    int r = read_tokens(credential, &tokens);
    if (r < 0)
        return r;
    bool has_ended = !*tokens.access || (tokens.expires && tokens.expires <= time(NULL));
    bool ends_soon = tokens.expires && tokens.expires <= time(NULL) + MARGIN_S;
    bool was_refused = refused && strcmp(refused, tokens.access) == 0;
    if ((has_ended || ends_soon || was_refused) && tokens.refresh &&
        json_string_at(credential->login, "token_url")) {
        pthread_mutex_lock(&renewals_lock);
        r = renew(credential, &tokens, has_ended);
        pthread_mutex_unlock(&renewals_lock);
        if (r < 0 && has_ended)
            return r;
        login_tokens_clear(&tokens);
        r = read_tokens(credential, &tokens);
    }
    *secret = TAKE_PTR(tokens.access);
    return r;
}
