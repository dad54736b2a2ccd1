#include "git/alternates.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_LIST_SIZE = 1 << 16
};

/* An absolute path keeps its spelling, because git follows that spelling in a sandbox. */
static void add_alternates(const char *store, struct strvec *stores)
{
    AUTO_CLOSE int fd = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf list = {0};

    if (fd < 0 || read_file(fd, "info/alternates", MAX_LIST_SIZE, &list) < 0)
        return;
    char *rest = list.data;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        AUTO_FREE char *beside = path_join(store, line);
        char *alternate = *line == '/' ? xstrdup(line) : realpath(beside, NULL);
        if (alternate && *line && stores->count < MAX_OBJECT_STORES)
            vec_push(stores, alternate);
        else
            free(alternate);
    }
}

void alternates_list(const char *store, struct strvec *stores)
{
    vec_push(stores, xstrdup(store));
    for (size_t i = 0; i < stores->count; i++)
        add_alternates(stores->items[i], stores);
}
