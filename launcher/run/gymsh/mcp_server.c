#include "run/gymsh/mcp_server.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/gymsh/preview_tool.h"

#include <string.h>

/* The latest is first. They differ in nothing that this server uses. */
static const char *const VERSIONS[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

enum {
    RPC_PARSE_ERROR = -32700,
    RPC_NO_SUCH_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
};

static json_t *success(json_t *result)
{
    return allocated(json_pack("{so}", "result", result));
}

static json_t *failure(int code, const char *message)
{
    return allocated(json_pack("{s{si ss}}", "error", "code", code, "message", message));
}

static json_t *initialize(const json_t *params)
{
    const char *wanted = json_string_at(params, "protocolVersion") ?: "";

    return success(json_pack("{ss s{s{}} s{ss ss}}", "protocolVersion",
                             IS_ONE_OF(wanted, VERSIONS) ? wanted : VERSIONS[0], "capabilities",
                             "tools", "serverInfo", "name", "gym", "version", GYM_VERSION));
}

/* Without the hints, an agent takes the tool for one that destroys things, and asks. */
static json_t *list_tools(void)
{
    json_t *tool = preview_tool_describe();

    json_object_set_new(tool, "annotations",
                        json_pack("{sb sb sb}", "destructiveHint", false, "openWorldHint", false,
                                  "idempotentHint", true));
    return success(json_pack("{s[o]}", "tools", tool));
}

static json_t *call_tool(int dir_fd, const json_t *params)
{
    const json_t *port = json_object_get(json_object_get(params, "arguments"), "port");
    AUTO_FREE char *dumped = json_dumps(port, JSON_ENCODE_ANY);
    AUTO_FREE char *answer = NULL;
    struct log_capture capture;

    if (strcmp(json_string_at(params, "name") ?: "", PREVIEW_TOOL) != 0)
        return failure(RPC_INVALID_PARAMS, "the only tool is " PREVIEW_TOOL);
    log_capture_begin(&capture);
    int r = preview_tool_call(dir_fd, json_string_value(port) ?: dumped ?: "", &answer);
    AUTO_FREE char *messages = log_capture_end(&capture);
    return success(json_pack("{s[{ss ss}] sb}", "content", "type", "text", "text",
                             r < 0 ? messages : answer, "isError", r < 0));
}

static json_t *answer_request(int dir_fd, const char *method, const json_t *params)
{
    if (strcmp(method, "initialize") == 0)
        return initialize(params);
    if (strcmp(method, "ping") == 0)
        return success(json_object());
    if (strcmp(method, "tools/list") == 0)
        return list_tools();
    if (strcmp(method, "tools/call") == 0)
        return call_tool(dir_fd, params);
    return failure(RPC_NO_SUCH_METHOD, "no such method");
}

static void serve_line(int dir_fd, const char *line)
{
    AUTO_JSON json_t *request = json_loads(line, 0, NULL);
    const char *method = json_string_at(request, "method");
    json_t *id = json_object_get(request, "id");

    /* Neither a notification nor a response is answered. */
    if (request && (!id || !method))
        return;
    AUTO_JSON json_t *answer =
        request ? answer_request(dir_fd, method, json_object_get(request, "params"))
                : failure(RPC_PARSE_ERROR, "that is not JSON");
    json_set_text(answer, "jsonrpc", "2.0");
    json_object_set(answer, "id", id ?: json_null());
    json_dumpf(answer, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
}

void mcp_server_run(int dir_fd)
{
    AUTO_FREE char *line = NULL;
    size_t size = 0;

    while (getline(&line, &size, stdin) > 0)
        serve_line(dir_fd, line);
}
