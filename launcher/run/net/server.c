#include "run/net/server.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "run/net/listeners.h"
#include "run/net/proxy.h"
#include "run/net/pump.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum {
    MAX_CONNECTIONS = 1024,
    STACK_SIZE = 512 * 1024,
    PAUSE_MS = 2,
    PARTING_PATIENCE_MS = 250,
};

/* Static, for the threads that outlive server_run(). */
static struct {
    const struct net_plan *plan;
    struct ledger ledger;
    atomic_int connections;
} server = {.ledger.lock = PTHREAD_MUTEX_INITIALIZER};

struct visit {
    const struct door *door;
    int client;
};

static void pass_through(int client, const struct door *door)
{
    struct addresses addresses;

    addresses_resolve(&door->target, &addresses);
    AUTO_CLOSE int target = stream_connect(&addresses, door->make_socket);
    if (target < 0)
        return;
    if (door->kind == DOOR_FORWARDED)
        ledger_reached(&server.ledger, &door->target);
    relay(&(struct flow){.from = client}, &(struct flow){.from = target});
}

static void *serve_visit(void *argument)
{
    AUTO_FREE struct visit *visit = argument;

    if (visit->door->kind == DOOR_PROXY)
        proxy_serve(visit->client, server.plan, &server.ledger);
    else
        pass_through(visit->client, visit->door);
    close(visit->client);
    server.connections--;
    return NULL;
}

static bool start_thread(struct visit *visit)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int error = pthread_create(&thread, &attributes, serve_visit, visit);
    pthread_attr_destroy(&attributes);
    return error == 0;
}

/* False if nobody could be let in. */
static bool answer(const struct door *door)
{
    int client = accept4(door->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (client < 0)
        return false;
    struct visit *visit = xzalloc(sizeof *visit);
    *visit = (struct visit){door, client};
    if (++server.connections <= MAX_CONNECTIONS && start_thread(visit))
        return true;
    server.connections--;
    free(visit);
    if (door->kind == DOOR_PROXY)
        proxy_turn_away(client);
    close(client);
    return true;
}

/* The usual limit of 1024 descriptors would be used up by half of the connections. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void answer_doors(const struct vec *doors, int lifeline)
{
    AUTO_FREE struct pollfd *waiting = xzalloc((doors->count + 1) * sizeof *waiting);

    VEC_EACH (const struct door *, door, doors)
        waiting[door_at] = (struct pollfd){.fd = door->fd, .events = POLLIN};
    waiting[doors->count] = (struct pollfd){.fd = lifeline, .events = POLLIN};
    while (!waiting[doors->count].revents) {
        poll(waiting, doors->count + 1, -1);
        VEC_EACH (const struct door *, door, doors) {
            /* Out of descriptors, the door stays readable until a connection ends. */
            if (waiting[door_at].revents && !answer(door))
                poll(NULL, 0, PAUSE_MS);
        }
    }
}

void server_run(const struct net_plan *plan, const struct session *session, const struct vec *doors,
                int lifeline)
{
    server.plan = plan;
    server.ledger.session = session;
    raise_descriptor_limit();
    answer_doors(doors, lifeline);

    /* The sandbox's last words may still be on their way. */
    int64_t deadline = deadline_in(PARTING_PATIENCE_MS);
    while (server.connections > 0 && monotonic_ms() < deadline)
        poll(NULL, 0, PAUSE_MS);
}
