/*
 * What a container's first process is told. It connects to the container monitor on a socket that
 * is mounted in the container, and that one connection is init's channel (channel.h).
 *
 * Four MESSAGE_DESCRIPTORs come first: a file in memory with the rest of the spec, and gym's three
 * standard streams. So neither the command, its environment nor its output passes through the
 * engine. If init makes a terminal, it sends the master back in the same way.
 */
#include "lib/file.h"
#include "lib/signals.h"
#include "lib/varint.h"
#include "run/backend/container/container.h"
#include "run/sandbox/channel.h"
#include "run/spec/spec.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

/* Both ends are the same program, so this is sent as it lies in memory. The strings follow. */
struct bootstrap_head {
    uint64_t timeout_ms;
    struct resource_limits resources;
    sigset_t blocked;
    sigset_t ignored;
    mode_t umask;
    bool host_network;
};

int bootstrap_send(int channel, const struct sandbox_spec *spec, const sigset_t *mask)
{
    AUTO_BUF struct buf message = {0};
    struct bootstrap_head head = {.timeout_ms = spec->timeout_ms,
                                  .resources = spec->resources,
                                  .blocked = *mask,
                                  .umask = umask(0),
                                  .host_network = spec->host_network};

    umask(head.umask);
    for (int number = 1; number < NSIG; number++) {
        if (signal_is_ignored(number))
            sigaddset(&head.ignored, number);
    }
    buf_add(&message, &head, sizeof head);
    put_name(&message, spec->start_dir);
    put_strings(&message, &spec->argv);
    put_strings(&message, &spec->env);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind != MOUNT_SYMLINK && !is_written_inside(spec, mount))
            continue;
        put_number(&message, mount->kind);
        put_name(&message, mount->source);
        put_name(&message, mount->target);
    }
    AUTO_CLOSE int file = memory_file(message.data, message.length);
    if (file < 0)
        return file;
    return channel_send_fds(channel, (int[]){file, STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, 4);
}

static int receive_spec(int channel, struct sandbox_spec *spec, sigset_t *mask)
{
    AUTO_BUF struct buf message = {0};
    struct bootstrap_head head;
    AUTO_CLOSE int file = channel_receive_fd(channel);
    int r = file < 0 ? file : read_all(file, SIZE_MAX, &message);

    if (r < 0)
        return r;
    if (message.length < sizeof head)
        return -EPROTO;
    memcpy(&head, message.data, sizeof head);
    spec->timeout_ms = head.timeout_ms;
    spec->resources = head.resources;
    spec->host_network = head.host_network;
    *mask = head.blocked;
    umask(head.umask);
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&head.ignored, number) == 1 ? SIG_IGN : SIG_DFL);

    struct varint_reader in = {message.data + sizeof head, message.data + message.length, false};
    spec->start_dir = get_text(&in);
    get_strings(&in, &spec->argv);
    get_strings(&in, &spec->env);
    while (in.at < in.end && !in.bad) {
        enum mount_kind kind = (enum mount_kind)get_number(&in);
        AUTO_FREE char *source = get_text(&in);
        AUTO_FREE char *target = get_text(&in);
        spec_mount(spec, kind, source, target);
    }
    return in.bad ? -EPROTO : 0;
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
