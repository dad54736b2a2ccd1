/*
 * What may cross between the editor and the agent. The editor acts on the host, with all the user's
 * rights, so the agent may only show things there and ask for permission. All else is left out,
 * whether gym knows it or not. gym-acp(7) gives the reason for each rule.
 */
#pragma once

#include "lib/json.h"
#include "run/acp/path_map.h"
#include "run/acp/rpc.h"

/* Whether this call of the agent's may reach the editor. */
bool allowlist_has_call(const struct rpc_message *call);
/*
 * Drops the extensions from a message of the agent's, and what would have the editor open something
 * outside the project. Spells the remaining paths as the editor does.
 */
void filter_for_editor(json_t *message, const struct path_map *path_map);
/* Drops from an editor's call what would lead out of the sandbox, and translates its paths. */
void filter_for_agent(json_t *call, const struct path_map *path_map);

/* What the editor is told in place of the agent's `result` of "initialize", which may be NULL. */
json_t *filter_init_result(const json_t *result);

/*
 * An editor may embed the open file in a prompt unasked. Replaces each embedded file that the
 * session hides with a line that says so.
 */
void filter_attachments(json_t *prompt, const char *session_dir);
