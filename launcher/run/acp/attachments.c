#include "run/acp/attachments.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/changeset.h"
#include "run/acp/path_map.h"

/* What cannot be judged counts as hidden. */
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

void attachments_withhold(json_t *prompt, const char *session_dir)
{
    for (size_t i = 0; i < json_array_size(prompt); i++) {
        const json_t *resource = json_object_get(json_array_get(prompt, i), "resource");
        const char *uri = json_string_value(json_object_get(resource, "uri"));
        AUTO_FREE char *spelled = uri ? path_map_of_uri(uri) : NULL;
        AUTO_FREE char *file = spelled ? realpath(spelled, NULL) : NULL;
        if (!file || !is_hidden(session_dir, file))
            continue;
        log_warning("%s is hidden, so it is left out of the prompt; --show lets it in", file);
        AUTO_FREE char *text = xasprintf("(gym has left out the attached %s: it is hidden.)", uri);
        json_array_set_new(prompt, i, json_pack("{ssss}", "type", "text", "text", text));
    }
}
