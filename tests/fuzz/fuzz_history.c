/*
 * The log of checkpoints. An input is the entries of a checkpoint that follows the sample session's
 * own. Whatever they say, a rewind to it can be taken back.
 */
#include "fuzz.h"
#include "lib/file.h"
#include "overlay/changeset.h"
#include "overlay/history/history_internal.h"
#include "sample_session.h"

static int visit(UNUSED void *context, UNUSED const struct checkpoint *checkpoint,
                 const struct file_step_vec *steps, struct version_reader *reader)
{
    VEC_EACH (const struct file_step *, step, steps) {
        AUTO_BUF struct buf bytes = {0};
        step_side_read(reader, &step->old, 1 << 20, &bytes);
        step_side_read(reader, &step->new, 1 << 20, &bytes);
    }
    return 0;
}

static uint64_t add_checkpoint(const struct session *session, const struct buf *entries)
{
    AUTO_HISTORY_LOG struct history_log log = {0};

    require(history_log_read(session->dir_fd, &log) == 0);
    const struct checkpoint added = {log.last_number + 1, .time.tv_sec = 1};
    log_add_frame(&log.file, &added, log.last_version, entries);
    put_bytes(SAMPLE_SESSION "/" HISTORY_DIR "/" HISTORY_LOG, &log.file);
    return added.number;
}

static void read_checkpoint(struct session *session, uint64_t number)
{
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_CHANGESET struct changeset *changeset = NULL;

    require(history_log_require(session, number, &log) == 0);
    require(history_walk(session, &log, visit, NULL) == 0);
    changeset_read_at(session, number, &changeset);
}

void fuzz_one(const struct buf *input)
{
    AUTO_SESSION struct session *session = sample_start();
    AUTO_BUF struct buf description = {0};
    struct overlay *overlay = NULL;
    struct rewind_result result;

    require(overlay_open(session, OVERLAY_WRITE, &overlay) == 0 && history_take(overlay) == 0);
    sample_describe(overlay, &description);
    overlay_close(&overlay);
    struct rewind_request request = {add_checkpoint(session, input), .command = "rewind"};
    read_checkpoint(session, request.number);
    session_rewind(session, &request, &result);
    request.number--;
    require(session_rewind(session, &request, &result) == 0);
    if (!result.met_merge)
        sample_require_reopens(session, &description);
}
