#include "run/keys/proxy/refresh.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/keys/login_file.h"
#include "run/keys/proxy/login_row.h"
#include "run/keys/proxy/token_request.h"
#include "session/session.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>

enum {
    MARGIN_S = 60,    /* before its end, at which a token is renewed */
    MIN_PAUSE_S = 60, /* between renewals that a refusal causes, which the sandbox can provoke */
    READ_TRIES = 10,
    RETRY_MS = 20,
};

static int read_login(const json_t *login, struct login_tokens *tokens)
{
    return login_is_row(login) ? login_row_read(login, tokens) : login_file_read(login, tokens);
}

/* --- In `gym-keys refresh` --- */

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
    AUTO_JSON json_t *answer = json_incref(json_object_get(request, "answer"));

    if (!file)
        return fail(REFRESH_FAILED, "only gym can start this");
    process_detach_helper("gym-refresh");
    AUTO_CLOSE int lock = lock_logins();
    if (lock < 0)
        return fail_status(REFRESH_FAILED, lock, "cannot lock gym's directory of logins");
    int r = read_login(login, &tokens);
    if (r < 0)
        return fail_status(REFRESH_FAILED, r, "cannot read %s", file);
    /* Another run, or the agent on the host, may have renewed the tokens meanwhile. */
    if (!tokens.refresh || strcmp(tokens.access, json_string_at(request, "stale") ?: "") != 0)
        return REFRESH_DONE;
    r = login_is_row(login) ? login_row_check_writable(login) : login_write_begin(login, &write);
    if (r < 0)
        return fail_status(REFRESH_FAILED, r, "new tokens could not be stored in %s", file);
    enum refresh_status status =
        answer ? REFRESH_DONE : token_request(login, tokens.refresh, &answer);
    if (status != REFRESH_DONE)
        return status;
    r = login_is_row(login) ? login_row_write(login, tokens.refresh, answer)
                            : login_write_finish(login, &write, tokens.refresh, answer);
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
    int r = read_login(credential->login, tokens);

    for (int tries = 0; r == -EUCLEAN && tries < READ_TRIES; tries++) {
        usleep(RETRY_MS * 1000);
        r = read_login(credential->login, tokens);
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
        (json_string_at(credential->login, "token_url") ||
         json_string_at(credential->login, "server_url"))) {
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
