/*
 * drive_cloud CLOUD NAME STEP...: calls a cloud's operations, for clouds.bats. A step is a word of
 * STEPS, and may have a space and a text after it. A shell's streams are the program's own. A step
 * that fails prints "WORD: ERRNO" to standard output, and the next one follows.
 */
#include "lib/alloc.h"
#include "lib/buf.h"
#include "run/net/tcp.h"
#include "run/remote/clouds/cloud.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

static const struct cloud *cloud;
static struct cloud_sandbox sandbox;
static struct cloud_shell *shell;
static struct cloud_network network;
static pthread_t writer;
static int writer_result;
static pthread_t canceller;
static bool has_canceller;

static int allow(char *host)
{
    network.is_open = strcmp(host, "all") == 0;
    if (strcmp(host, "none") == 0)
        vec_clear(&network.hosts);
    else if (!network.is_open)
        vec_push(&network.hosts, host);
    return 0;
}

static int create(char *image)
{
    return cloud->create(&sandbox, image, &network);
}

static int set_network(UNUSED char *text)
{
    return cloud->set_network(&sandbox, &network);
}

static int find(UNUSED char *text)
{
    return cloud->find(&sandbox);
}

static int keep_alive(UNUSED char *text)
{
    return cloud->keep_alive(&sandbox);
}

static int keep(UNUSED char *text)
{
    return cloud->keep(&sandbox);
}

static int destroy(UNUSED char *text)
{
    return cloud->destroy(&sandbox);
}

static void close_shell(void)
{
    if (has_canceller)
        pthread_join(canceller, NULL);
    has_canceller = false;
    if (shell)
        cloud->close(TAKE_PTR(shell));
}

static int open_pipes(char *command)
{
    close_shell();
    return cloud->open(&sandbox, command, NULL, &shell);
}

static int open_terminal(char *command)
{
    close_shell();
    return cloud->open(&sandbox, command, &(struct terminal_size){30, 100}, &shell);
}

static int resize(UNUSED char *text)
{
    return cloud->resize(shell, (struct terminal_size){50, 132});
}

static int write_text(char *text)
{
    return cloud->write(shell, text, strlen(text));
}

static int end_input(UNUSED char *text)
{
    return cloud->end_input(shell);
}

/* Reads until the output has `text`. Without one, until the shell ends. */
static int read_output(char *text)
{
    AUTO_BUF struct buf seen = {0};
    struct shell_event event;
    int r;

    while ((r = cloud->read(shell, &event)) == 0 && event.kind != SHELL_ENDED) {
        fwrite(event.bytes, 1, event.length, event.kind == SHELL_STDOUT ? stdout : stderr);
        if (!text)
            continue;
        buf_add(&seen, event.bytes, event.length);
        if (memmem(seen.data, seen.length, text, strlen(text)))
            return 0;
    }
    return r ?: text ? -ENODATA : 0;
}

static int reattach(UNUSED char *text)
{
    return cloud->reattach(shell);
}

static void *copy_file(void *path)
{
    static char piece[1 << 20];
    FILE *file = allocated(fopen(path, "re"));
    int r = 0;

    for (size_t count; r == 0 && (count = fread(piece, 1, sizeof piece, file)) > 0;)
        r = cloud->write(shell, piece, count);
    writer_result = r ?: cloud->end_input(shell);
    fclose(file);
    return NULL;
}

static int start_writer(char *path)
{
    return -pthread_create(&writer, NULL, copy_file, path);
}

static int await_writer(UNUSED char *text)
{
    pthread_join(writer, NULL);
    return writer_result;
}

/* Runs a command of the test. */
static int run_local(char *command)
{
    int status = 0;
    pid_t child = fork();

    if (child == 0) {
        execlp("bash", "bash", "-c", command, NULL);
        _exit(1);
    }
    waitpid(child, &status, 0);
    return status == 0 ? 0 : -ECHILD;
}

static void *cancel_shell(UNUSED void *unused)
{
    cloud->cancel(shell);
    return NULL;
}

static int start_canceller(UNUSED char *text)
{
    int r = -pthread_create(&canceller, NULL, cancel_shell, NULL);

    has_canceller = r == 0;
    return r;
}

static void *serve_clients(void *listener)
{
    while (poll(listener, 1, -1) > 0) {
        AUTO_CLOSE int client = accept4(((struct pollfd *)listener)->fd, NULL, NULL, SOCK_CLOEXEC);
        cloud->serve_port(&sandbox, 8000, client);
    }
    return NULL;
}

/* Leads a free port, which later commands find in $PORT, to the sandbox's port 8000. */
static int serve(UNUSED char *text)
{
    static struct pollfd listener = {.events = POLLIN};
    union address address = {.v4 = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    pthread_t thread;

    listener.fd = tcp_listen(&address);
    if (listener.fd < 0)
        return listener.fd;
    getsockname(listener.fd, &address.any, &(socklen_t){sizeof address});
    AUTO_FREE char *port = xasprintf("%u", ntohs(address.v4.sin_port));
    setenv("PORT", port, true);
    return -pthread_create(&thread, NULL, serve_clients, &listener);
}

static const struct {
    const char *word;
    int (*run)(char *text);
} STEPS[] = {
    {"allow", allow},
    {"create", create},
    {"set-network", set_network},
    {"find", find},
    {"keep-alive", keep_alive},
    {"keep", keep},
    {"destroy", destroy},
    {"open", open_pipes},
    {"terminal", open_terminal},
    {"resize", resize},
    {"write", write_text},
    {"end-input", end_input},
    {"read", read_output},
    {"reattach", reattach},
    {"start-writer", start_writer},
    {"await-writer", await_writer},
    {"local", run_local},
    {"cancel", start_canceller},
    {"serve", serve},
};

static void report(const char *word, int result)
{
    if (result < 0)
        printf("%s: %s\n", word, strerrorname_np(-result));
}

static int run_step(const char *word, char *text)
{
    for (size_t i = 0; i < LENGTH(STEPS); i++) {
        if (strcmp(word, STEPS[i].word) == 0)
            return STEPS[i].run(text);
    }
    return -ENOSYS;
}

int main(int count, char **words)
{
    cloud = count > 2 ? cloud_named(words[1]) : NULL;
    if (!cloud)
        return 2;
    setvbuf(stdout, NULL, _IONBF, 0);
    sandbox = (struct cloud_sandbox){.cloud = cloud, .name = words[2]};
    int r = cloud->init(&sandbox);

    report("init", r);
    for (int i = 3; i < count && r == 0; i++) {
        const char *word = strsep(&words[i], " ");
        report(word, run_step(word, words[i]));
    }
    close_shell();
    /* The thread that serves a port may still be at work. */
    if (!getenv("PORT"))
        cloud->release(&sandbox);
    return 0;
}
