/* The log of checkpoints. It has frames like the journal's, one for each checkpoint. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

static void checkpoint_free(struct checkpoint *checkpoint)
{
    free(checkpoint->label);
    free(checkpoint->prompt);
    free(checkpoint->command);
    free(checkpoint);
}

void log_add_frame(struct buf *frames, const struct checkpoint *checkpoint, uint64_t last_version,
                   const struct buf *entries)
{
    AUTO_BUF struct buf payload = {0};

    put_number(&payload, checkpoint->number);
    put_number(&payload, last_version);
    put_number(&payload, checkpoint->kind);
    put_time(&payload, checkpoint->time);
    put_number(&payload, checkpoint->same_as);
    put_number(&payload, checkpoint->git_number);
    put_name(&payload, checkpoint->label ?: "");
    put_name(&payload, checkpoint->prompt ?: "");
    put_name(&payload, checkpoint->command ?: "");
    buf_add(&payload, entries->data ?: "", entries->length);
    frame_add(frames, FRAME_CHANGE, &payload);
}

static char *get_optional_text(struct varint_reader *in)
{
    AUTO_FREE char *text = get_text(in);

    return *text ? TAKE_PTR(text) : NULL;
}

static int read_frame(void *context, const struct frame *frame)
{
    struct history_log *log = context;
    struct varint_reader in = {.at = frame->bytes, .end = frame->bytes + frame->length};
    struct checkpoint *checkpoint = NEW(struct checkpoint, .number = get_number(&in));
    uint64_t last_version = get_number(&in);
    uint64_t kind = get_number(&in);

    checkpoint->kind = kind % CHECKPOINT_KINDS;
    checkpoint->time = get_time(&in);
    checkpoint->same_as = get_number(&in);
    checkpoint->git_number = get_number(&in);
    checkpoint->label = get_optional_text(&in);
    checkpoint->prompt = get_optional_text(&in);
    checkpoint->command = get_optional_text(&in);
    checkpoint->entries = in.at;
    checkpoint->entries_length = (size_t)(in.end - in.at);
    bool is_good = !in.bad && kind == checkpoint->kind && checkpoint->number <= INT64_MAX &&
                   last_version <= INT64_MAX;
    if (is_good) {
        log->last_number = MAX(log->last_number, checkpoint->number);
        log->last_version = MAX(log->last_version, last_version);
    }
    if (is_good && checkpoint->time.tv_sec)
        vec_push(&log->checkpoints, checkpoint);
    else
        checkpoint_free(checkpoint);
    return is_good ? 0 : -EUCLEAN;
}

int history_log_read(int session_fd, struct history_log *log)
{
    struct valid_range range;
    int r = read_file(session_fd, HISTORY_DIR "/" HISTORY_LOG, MAX_JOURNAL_SIZE, &log->file);

    if (r < 0)
        return r == -ENOENT ? 0 : r;
    /* A power cut may have kept the log's name, and none of its bytes. */
    log->is_damaged = frames_visit(&log->file, read_frame, log, &range) < 0 && range.good > 0;
    log->file.length = range.good;
    return 0;
}

int history_log_require(const struct session *session, uint64_t number, struct history_log *log)
{
    int r = history_log_read(session->dir_fd, log);

    if (r < 0)
        return fail_errno(r, "cannot read the history of session %s", session->name);
    if (number == 0 || history_log_find(log, number))
        return 0;
    if (number <= log->last_number)
        return fail(-ENOENT,
                    "checkpoint %" PRIu64 " of session %s was dropped to make room; `gym history` "
                    "lists those that are left",
                    number, session->name);
    return fail(-ENOENT, "session %s has no checkpoint %" PRIu64 "; `gym history` lists them",
                session->name, number);
}

const struct checkpoint *history_log_find(const struct history_log *log, uint64_t number)
{
    VEC_EACH (const struct checkpoint *, checkpoint, &log->checkpoints) {
        if (checkpoint->number == number)
            return checkpoint;
    }
    return NULL;
}

void history_log_clear(struct history_log *log)
{
    VEC_EACH (struct checkpoint *, checkpoint, &log->checkpoints)
        checkpoint_free(checkpoint);
    vec_clear(&log->checkpoints);
    buf_clear(&log->file);
    *log = (struct history_log){0};
}

void checkpoint_entries(const struct checkpoint *checkpoint, struct entry_vec *entries)
{
    struct varint_reader in = {.at = checkpoint->entries,
                               .end = checkpoint->entries + checkpoint->entries_length};

    entries_decode(&in, entries);
}

void log_state_at(const struct history_log *log, uint64_t number, struct table *state)
{
    VEC_EACH (const struct checkpoint *, checkpoint, &log->checkpoints) {
        AUTO_VEC struct entry_vec entries = {0};
        if (checkpoint->number > number)
            return;
        checkpoint_entries(checkpoint, &entries);
        VEC_EACH (struct entry *, entry, &entries)
            state_put(state, entry);
    }
}

int log_replace(struct history *history, const struct buf *frames, bool durable)
{
    AUTO_BUF struct buf file = {0};

    /* No length counts as synced, so that the log can end wherever it is cut. */
    frames_add_header(&file, 0);
    buf_add(&file, frames->data, frames->length);
    int r = replace_file(history->dir_fd, HISTORY_LOG, file.data, file.length, durable);
    if (r == 0)
        history->log_length = (off_t)file.length;
    return r;
}

int log_append(struct history *history, const struct buf *frame)
{
    if (history->log_length == 0)
        return log_replace(history, frame, false);
    AUTO_CLOSE int fd = open_beneath(history->dir_fd, HISTORY_LOG, O_WRONLY, 0);
    if (fd < 0)
        return fd;
    /* What a kill or a failure has left of a frame would read as damage behind a shorter one. */
    if (ftruncate(fd, history->log_length) < 0)
        return negative_errno();
    int r = pwrite_all(fd, frame->data, frame->length, history->log_length);
    if (r == 0)
        history->log_length += (off_t)frame->length;
    return r;
}

int log_leave_out(struct overlay *overlay, const struct strvec *dirs)
{
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_BUF struct buf frames = {0};
    int r = history_log_read(overlay->session->dir_fd, &log);

    VEC_EACH (const struct checkpoint *, checkpoint, &log.checkpoints) {
        AUTO_ENTRIES struct entry_vec entries = {0};
        AUTO_BUF struct buf kept = {0};
        checkpoint_entries(checkpoint, &entries);
        VEC_EACH (const struct entry *, entry, &entries) {
            if (!entry_is_within_any(entry, dirs))
                entry_encode(&kept, entry);
        }
        log_add_frame(&frames, checkpoint, log.last_version, &kept);
    }
    return r < 0 || frames.length == 0 ? r : log_replace(overlay->history, &frames, true);
}
