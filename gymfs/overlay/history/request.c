/* Requests about the history. The session's daemon serves them, or else whoever has its lock. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/history/history_internal.h"
#include "overlay/update/update.h"
#include "session/control_client.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <string.h>

static void set_optional(json_t *object, const char *key, const char *text)
{
    if (text)
        json_set_text(object, key, text);
}

static int serve_checkpoint(struct overlay *overlay, const json_t *request, json_t *reply)
{
    AUTO_FREE char *label = json_get_text(request, "label");
    AUTO_FREE char *prompt = json_get_text(request, "prompt");
    AUTO_FREE char *command = json_get_text(request, "command");
    int r = history_take_labelled(overlay, label);

    if (json_is_true(json_object_get(request, "has_cause")))
        history_set_cause(overlay, (struct cause){prompt, command});
    json_set_count(reply, "number", overlay->history->newest);
    json_set_count(reply, "same_as", overlay->history->same_as);
    return r < 0 ? fail_errno(r, "cannot take a checkpoint of session %s", overlay->session->name)
                 : 0;
}

static int serve_rewind(struct overlay *overlay, const json_t *json, json_t *reply,
                        const struct rewind_watcher *watcher)
{
    const json_t *listed = json_object_get(json, "paths");
    AUTO_OWNED struct strvec paths = {0};
    AUTO_VEC struct strvec trees = {0};
    AUTO_FREE char *command = json_get_text(json, "command");
    AUTO_FREE char *notice = json_get_text(json, "notice");
    const struct rewind_request request = {json_get_count(json, "number"), listed ? &paths : NULL,
                                           command ?: "", notice, &trees};
    struct rewind_result result = {0};

    JSON_EACH (item, listed) {
        AUTO_FREE char *path = json_get_text(item, "path");
        if (!path || !path_is_safe(path))
            return -EINVAL;
        if (json_is_true(json_object_get(item, "is_tree")))
            vec_push(&trees, path);
        vec_push(&paths, TAKE_PTR(path));
    }
    int r = overlay_rewind(overlay, &request, watcher, &result);
    json_set_count(reply, "before", result.before);
    json_set_count(reply, "after", result.after);
    json_set_count(reply, "met_merge", result.met_merge);
    return r;
}

/* A failure is no "errno" of the reply, since its messages have to reach the caller. */
json_t *history_serve(struct overlay *overlay, const json_t *request,
                      const struct rewind_watcher *watcher)
{
    const char *op = json_string_at(request, "op") ?: "";
    bool rewinds = strcmp(op, "rewind") == 0;
    struct log_capture capture;

    if (!overlay->history || (!rewinds && strcmp(op, "checkpoint") != 0))
        return NULL;
    json_t *reply = allocated(json_object());
    log_capture_begin(&capture);
    int r = rewinds ? serve_rewind(overlay, request, reply, watcher)
                    : serve_checkpoint(overlay, request, reply);
    AUTO_FREE char *messages = log_capture_end(&capture);
    json_set_count(reply, "failure", (uint64_t)-r);
    json_set_text(reply, "messages", messages);
    return reply;
}

static int outcome(const json_t *reply)
{
    AUTO_FREE char *messages = json_get_text(reply, "messages");

    log_forward(messages ?: "");
    return -(int)json_get_count(reply, "failure");
}

/* Needs the session's lock. */
static int serve_here(struct session *session, const json_t *request, json_t **reply)
{
    AUTO_OVERLAY struct overlay *overlay = NULL;
    int r = overlay_open(session, OVERLAY_WRITE, &overlay);

    if (r < 0)
        return r;
    *reply = history_serve(overlay, request, NULL);
    return *reply ? 0 : fail(-EINVAL, "session %s keeps no history", session->name);
}

static int ask(struct session *session, const json_t *request, json_t **reply)
{
    int r = session_lock_or_ask(session, request, reply);

    if (r > 0)
        r = serve_here(session, request, reply);
    return r < 0 ? r : outcome(*reply);
}

static json_t *checkpoint_request(const char *label)
{
    json_t *request = allocated(json_pack("{ss}", "op", "checkpoint"));

    set_optional(request, "label", label);
    return request;
}

int session_checkpoint(struct session *session, const char *label, uint64_t *number)
{
    AUTO_JSON json_t *request = checkpoint_request(label);
    AUTO_JSON json_t *reply = NULL;
    int r = ask(session, request, &reply);

    *number = json_get_count(reply, "number");
    return r;
}

void session_note_cause(const struct session *session, struct cause cause)
{
    AUTO_JSON json_t *request = checkpoint_request(NULL);

    json_object_set_new(request, "has_cause", json_true());
    set_optional(request, "prompt", cause.prompt);
    set_optional(request, "command", cause.command);
    control_call(session, request, NULL);
}

