#include "lib/socket.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/process.h"

#include <stdio.h>
#include <string.h>
#include <sys/un.h>

/* A packet with room for one descriptor. */
struct fd_packet {
    struct msghdr header;
    struct iovec body;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct sockaddr_un address_in(int dir_fd, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", fd_path(dir_fd).text, name);
    return address;
}

int socket_listen_in(int dir_fd, const char *name, int type)
{
    struct sockaddr_un address = address_in(dir_fd, name);

    if (unlinkat(dir_fd, name, 0) < 0 && errno != ENOENT)
        return negative_errno();
    AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return negative_errno();
    return take_fd(&fd);
}

int socket_connect_in(int dir_fd, const char *name, int type)
{
    struct sockaddr_un address = address_in(dir_fd, name);
    AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return errno == ENOENT ? -ECONNREFUSED : negative_errno();
    return take_fd(&fd);
}

int socket_pair(int *parent_fd, int *child_fd)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return negative_errno();
    *parent_fd = ends[0];
    *child_fd = ends[1];
    return 0;
}

pid_t fork_connected(int *fd)
{
    AUTO_CLOSE int parent_fd = -1;
    AUTO_CLOSE int child_fd = -1;
    int r = socket_pair(&parent_fd, &child_fd);

    pid_t pid = r < 0 ? r : checked(fork());
    if (pid >= 0)
        *fd = take_fd(pid == 0 ? &child_fd : &parent_fd);
    return pid;
}

/* How many PID namespaces have a number for the process; 0 if that cannot be told. */
static size_t count_pid_namespaces(pid_t pid)
{
    AUTO_BUF struct buf status = {0};
    size_t count = 0;

    if (!process_read(pid, "status", &status))
        return 0;
    const char *line = strstr(status.data, "\nNSpid:");
    if (!line)
        return 1;
    while (*++line && *line != '\n')
        count += *line == '\t';
    return count;
}

/* The kernel does not tell of a process with another group, as after `newgrp`. */
static bool has_other_user_namespace(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/ns/user", pid);
    struct stat theirs;
    struct stat ours;

    return stat(path, &theirs) == 0 && stat("/proc/self/ns/user", &ours) == 0 &&
           !is_same_inode(&theirs, &ours);
}

/* Every sandbox has a PID namespace that it cannot leave. A container may have no other. */
bool socket_peer_is_on_host(int fd, struct ucred *peer)
{
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) < 0 ||
        peer->uid != geteuid() || has_other_user_namespace(peer->pid))
        return false;
    size_t theirs = count_pid_namespaces(peer->pid);
    return theirs > 0 && theirs == count_pid_namespaces(getpid());
}

/* The control length leaves out the padding, in which a peer could pass a second descriptor. */
static void fd_packet_init(struct fd_packet *packet, void *bytes, size_t length)
{
    *packet = (struct fd_packet){.body = {bytes, length}};
    packet->header = (struct msghdr){.msg_iov = &packet->body,
                                     .msg_iovlen = 1,
                                     .msg_control = packet->control,
                                     .msg_controllen = CMSG_LEN(sizeof(int))};
}

int socket_send(int fd, const void *bytes, size_t length, int passed_fd)
{
    AUTO_BUF struct buf copy = {0};
    struct fd_packet packet;

    buf_add(&copy, bytes, length);
    fd_packet_init(&packet, copy.data, length);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&packet.header);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof passed_fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &passed_fd, sizeof passed_fd);
    if (passed_fd < 0)
        packet.header.msg_controllen = 0;
    return sendmsg(fd, &packet.header, MSG_NOSIGNAL) < 0 ? negative_errno() : 0;
}

int socket_receive(int fd, void *bytes, size_t length, int *passed_fd)
{
    AUTO_CLOSE int arrived = -1;
    struct fd_packet packet;
    ssize_t count;

    fd_packet_init(&packet, bytes, length);
    /* A peer that left a packet unread causes one ECONNRESET, ahead of its own last packets. */
    do {
        count = recvmsg(fd, &packet.header, MSG_CMSG_CLOEXEC);
    } while (count < 0 && (errno == EINTR || errno == ECONNRESET));
    if (count < 0)
        return negative_errno();
    struct cmsghdr *rights = CMSG_FIRSTHDR(&packet.header);
    if (rights)
        memcpy(&arrived, CMSG_DATA(rights), sizeof arrived);
    if ((size_t)count != length)
        return count == 0 ? -EPIPE : -EPROTO;
    *passed_fd = take_fd(&arrived);
    return 0;
}
