/*
 * gym-keys, the key proxy (key_proxy.h). It is a program of its own so that a run without a
 * credential never loads TLS.
 *
 * Each connection to its socket starts with one line of JSON, and has a thread:
 *
 *   register   from gym: credentials, which count until that connection ends
 *   serve      from the gateway: a host. If it has a credential, the sandbox's bytes follow.
 */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/keys/key_proxy.h"
#include "run/keys/proxy/authority.h"
#include "run/keys/proxy/exchange.h"
#include "run/keys/proxy/login_row.h"
#include "run/keys/proxy/refresh.h"
#include "run/keys/proxy/server_connection.h"
#include "session/control_client.h"

#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>

static const char HELP[] =
    "Usage: gym-keys serve SESSION-DIR\n"
    "\n"
    "Holds a run's keys outside the sandbox, and puts them into its requests. Only gym starts it;\n"
    "see `man gym-keys`.\n";

enum {
    MAX_CONNECTIONS = 256,
    FIRST_COMMAND_TIMEOUT_MS = 10 * 1000,
    PAUSE_MS = 20,
    HTTP_BAD_REQUEST = 400,
};

/* This is static because threads run until the process exits. */
static struct {
    struct session *session;
    const char *certificate;
    pthread_mutex_t lock;
    struct credential_vec credentials; /* never freed, because a request may still use one */
    struct credential_vec retired;     /* those of commands that have left */
    struct credential_vec aliases;     /* see update_aliases() */
    size_t commands;
    atomic_int connections;
} keys = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void copy_credentials(struct credential_vec *copy)
{
    pthread_mutex_lock(&keys.lock);
    VEC_EACH (struct credential *, credential, &keys.credentials)
        vec_push(copy, credential);
    VEC_EACH (struct credential *, alias, &keys.aliases)
        vec_push(copy, alias);
    pthread_mutex_unlock(&keys.lock);
}

/*
 * Two agents in one session may share a database of logins, which then has the placeholders of the
 * one that started last. So a placeholder goes on to stand for the same secret of another command.
 */
static void update_aliases(void)
{
    vec_clear(&keys.aliases);
    VEC_EACH (const struct credential *, retired, &keys.retired) {
        VEC_EACH (const struct credential *, live, &keys.credentials) {
            if (!json_equal(live->login, retired->login) &&
                strcmp(live->secret, retired->secret) != 0)
                continue;
            struct credential *alias = xmemdup(live, sizeof *live);
            alias->placeholder = retired->placeholder;
            vec_push(&keys.aliases, alias);
        }
    }
}

static _Noreturn void end_key_proxy(void)
{
    assert(keys.session);
    unlinkat(keys.session->dir_fd, KEYS_NAME, 0);
    _exit(EXIT_SUCCESS);
}

static void serve_command(int fd, const json_t *request)
{
    AUTO_VEC struct credential_vec own = {0};
    AUTO_JSON json_t *reply = allocated(json_pack("{ss}", "certificate", keys.certificate));
    char unused;

    credentials_from_json(json_object_get(request, "credentials"), &own);
    pthread_mutex_lock(&keys.lock);
    keys.commands++;
    VEC_EACH (struct credential *, credential, &own)
        vec_push(&keys.credentials, credential);
    pthread_mutex_unlock(&keys.lock);

    if (control_send(fd, reply) == 0)
        recv(fd, &unused, sizeof unused, 0);

    pthread_mutex_lock(&keys.lock);
    VEC_EACH (struct credential *, credential, &own) {
        vec_remove(&keys.credentials, credential);
        vec_push(&keys.retired, credential);
    }
    update_aliases();
    if (--keys.commands == 0)
        end_key_proxy();
    pthread_mutex_unlock(&keys.lock);
}

