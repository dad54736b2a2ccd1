#include "run/remote/transfer/upload.h"

#include "lib/log.h"
#include "lib/units.h"
#include "run/remote/transfer/fetch.h"
#include "run/remote/transfer/files/folders.h"
#include "run/remote/transfer/files/listing.h"
#include "run/remote/transfer/files/scan.h"
#include "run/remote/transfer/files/send_files.h"
#include "run/remote/transfer/git/git_upload.h"
#include "run/remote/transfer/git/sent_config.h"

/* A note in the records: the sandbox has had all of the project once. */
#define FILLED_NOTE "filled"

enum {
    MAX_ROUNDS = 8,
    MAX_FETCHES = 3, /* after that, what a remote process keeps changing is left out */
    MAX_GUESSED_SIZE =
        1 << 20, /* more is not sent on the guess that the remote side is unchanged */
};

static int prepare(struct transfer *transfer)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CALL struct call call = CALL_INIT;

    buf_add_string(&text, PREPARE_SCRIPT);
    git_add_user_config(transfer, &text);
    int r = call_start_making(transfer, text.data, &call);
    if (r == 0 && !transfer->records.sandbox)
        r = records_reset(&transfer->records, call.script.sandbox);
    r = r ?: call_finish(&call, "set up the remote sandbox");
    if (r < 0)
        return r;
    transfer->remote = (struct remote_tree){0};
    records_set_note(&transfer->records, FILLED_NOTE, "");
    return 0;
}

/* Returns 1 if the remote side must be fetched first. */
static int upload_files(struct transfer *transfer, bool is_fresh, struct upload_progress *progress)
{
    AUTO_VEC struct record_vec changes = {0};
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    int r = scan_view(transfer, &changes);
    if (r == 0 && changes.count > 0)
        r = folders_update(transfer);
    if (r != 0)
        return r;
    changes_drop_blocked(transfer, &changes);
    if (!is_fresh && changes_size(&changes) > MAX_GUESSED_SIZE)
        return 1;
    r = changes.count > 0 ? send_files(transfer, &changes, progress) : 0;
    if (r == 0)
        transfer->remote.last_scan = now;
    return r == -EBUSY || r == -ENOENT ? 1 : r ?: records_flush(&transfer->records);
}

static int upload_all(struct transfer *transfer, const struct upload_request *request)
{
    struct upload_progress progress = {.redraws = request->redraws};
    bool looks = request->verifies;
    int r = 1;

    for (int round = 0; r == 1 && round < MAX_ROUNDS; round++, looks = true) {
        bool is_new = !transfer->records.sandbox || transfer->remote.has_no_project;
        r = is_new ? prepare(transfer) : 0;
        looks |= !transfer->remote.is_listed;
        if (r == 0 && looks)
            r = round <= MAX_FETCHES ? fetch_changes(transfer, FETCH_UNASKED)
                                     : listing_update(transfer);
        progress.is_shown =
            request->shows_progress && !*records_note(&transfer->records, FILLED_NOTE);
        if (r == 0)
            r = transfer->remote.has_no_project ? 1 : upload_files(transfer, looks, &progress);
    }
    if (r == 1)
        return fail(-EIO, "cannot upload, since a remote process keeps changing the same files");
    return r ?: git_upload_all(transfer, &progress);
}

int upload_changes(struct transfer *transfer, const struct upload_request *request)
{
    transfer->uploads++;
    int r = upload_all(transfer, request);
    bool is_filled = *records_note(&transfer->records, FILLED_NOTE);

    if (r == -ENOSPC && !is_filled)
        return fail(r, "the remote sandbox's disk is too small for the project; have git ignore "
                       "large files, or choose a larger --image");
    /* Only a command can remove the cause. */
    if (is_filled && (r == -ENOSPC || r == -EACCES)) {
        log_error("%s, so the latest local changes are not there. This command runs without them; "
                  "%s, and they go up with the next",
                  r == -ENOSPC ? "the remote sandbox's disk is full"
                               : "the remote sandbox refuses the upload",
                  r == -ENOSPC ? "remove some files" : "give its user the files back");
        return 0;
    }
    if (r < 0)
        return r;
    records_set_note(&transfer->records, FILLED_NOTE, "yes");
    return records_flush(&transfer->records);
}
