/*
 * A cloud is a service that rents out sandboxes, and this is its table of operations. All that gym
 * does in a remote sandbox goes through shells, so a cloud needs no operations on files.
 *
 * The operations block, each for a bounded time unless it says otherwise, and any thread may call
 * them. They repeat what is safe to repeat, a few times. They log their failures with the cause and
 * the fix, never with a key, and these results have a meaning:
 *
 *   -ENOENT        the sandbox is gone; this alone is not logged
 *   -EKEYREJECTED  the key is wrong, or may not do this
 *   -EOPNOTSUPP    the account cannot limit the network as asked; the message names --network
 *   -ENOPKG        there is no such image
 */
#pragma once

#include "lib/vec.h"

#include <stdint.h>

enum {
    /* Where a cloud can, it deletes a sandbox that has had no keep_alive() for this long. */
    CLOUD_TIME_TO_LIVE_S = 30 * 60,
    CLOUD_KEEP_ALIVE_S = 60,
};

/* What a remote sandbox may reach. */
struct cloud_network {
    bool is_open;
    struct strvec hosts; /* else only these: each a name, *.DOMAIN or an address */
};

struct cloud_sandbox {
    const struct cloud *cloud;
    char *name;  /* gym's own: "gym-" and random hex digits. It is known before the sandbox is. */
    char *id;    /* the cloud's, from create() or find() */
    void *state; /* the cloud's own */
    uint64_t key_hash; /* from init(): of the key and the API's address */
};

struct terminal_size {
    uint16_t rows;
    uint16_t columns;
};

/* A process in a remote sandbox, with its streams. Each cloud's own struct begins with this. */
struct cloud_shell {
    struct cloud_sandbox *sandbox;
};

enum shell_event_kind {
    SHELL_STDOUT, /* also all that a terminal shows */
    SHELL_STDERR,
    SHELL_ENDED,
};

struct shell_event {
    enum shell_event_kind kind;
    const char *bytes; /* valid until the next read() */
    size_t length;
};

struct cloud {
    const char *name;  /* as --mode takes it */
    const char *title; /* for people */
    bool has_time_to_live;

    /* Reads the key and the addresses from the environment, and sets `state`. Sends nothing. */
    int (*init)(struct cloud_sandbox *sandbox);
    /* Frees `state`. Every shell has been closed. */
    void (*release)(struct cloud_sandbox *sandbox);

    /*
     * Makes the sandbox, and waits until it can open a shell. `image` is NULL for the cloud's own.
     * It never makes two, and no port of it is open to the public. After a failure there may be a
     * sandbox all the same, which destroy() removes.
     */
    int (*create)(struct cloud_sandbox *sandbox, const char *image,
                  const struct cloud_network *network);
    /* Finds the sandbox by its name, wakes it, and gives it its time to live again. */
    int (*find)(struct cloud_sandbox *sandbox);
    int (*keep_alive)(struct cloud_sandbox *sandbox);
    int (*set_network)(struct cloud_sandbox *sandbox, const struct cloud_network *network);
    /* Keeps the files for a find() some days later, at the least cost. Processes may be lost. */
    int (*keep)(struct cloud_sandbox *sandbox);
    /* Needs only the name. Succeeds if there is no such sandbox. */
    int (*destroy)(struct cloud_sandbox *sandbox);

    /*
     * Starts `/bin/sh -c COMMAND` as the image's usual user, with its usual variables, without a
     * time limit and with no signal ignored. `command` is one short line without secrets. All
     * streams carry any bytes. With `terminal`, they are one terminal of that size. A failure may
     * have started the command, so the caller repeats only one that first waits for its input.
     */
    int (*open)(struct cloud_sandbox *sandbox, const char *command,
                const struct terminal_size *terminal, struct cloud_shell **shell);
    /*
     * Waits for the next event, however long the shell is quiet. One thread reads, while another
     * may call write(), end_input() and resize(). -ECONNRESET, unlogged, if the stream has broken.
     */
    int (*read)(struct cloud_shell *shell, struct shell_event *event);
    /*
     * For the thread that reads, after -ECONNRESET. Output may be lost, but none comes twice.
     * -ESRCH, unlogged, if the shell has ended meanwhile.
     */
    int (*reattach)(struct cloud_shell *shell);
    /*
     * Sends the bytes at most once, and may wait until the shell reads. -EPIPE if it has ended.
     * Around a broken stream, bytes may be lost even though this has succeeded.
     */
    int (*write)(struct cloud_shell *shell, const void *bytes, size_t length);
    /*
     * For the thread that reads, after -ECONNRESET: whether that may have happened, to bytes or to
     * the end of the input. NULL if the cloud confirms each write.
     */
    bool (*has_unconfirmed_input)(struct cloud_shell *shell);
    int (*end_input)(struct cloud_shell *shell);
    int (*resize)(struct cloud_shell *shell, struct terminal_size size);
    /* From any thread: makes the shell's present and later calls return -ECANCELED, unlogged. */
    void (*cancel)(struct cloud_shell *shell);
    /* Frees a shell on which no call is under way, without waiting. Its processes may go on. */
    void (*close)(struct cloud_shell *shell);

    /*
     * Leads the connection `client` to `port` in the sandbox, until one side ends. At least HTTP
     * and WebSocket pass. The client learns no key or token.
     */
    int (*serve_port)(struct cloud_sandbox *sandbox, uint16_t port, int client);
};

/* NULL if there is no cloud of that name. */
const struct cloud *cloud_named(const char *name);