int session_rewind(struct session *session, const struct rewind_request *request,
                   struct rewind_result *result)
{
    AUTO_JSON json_t *json = allocated(json_pack("{ss}", "op", "rewind"));
    AUTO_JSON json_t *paths = allocated(json_array());
    AUTO_JSON json_t *reply = NULL;

    json_set_count(json, "number", request->number);
    set_optional(json, "command", request->command);
    set_optional(json, "notice", request->notice);
    for (size_t i = 0; request->paths && i < request->paths->count; i++) {
        json_t *item = allocated(json_object());
        json_set_text(item, "path", request->paths->items[i]);
        if (request->trees && strvec_has(request->trees, request->paths->items[i]))
            json_object_set_new(item, "is_tree", json_true());
        json_array_append_new(paths, item);
    }
    if (request->paths)
        json_object_set(json, "paths", paths);
    int r = ask(session, json, &reply);
    *result =
        (struct rewind_result){json_get_count(reply, "before"), json_get_count(reply, "after"),
                               json_get_count(reply, "met_merge")};
    return r;
}

int session_finish_rewind(struct session *session)
{
    AUTO_OVERLAY struct overlay *overlay = NULL;
    bool had_lock = session->lock_fd >= 0;

    /* Whoever has the lock finishes it. */
    if (!rewind_is_pending(session) || session_lock(session) < 0)
        return 0;
    int r = overlay_open(session, OVERLAY_WRITE, &overlay);
    overlay_close(&overlay);
    if (!had_lock)
        close_fd(&session->lock_fd);
    return r;
}

int session_shrink_history(struct session *session, const struct strvec *dirs, uint64_t bytes)
{
    AUTO_OVERLAY struct overlay *overlay = NULL;

    if (faccessat(session->dir_fd, HISTORY_DIR, F_OK, 0) < 0)
        return 0;
    int r = overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r < 0)
        return r;
    r = dirs->count > 0 ? log_leave_out(overlay, dirs) : 0;
    if (r == 0 && (dirs->count > 0 || history_size(overlay->history) > bytes))
        r = history_expire(overlay, bytes);
    return r < 0 ? fail_errno(r, "cannot shorten the history of session %s", session->name) : 0;
}

char *session_take_notice(const struct session *session)
{
    AUTO_BUF struct buf text = {0};

    if (read_file(session->dir_fd, HISTORY_DIR "/" HISTORY_NOTICE, MAX_NOTICE, &text) < 0 ||
        unlinkat(session->dir_fd, HISTORY_DIR "/" HISTORY_NOTICE, 0) < 0 || text.length == 0)
        return NULL;
    return buf_take(&text);
}

void session_add_notice(const struct session *session, const char *text)
{
    AUTO_CLOSE int dir_fd = open_beneath(session->dir_fd, HISTORY_DIR, O_PATH | O_DIRECTORY, 0);
    AUTO_BUF struct buf all = {0};

    if (dir_fd < 0)
        return;
    read_file(dir_fd, HISTORY_NOTICE, MAX_NOTICE, &all);
    buf_printf(&all, "%s%s", all.length > 0 ? "\n" : "", text);
    const char *notice =
        all.length <= MAX_NOTICE
            ? all.data
            : "The user has changed many files. Read a file again before you rely on it.";
    replace_file(dir_fd, HISTORY_NOTICE, notice, strlen(notice), false);
}

/*
 * In a run, the other daemon may be yet to start, and must find its lock free; or it has ended.
 * Nothing is written then, so the log's last checkpoint is the one.
 */
int git_dir_checkpoint(const struct overlay *overlay, const char *label, uint64_t *number)
{
    AUTO_SESSION struct session *git_dir = NULL;
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_JSON json_t *reply = NULL;
    int r = gitdir_session_open(overlay->session, &git_dir);

    *number = 0;
    if (r < 0 || !git_dir)
        return r;
    AUTO_JSON json_t *request = checkpoint_request(label);
    r = control_call(git_dir, request, &reply);
    if (r == -ECONNREFUSED && !overlay->observer && session_lock(git_dir) == 0)
        r = serve_here(git_dir, request, &reply);
    if (r == 0) {
        *number = json_get_count(reply, "same_as");
        return outcome(reply);
    }
    r = r == -ECONNREFUSED ? history_log_read(git_dir->dir_fd, &log) : r;
    VEC_EACH (const struct checkpoint *, checkpoint, &log.checkpoints)
        *number = checkpoint->same_as;
    return r;
}
