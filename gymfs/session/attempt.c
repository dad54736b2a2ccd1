#include "session/attempt.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/json.h"

#include <string.h>

enum {
    MAX_FILE_SIZE = 4096
};

struct sibling {
    char *dir;
    uint64_t number;
};

DEFINE_VEC(sibling_vec, struct sibling);

int attempt_write(const struct session *session, const char *group, unsigned number)
{
    AUTO_JSON json_t *fields = allocated(json_object());

    json_set_text(fields, "group", group);
    json_set_count(fields, "number", number);
    AUTO_FREE char *text = allocated(json_dumps(fields, 0));
    return replace_file(session->dir_fd, ATTEMPT_NAME, text, strlen(text), false);
}

/* NULL if the session is no attempt. */
static json_t *read_fields(const struct session *session)
{
    AUTO_BUF struct buf text = {0};

    if (!session || read_file(session->dir_fd, ATTEMPT_NAME, MAX_FILE_SIZE, &text) < 0)
        return NULL;
    return json_loadb(text.data, text.length, 0, NULL);
}

unsigned attempt_number(const struct session *session)
{
    AUTO_JSON json_t *fields = read_fields(session);

    return (unsigned)json_get_count(fields, "number");
}

static int compare_numbers(const void *a, const void *b)
{
    uint64_t left = (*(struct sibling *const *)a)->number;
    uint64_t right = (*(struct sibling *const *)b)->number;

    return (left > right) - (left < right);
}

void attempt_list_siblings(const struct session *session, struct strvec *dirs)
{
    AUTO_JSON json_t *own = read_fields(session);
    AUTO_OWNED struct strvec all = {0};
    AUTO_OWNED struct sibling_vec siblings = {0};

    if (!own || sessions_list(&all) < 0)
        return;
    VEC_EACH (char *, dir, &all) {
        AUTO_SESSION struct session *other = session_open_quietly(dir);
        AUTO_JSON json_t *fields = read_fields(other);
        if (json_equal(json_object_get(own, "group"), json_object_get(fields, "group")))
            vec_push(&siblings, NEW(struct sibling, dir, json_get_count(fields, "number")));
    }
    vec_sort(&siblings, compare_numbers);
    VEC_EACH (const struct sibling *, sibling, &siblings)
        vec_push(dirs, xstrdup(sibling->dir));
}
