#include "run/acp/allowlist.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "lib/vec.h"
#include "overlay/changeset.h"
#include "run/agent/agent.h"

enum {
    PROTOCOL_VERSION = 1 /* the one whose methods these rules were made for */
};

typedef char *path_translator(const struct path_map *path_map, const char *path);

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

static void translate_member(json_t *object, const char *key, path_translator *translate,
                             const struct path_map *path_map)
{
    const char *path = rpc_text(object, key);
    AUTO_FREE char *translated = path ? translate(path_map, path) : NULL;

    if (translated)
        json_object_set_new(object, key, json_string(translated));
}

static bool may_be_listed(const char *list, const json_t *item, const struct path_map *path_map)
{
    const char *type = rpc_text(item, "type");

    if (rpc_is(list, "sessions"))
        return path_map_is_in_project(path_map, rpc_text(item, "cwd") ?: "");
    if (rpc_is(list, "locations") || rpc_is(type, "diff"))
        return path_map_is_in_project(path_map, rpc_text(item, "path") ?: "");
    return rpc_is(type, "content");
}

/* An editor opens listed paths, some unasked. Outside the project, it would get a host file. */
static void drop_outside_paths(json_t *object, const struct path_map *path_map)
{
    static const char *const lists[] = {"locations", "content", "sessions"};

    json_object_del(object, "additionalDirectories");
    for (size_t i = 0; i < LENGTH(lists); i++) {
        const json_t *items = json_object_get(object, lists[i]);
        if (!json_is_array(items))
            continue;
        json_t *kept = allocated(json_array());
        JSON_EACH (item, items) {
            if (may_be_listed(lists[i], item, path_map))
                json_array_append(kept, item);
        }
        json_object_set_new(object, lists[i], kept);
    }
}

/* An authMethod can name a command for the editor to run, and even an error can carry some. */
void filter_for_editor(json_t *message, const struct path_map *path_map)
{
    AUTO_VEC struct json_vec pending = {0};

    for (json_t *value = message; value; value = vec_pop(&pending)) {
        json_object_del(value, "_meta");
        json_object_del(value, "authMethods");
        drop_outside_paths(value, path_map);
        translate_member(value, "path", path_map_for_editor, path_map);
        translate_member(value, "cwd", path_map_for_editor, path_map);
        JSON_EACH (item, value)
            vec_push(&pending, item);
        JSON_EACH_KEY (key, value)
            vec_push(&pending, json_object_iter_value(json_object_key_to_iter(key)));
    }
}

/* An agent that hears of no files and no terminals uses its own, which are the sandbox's. */
static void limit_capabilities(json_t *params)
{
    const json_t *session =
        json_object_get(json_object_get(params, "clientCapabilities"), "session");
    json_t *kept = json_pack("{so* s{sb sb} sb}", "session",
                             session ? RPC_PICK(session, "configOptions") : NULL, "fs",
                             "readTextFile", 0, "writeTextFile", 0, "terminal", 0);

    json_object_set_new(params, "clientCapabilities", allocated(kept));
    json_object_set_new(params, "protocolVersion", json_integer(PROTOCOL_VERSION));
}

/* The editor's MCP servers come with tokens, and an IDE's own server edits and runs things on the
 * host. */
static void drop_mcp_servers(json_t *params)
{
    json_t *servers = json_object_get(params, "mcpServers");

    JSON_EACH (server, servers)
        log_warning("the editor's MCP server %s is not passed on; to run one in the sandbox, add "
                    "it to the agent's config",
                    rpc_text(server, "name") ?: "without a name");
    if (servers)
        json_object_set_new(params, "mcpServers", json_array());
}

void filter_for_agent(json_t *call, const struct path_map *path_map)
{
    json_t *params = json_object_get(call, "params");

    if (rpc_is(rpc_text(call, "method"), "initialize"))
        limit_capabilities(params);
    drop_mcp_servers(params);
    json_object_del(params, "additionalDirectories");
    translate_member(params, "cwd", path_map_for_agent, path_map);
    JSON_EACH (block, json_object_get(params, "prompt")) {
        translate_member(block, "uri", path_map_uri_for_agent, path_map);
        translate_member(json_object_get(block, "resource"), "uri", path_map_uri_for_agent,
                         path_map);
    }
}

json_t *filter_init_result(const json_t *result)
{
    json_t *filtered = RPC_PICK(result, "agentInfo");
    const json_t *offered = json_object_get(result, "agentCapabilities");
    json_t *kept = RPC_PICK(offered, "loadSession", "promptCapabilities");

    json_object_set_new(kept, "sessionCapabilities",
                        RPC_PICK(json_object_get(offered, "sessionCapabilities"), "close", "delete",
                                 "fork", "list", "resume"));
    json_object_set_new(filtered, "protocolVersion", json_integer(PROTOCOL_VERSION));
    json_object_set_new(filtered, "agentCapabilities", kept);
    json_object_set_new(filtered, "authMethods",
                        json_pack("[{ss ss ss}]", "id", "gym-login", "name", "Log in with gym",
                                  "description",
                                  "Run `gym auth login` in a terminal, then restart the agent."));
    if (result)
        return filtered;
    /* An editor may ask before there is a project to start the agent in. */
    const char *usual = definition_value(&agent_default()->definition, "program", "acp");
    json_object_set_new(filtered, "agentCapabilities", json_loads(usual ?: "{}", 0, NULL));
    json_object_set_new(filtered, "agentInfo",
                        json_pack("{ss ss}", "name", "gym", "version", GYM_VERSION));
    return filtered;
}

/* A file that cannot be checked counts as hidden. */
static bool is_hidden(const char *session_dir, const char *file)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_CHANGESET struct changeset *changeset = NULL;

    if (session_open(session_dir, &session) < 0)
        return true;
    const char *inside = path_beneath(file, session->project);
    if (!inside)
        return false;
    AUTO_FREE char *path = xstrdup(inside);
    return changeset_read(session, &changeset) < 0 ||
           changeset_hides(changeset, &(struct touched_path){.path = path});
}

void filter_attachments(json_t *prompt, const char *session_dir)
{
    for (size_t i = 0; i < json_array_size(prompt); i++) {
        const json_t *resource = json_object_get(json_array_get(prompt, i), "resource");
        const char *uri = json_string_at(resource, "uri");
        AUTO_FREE char *spelled = uri ? path_map_of_uri(uri) : NULL;
        AUTO_FREE char *file = spelled ? realpath(spelled, NULL) : NULL;
        if (!file || !is_hidden(session_dir, file))
            continue;
        log_warning("%s is hidden, so it is left out of the prompt; --show lets it in", file);
        AUTO_FREE char *text = xasprintf("(gym has left out the attached %s: it is hidden.)", uri);
        json_array_set_new(prompt, i, json_pack("{ssss}", "type", "text", "text", text));
    }
}
