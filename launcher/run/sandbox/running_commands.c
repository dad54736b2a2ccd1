#include "run/sandbox/running_commands.h"

#include "lib/file.h"

#include <fcntl.h>

int running_commands_add_self(const struct session *session)
{
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, COMMANDS_NAME, O_RDONLY | O_CREAT, 0600);

    if (fd < 0)
        return fd;
    return checked(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_RDLCK})) ?: take_fd(&fd);
}

pid_t running_commands_any(const struct session *session)
{
    AUTO_CLOSE int fd = open_regular(session->dir_fd, COMMANDS_NAME);
    struct flock whole = {.l_type = F_WRLCK};

    if (fd < 0 || fcntl(fd, F_GETLK, &whole) < 0 || whole.l_type == F_UNLCK)
        return 0;
    return whole.l_pid > 0 ? whole.l_pid : 0;
}
