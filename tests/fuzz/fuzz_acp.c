/* ACP: an input is a stream of messages, and each goes through the filters of both directions. */
#include "fuzz.h"
#include "lib/path.h"
#include "lib/vec.h"
#include "run/acp/allowlist.h"
#include "run/acp/rpc.h"

static const struct path_map PLACES = {
    .project = "/real", .editor_path = "/opened", .view = "/view"};

static void note_frames(struct line_reader *reader, const char *bytes, size_t length,
                        struct buf *notes)
{
    for (struct rpc_message rpc; rpc_message_next(reader, &bytes, &length, &rpc);
         rpc_message_clear(&rpc)) {
        AUTO_JSON json_t *note = json_pack("[i s? O?]", rpc.kind, rpc.reason, rpc.message);
        rpc_message_write(allocated(note), notes);
    }
    require(length == 0 && reader->line.length <= RPC_MAX_BYTES);
}

static void check_pieces(const struct buf *input)
{
    struct pieces pieces = pieces_of(input->data, input->length);
    struct line_reader framers[2] = {0};
    AUTO_BUF struct buf whole = {0};
    AUTO_BUF struct buf joined = {0};

    note_frames(&framers[0], input->data, input->length, &whole);
    while (next_piece(&pieces))
        note_frames(&framers[1], pieces.at, pieces.length, &joined);
    require(same_bytes(&whole, &joined) && same_bytes(&framers[0].line, &framers[1].line));
    buf_clear(&framers[0].line);
    buf_clear(&framers[1].line);
}

/* What is passed on is one line of ASCII that says the same. */
static void check_written(const json_t *message)
{
    AUTO_RPC_MESSAGE struct rpc_message again = {0};
    AUTO_BUF struct buf line = {0};
    struct line_reader reader = {0};

    rpc_message_write(message, &line);
    for (size_t i = 0; i + 1 < line.length; i++)
        require((unsigned char)line.data[i] >= ' ' && (unsigned char)line.data[i] < 0x80);
    const char *bytes = line.data;
    size_t length = line.length;
    require(rpc_message_next(&reader, &bytes, &length, &again) && length == 0);
    require(json_equal(again.message, message));
}

static void require_in_project(const json_t *item, const char *key)
{
    const char *path = rpc_text(item, key);

    require(path &&
            (path_is_within(path, PLACES.editor_path) || path_is_within(path, PLACES.project)));
    AUTO_OWNED struct strvec names = {0};
    path_split(path, &names);
    VEC_EACH (const char *, name, &names)
        require(strcmp(name, "..") != 0);
}

static void check_shown(json_t *value, struct json_vec *pending)
{
    const char *key;
    json_t *item;
    size_t i;

    require(!json_object_get(value, "_meta") && !json_object_get(value, "authMethods"));
    json_array_foreach (json_object_get(value, "locations"), i, item)
        require_in_project(item, "path");
    json_array_foreach (json_object_get(value, "sessions"), i, item)
        require_in_project(item, "cwd");
    json_array_foreach (json_object_get(value, "content"), i, item) {
        if (!rpc_is(rpc_text(item, "type"), "content"))
            require_in_project(item, "path");
    }
    json_array_foreach (value, i, item)
        vec_push(pending, item);
    json_object_foreach (value, key, item)
        vec_push(pending, item);
}

static void check_for_editor(const struct rpc_message *rpc)
{
    AUTO_JSON json_t *message = json_deep_copy(rpc->message);
    AUTO_VEC struct json_vec pending = {0};

    if (rpc->method && allowlist_has_call(rpc))
        require(!strstr(rpc->method, "fs/") && !strstr(rpc->method, "terminal/"));
    filter_for_editor(message, &PLACES);
    vec_push(&pending, message);
    VEC_EACH (json_t *, value, &pending)
        check_shown(value, &pending);

    AUTO_JSON json_t *told = filter_init_result(json_object_get(rpc->message, "result"));
    require(json_array_size(json_object_get(told, "authMethods")) == 1);
}

static void check_for_agent(const struct rpc_message *rpc)
{
    const json_t *params = rpc->params;

    filter_for_agent(rpc->message, &PLACES);
    require(json_array_size(json_object_get(params, "mcpServers")) == 0);
    require(!path_is_within(rpc_text(params, "cwd") ?: "", PLACES.project));
    if (rpc_is(rpc->method, "initialize"))
        require(!json_is_true(
            json_object_get(json_object_get(params, "clientCapabilities"), "terminal")));
}

static void check_frame(const struct rpc_message *rpc)
{
    if (rpc->kind == RPC_REFUSED) {
        AUTO_JSON json_t *answer = rpc_error(rpc->id, rpc->code, "It %s", rpc->reason);
        check_written(answer);
        return;
    }
    check_written(rpc->message);
    check_for_editor(rpc);
    check_for_agent(rpc);
}

void fuzz_one(const struct buf *input)
{
    struct line_reader reader = {0};
    const char *bytes = input->data;
    size_t length = input->length;

    if (is_small(input))
        check_pieces(input);
    for (struct rpc_message rpc; rpc_message_next(&reader, &bytes, &length, &rpc);
         rpc_message_clear(&rpc))
        check_frame(&rpc);
    buf_clear(&reader.line);
}