static bool serve_request(struct sandbox_client *client, const struct key_route *route)
{
    AUTO_HTTP_REQUEST struct http_request request = {0};
    AUTO_VEC struct credential_vec credentials = {0};
    enum request_status status = client_read_head(client, &request);

    if (status == REQUEST_PARTIAL)
        return false;
    if (status != REQUEST_COMPLETE) {
        exchange_refuse(client, HTTP_BAD_REQUEST,
                        "a host with a credential takes only well-formed requests of HTTP/1");
        return false;
    }
    copy_credentials(&credentials);
    return exchange_serve(keys.session, &credentials, route, client, &request);
}

static void serve_sandbox(int fd, const json_t *request)
{
    struct key_route route = {.is_allowed = json_is_true(json_object_get(request, "allowed"))};
    AUTO_VEC struct credential_vec credentials = {0};
    AUTO_SANDBOX_CLIENT struct sandbox_client client = {.fd = fd};

    copy_credentials(&credentials);
    bool is_covered = endpoint_parse(json_string_at(request, "host") ?: "", &route.endpoint) &&
                      credentials_cover(&credentials, &route.endpoint);
    AUTO_JSON json_t *reply = allocated(json_pack("{sb}", "has_credential", is_covered));
    if (control_send(fd, reply) < 0 || !is_covered || !client_begin(&client, route.endpoint.host))
        return;
    route.is_secure = client.tls != NULL;
    while (serve_request(&client, &route))
        continue;
}

static void *serve_connection(void *argument)
{
    AUTO_FREE int *number = argument;
    AUTO_CLOSE int fd = *number;
    AUTO_JSON json_t *request = NULL;
    struct ucred peer;

    if (socket_peer_is_on_host(fd, &peer) && control_receive(fd, &request) == 0) {
        if (strcmp(json_string_at(request, "op") ?: "", "register") == 0)
            serve_command(fd, request);
        else
            serve_sandbox(fd, request);
    }
    keys.connections--;
    return NULL;
}

static void accept_connection(void)
{
    int fd = keys.connections < MAX_CONNECTIONS
                 ? accept4(KEY_PROXY_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC)
                 : -1;
    pthread_t thread;

    if (fd < 0) {
        poll(NULL, 0, PAUSE_MS);
        return;
    }
    int *number = NEW(int, fd);
    keys.connections++;
    if (pthread_create(&thread, NULL, serve_connection, number) == 0) {
        pthread_detach(thread);
        return;
    }
    keys.connections--;
    free(number);
    close(fd);
}

/* The gym that has started this may have been killed before it could register. */
static void end_if_unused(void)
{
    pthread_mutex_lock(&keys.lock);
    if (keys.commands == 0)
        end_key_proxy();
    pthread_mutex_unlock(&keys.lock);
}

static int serve(const char *session_dir)
{
    struct pollfd listener = {.fd = KEY_PROXY_LISTENER_FD, .events = POLLIN};

    if (poll(&listener, 1, 0) < 0 || listener.revents & POLLNVAL)
        return fail(STATUS_FAILED, "only gym can start this");
    if (session_open(session_dir, &keys.session) < 0)
        return STATUS_FAILED;
    keys.certificate = authority_create();
    if (!keys.certificate)
        return fail(STATUS_FAILED, "OpenSSL cannot make a certificate");
    process_detach_helper("gym-keys");
    process_raise_fd_limit();
    for (int timeout = FIRST_COMMAND_TIMEOUT_MS;;) {
        if (poll(&listener, 1, timeout) != 0) {
            accept_connection();
            continue;
        }
        end_if_unused();
        timeout = -1;
    }
}

int main(int argc, char **argv)
{
    /* No core dump may bring a key to a disk, and no other process may read one. */
    prctl(PR_SET_DUMPABLE, 0UL);
    if (argc == 4 && strcmp(argv[1], "query") == 0)
        return query_main(argv[2], argv[3]);
    server_connections_init();
    if (argc == 3 && strcmp(argv[1], "serve") == 0)
        return serve(argv[2]);
    if (argc == 2 && strcmp(argv[1], "refresh") == 0)
        return refresh_main();
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("gym-keys " GYM_VERSION) < 0 ? STATUS_FAILED : 0;
    bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
    fputs(HELP, asked ? stdout : stderr);
    return asked ? 0 : STATUS_FAILED;
}
