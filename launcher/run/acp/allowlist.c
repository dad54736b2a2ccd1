#include "run/acp/allowlist.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "lib/vec.h"
#include "run/acp/rpc.h"

enum {
    PROTOCOL_VERSION = 1 /* the one whose methods these rules were made for */
};

typedef char *mover(const struct path_map *path_map, const char *path);

/* The protocol gains new kinds within a version, and those need not be for display alone. */
static bool is_for_display(const json_t *update)
{
    static const char *const kinds[] = {
        "user_message_chunk",
        "agent_message_chunk",
        "agent_thought_chunk",
        "tool_call",
        "tool_call_update",
        "plan",
        "available_commands_update",
        "current_mode_update",
        "config_option_update",
        "session_info_update",
        "usage_update",
    };

    return IS_ONE_OF(rpc_text(update, "sessionUpdate") ?: "", kinds);
}

bool allowlist_has_call(const struct rpc_message *call)
{
    if (call->kind == RPC_REQUEST)
        return rpc_is(call->method, "session/request_permission");
    if (rpc_is(call->method, "session/update"))
        return is_for_display(json_object_get(call->params, "update"));
    return rpc_is(call->method, "$/cancel_request");
}

static void move_member(json_t *object, const char *key, mover *move,
                        const struct path_map *path_map)
{
    const char *path = rpc_text(object, key);
    AUTO_FREE char *moved = path ? move(path_map, path) : NULL;

    if (moved)
        json_object_set_new(object, key, json_string(moved));
}

static void push_children(struct json_vec *pending, json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        vec_push(pending, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        vec_push(pending, json_object_iter_value(at));
}

static bool is_projects(const json_t *object, const char *key, const struct path_map *path_map)
{
    return path_map_is_in_project(path_map, rpc_text(object, key) ?: "");
}

static bool may_be_listed(const char *list, const json_t *item, const struct path_map *path_map)
{
    const char *type = rpc_text(item, "type");

    if (rpc_is(list, "sessions"))
        return is_projects(item, "cwd", path_map);
    if (rpc_is(list, "locations") || rpc_is(type, "diff"))
        return is_projects(item, "path", path_map);
    return rpc_is(type, "content");
}

static json_t *listable(const char *list, const json_t *items, const struct path_map *path_map)
{
    json_t *kept = allocated(json_array());

    for (size_t i = 0; i < json_array_size(items); i++) {
        if (may_be_listed(list, json_array_get(items, i), path_map))
            json_array_append(kept, json_array_get(items, i));
    }
    return kept;
}

/* An editor opens these, some unasked. Outside the project, a path means another file to it. */
static void drop_ways_out(json_t *object, const struct path_map *path_map)
{
    static const char *const lists[] = {"locations", "content", "sessions"};

    json_object_del(object, "additionalDirectories");
    for (size_t i = 0; i < LENGTH(lists); i++) {
        const json_t *items = json_object_get(object, lists[i]);
        if (json_is_array(items))
            json_object_set_new(object, lists[i], listable(lists[i], items, path_map));
    }
}

/* A way to log in can name a command for the editor to run, and an error can offer such ways. */
void filter_for_editor(json_t *message, const struct path_map *path_map)
{
    AUTO_VEC struct json_vec pending = {0};

    for (json_t *value = message; value; value = vec_pop(&pending)) {
        json_object_del(value, "_meta");
        json_object_del(value, "authMethods");
        drop_ways_out(value, path_map);
        move_member(value, "path", path_map_for_editor, path_map);
        move_member(value, "cwd", path_map_for_editor, path_map);
        push_children(&pending, value);
    }
}

/* An agent that hears of no files and no terminals uses its own, which are the sandbox's. */
static void limit_capabilities(json_t *params)
{
    const json_t *session =
        json_object_get(json_object_get(params, "clientCapabilities"), "session");
    json_t *kept = allocated(json_object());

    if (session)
        json_object_set_new(kept, "session", RPC_PICK(session, "configOptions"));
    json_object_set_new(kept, "fs", json_pack("{sb sb}", "readTextFile", 0, "writeTextFile", 0));
    json_object_set_new(kept, "terminal", json_false());
    json_object_set_new(params, "clientCapabilities", kept);
    json_object_set_new(params, "protocolVersion", json_integer(PROTOCOL_VERSION));
}

/* They come with tokens, and an IDE's own server edits and runs things on the host. */
static void withhold_servers(json_t *params)
{
    json_t *servers = json_object_get(params, "mcpServers");

    for (size_t i = 0; i < json_array_size(servers); i++)
        log_warning("the editor's MCP server %s is not passed on; to run one in the sandbox, add "
                    "it to opencode's config",
                    rpc_text(json_array_get(servers, i), "name") ?: "without a name");
    if (servers)
        json_object_set_new(params, "mcpServers", json_array());
}

static void move_attachments(const json_t *prompt, const struct path_map *path_map)
{
    for (size_t i = 0; i < json_array_size(prompt); i++) {
        json_t *block = json_array_get(prompt, i);
        move_member(block, "uri", path_map_uri_for_agent, path_map);
        move_member(json_object_get(block, "resource"), "uri", path_map_uri_for_agent, path_map);
    }
}

void filter_for_agent(json_t *call, const struct path_map *path_map)
{
    json_t *params = json_object_get(call, "params");

    if (rpc_is(rpc_text(call, "method"), "initialize"))
        limit_capabilities(params);
    withhold_servers(params);
    json_object_del(params, "additionalDirectories");
    move_member(params, "cwd", path_map_for_agent, path_map);
    move_attachments(json_object_get(params, "prompt"), path_map);
}

/* What opencode 1.19.5 can do, for an editor that asks before there is a project to start it in. */
static json_t *usual_capabilities(void)
{
    return allocated(json_pack("{sb s{sb sb} s{s{} s{} s{} s{}}}", "loadSession", 1,
                               "promptCapabilities", "embeddedContext", 1, "image", 1,
                               "sessionCapabilities", "close", "fork", "list", "resume"));
}

static json_t *relayed_capabilities(const json_t *offered)
{
    json_t *kept = RPC_PICK(offered, "loadSession", "promptCapabilities");

    json_object_set_new(kept, "sessionCapabilities",
                        RPC_PICK(json_object_get(offered, "sessionCapabilities"), "close", "delete",
                                 "fork", "list", "resume"));
    return kept;
}

json_t *filter_init_result(const json_t *result)
{
    json_t *told = RPC_PICK(result, "agentInfo");

    json_object_set_new(told, "protocolVersion", json_integer(PROTOCOL_VERSION));
    json_object_set_new(told, "agentCapabilities",
                        result ? relayed_capabilities(json_object_get(result, "agentCapabilities"))
                               : usual_capabilities());
    json_object_set_new(told, "authMethods",
                        json_pack("[{ss ss ss}]", "id", "gym-login", "name", "Log in with gym",
                                  "description",
                                  "Run `gym auth login` in a terminal, then restart the agent."));
    if (!result)
        json_object_set_new(told, "agentInfo",
                            json_pack("{ss ss}", "name", "gym", "version", GYM_VERSION));
    return told;
}
