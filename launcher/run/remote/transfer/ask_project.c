#include "run/remote/transfer/ask_project.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/socket.h"
#include "run/remote/remote_msg.h"

enum {
    /* In JSON a byte can take several times its size. */
    MAX_ASKED_BYTES = MAX_MSG_LENGTH / 16,
    ITEM_BYTES = 16,
};

/* Asks as many as fit in a message, and moves `at` past them. */
static int ask_some(struct transfer *transfer, const struct question_vec *questions, size_t *at)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss s[]}", "op", "withheld", "paths"));
    AUTO_JSON json_t *result = NULL;
    json_t *paths = json_object_get(request, "paths");

    for (size_t i = *at, bytes = 0; i < questions->count && bytes < MAX_ASKED_BYTES; i++) {
        const struct question *question = questions->items[i];
        json_t *item = allocated(json_pack("{sb}", "is_dir", question->is_dir));
        json_set_text(item, "path", question->path);
        json_set_count(item, "stamp", question->stamp);
        json_array_append_new(paths, item);
        bytes += strlen(question->path) + ITEM_BYTES;
    }
    AUTO_CLOSE int fd = socket_connect_in(transfer->sockets_fd, SCRIPTS_SOCKET, SOCK_STREAM);
    int r = fd < 0 ? fd : remote_msg_send_json(fd, MSG_REQUEST, request);
    if (r == 0)
        r = remote_msg_await_result(fd, "gym-remote", &result);
    if (r < 0)
        return r;
    if (json_array_size(json_object_get(result, "facts")) != json_array_size(paths))
        return -EPROTO;
    JSON_EACH (facts, json_object_get(result, "facts"))
        questions->items[(*at)++]->facts = (int)json_integer_value(facts);
    return 0;
}

int ask_project(struct transfer *transfer, const struct question_vec *questions)
{
    for (size_t at = 0; at < questions->count;) {
        int r = ask_some(transfer, questions, &at);
        if (r < 0) {
            log_with_cause(r, "cannot find out which files the project ignores");
            return -EIO;
        }
    }
    return 0;
}
