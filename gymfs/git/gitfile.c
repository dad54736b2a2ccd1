#include "git/gitfile.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/str.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_POINTER_SIZE = 1 << 20
};

char *gitfile_read(const char *dir, const char *name, const char *prefix)
{
    AUTO_CLOSE int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};
    char *link = NULL;

    if (dir_fd >= 0 && read_link(dir_fd, name, &link) == 0)
        return link;
    if (dir_fd < 0 || read_file(dir_fd, name, MAX_POINTER_SIZE, &text) < 0 || text.length == 0 ||
        !starts_with(text.data, prefix))
        return NULL;
    while (text.length > 0 && strchr("\r\n", text.data[text.length - 1]))
        text.data[--text.length] = '\0';
    return xstrdup(text.data + strlen(prefix));
}
