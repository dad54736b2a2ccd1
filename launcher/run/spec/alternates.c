#include "run/spec/alternates.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_LIST_SIZE = 1 << 16
};

/* An absolute path keeps its spelling, because git follows that one inside. */
static void add_lenders(const char *store, struct strvec *stores)
{
    AUTO_CLOSE int fd = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf list = {0};

    if (fd < 0 || read_file(fd, "info/alternates", MAX_LIST_SIZE, &list) < 0)
        return;
    char *rest = list.data;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        AUTO_FREE char *beside = path_join(store, line);
        char *lender = *line == '/' ? xstrdup(line) : realpath(beside, NULL);
        if (lender && *line && stores->count < MAX_OBJECT_STORES)
            vec_push(stores, lender);
        else
            free(lender);
    }
}

static bool is_out_of_sight(const struct sandbox_spec *spec, const char *store)
{
    AUTO_FREE char *real = realpath(store, NULL);
    const struct mount *mount = real ? spec_mount_holding(spec, real) : NULL;

    return real && (!mount || starts_empty(mount));
}

void alternates_list(const char *store, struct strvec *stores)
{
    vec_push(stores, xstrdup(store));
    for (size_t i = 0; i < stores->count; i++)
        add_lenders(stores->items[i], stores);
}

void alternates_warn(const struct sandbox_spec *spec)
{
    AUTO_FREE char *own = path_join(spec->project, ".git");
    AUTO_FREE char *objects = path_join(spec->common_dir ?: own, "objects");
    AUTO_OWNED struct strvec stores = {0};

    alternates_list(objects, &stores);
    VEC_EACH (const char *, store, &stores) {
        if (store_at == 0 || !is_out_of_sight(spec, store))
            continue;
        AUTO_FREE char *word = quote_shell(store);
        log_warning("this repository borrows objects that the sandbox does not show; git needs "
                    "--bind-ro %s",
                    word);
    }
}
