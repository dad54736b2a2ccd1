/*
 * What a container's first process is told. It connects to the container monitor on a socket that
 * is mounted in the container, and that one connection is init's channel (channel.h).
 *
 * Four MESSAGE_DESCRIPTORs come first: a file in memory with the rest of the spec, and gym's three
 * standard streams. So neither the command, its environment nor its output passes through the
 * engine. If init makes a terminal, it sends the master back in the same way.
 */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/signals.h"
#include "run/backend/container/container.h"
#include "run/sandbox/channel.h"
#include "run/spec/spec.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

/* Both ends are the same program, so this is sent as it lies in memory. Tagged strings follow. */
struct bootstrap_head {
    uint64_t timeout_ms;
    sigset_t blocked;
    sigset_t ignored;
    mode_t umask;
    bool host_network;
};

enum bootstrap_tag {
    TAG_START_DIR = 1,
    TAG_ARGUMENT,
    TAG_VARIABLE,
    TAG_SOURCE, /* of the symlink or the writable text that follows */
    TAG_LINK,
    TAG_DATA_RW,
};

static void add_text(struct buf *message, enum bootstrap_tag tag, const char *text)
{
    buf_add_char(message, (char)tag);
    buf_add(message, text, strlen(text) + 1);
}

int bootstrap_send(int channel, const struct sandbox_spec *spec, const sigset_t *mask)
{
    AUTO_BUF struct buf message = {0};
    struct bootstrap_head head = {.timeout_ms = spec->timeout_ms,
                                  .blocked = *mask,
                                  .umask = umask(0),
                                  .host_network = spec->host_network};

    umask(head.umask);
    for (int number = 1; number < NSIG; number++) {
        if (signal_is_ignored(number))
            sigaddset(&head.ignored, number);
    }
    buf_add(&message, &head, sizeof head);
    add_text(&message, TAG_START_DIR, spec->start_dir);
    VEC_EACH (const char *, argument, &spec->argv)
        add_text(&message, TAG_ARGUMENT, argument);
    VEC_EACH (const char *, variable, &spec->env)
        add_text(&message, TAG_VARIABLE, variable);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind != MOUNT_SYMLINK && !is_written_inside(spec, mount))
            continue;
        add_text(&message, TAG_SOURCE, mount->source);
        add_text(&message, mount->kind == MOUNT_SYMLINK ? TAG_LINK : TAG_DATA_RW, mount->target);
    }
    AUTO_CLOSE int file = memory_file(message.data, message.length);
    if (file < 0)
        return file;
    return channel_send_fds(channel, (int[]){file, STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, 4);
}

/* The spec points into the texts. */
static void take_texts(const char *next, const char *end, struct sandbox_spec *spec)
{
    const char *source = NULL;

    for (; next < end; next += strlen(next) + 1) {
        const char *text = next + 1;
        if (*next == TAG_START_DIR)
            spec->start_dir = text;
        else if (*next == TAG_ARGUMENT)
            vec_push(&spec->argv, xstrdup(text));
        else if (*next == TAG_VARIABLE)
            vec_push(&spec->env, xstrdup(text));
        else if (*next == TAG_SOURCE)
            source = text;
        else
            spec_mount(spec, *next == TAG_LINK ? MOUNT_SYMLINK : MOUNT_DATA_RW, source, text);
    }
}

static int receive_spec(int channel, struct sandbox_spec *spec, sigset_t *mask)
{
    static struct buf message;
    struct bootstrap_head head;
    AUTO_CLOSE int file = channel_receive_fd(channel);
    int r = file < 0 ? file : read_all(file, SIZE_MAX, &message);

    if (r < 0)
        return r;
    if (message.length < sizeof head)
        return -EPROTO;
    memcpy(&head, message.data, sizeof head);
    spec->timeout_ms = head.timeout_ms;
    spec->host_network = head.host_network;
    *mask = head.blocked;
    umask(head.umask);
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&head.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    take_texts(message.data + sizeof head, message.data + message.length, spec);
    return 0;
}

int bootstrap_receive(struct sandbox_spec *spec, sigset_t *mask)
{
    AUTO_CLOSE int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    const struct sockaddr_un address = {AF_UNIX, BOOTSTRAP_SOCKET};

    if (channel < 0 || connect(channel, (const struct sockaddr *)&address, sizeof address) < 0)
        return negative_errno();
    int r = receive_spec(channel, spec, mask);
    if (r < 0)
        return r;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        AUTO_CLOSE int stream = channel_receive_fd(channel);
        r = stream < 0 ? stream : checked(dup2(stream, fd));
        if (r < 0)
            return r;
    }
    return take_fd(&channel);
}
