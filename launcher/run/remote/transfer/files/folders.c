#include "run/remote/transfer/files/folders.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "run/remote/transfer/ask_project.h"
#include "run/remote/transfer/files/digest.h"
#include "run/remote/transfer/files/listing.h"

static bool is_shared_file(const struct record *record)
{
    return (record->agreed.version.mode && !S_ISDIR(record->agreed.version.mode)) ||
           (record->is_offered && !S_ISDIR(record->seen.mode));
}

static void mark_dirs_with_files(struct records *records)
{
    VEC_EACH (struct record *, record, &records->all)
        record->is_marked = false;
    for (size_t i = records->all.count; i-- > 1;) {
        struct record *record = records->all.items[i];
        record->parent->is_marked |= record->is_marked || is_shared_file(record);
    }
}

static bool is_set_aside(struct transfer *transfer, const char *path)
{
    struct stat_data seen;

    return patterns_match_exact(&transfer->large, path, true) == PATTERN_MATCHED ||
           work_trees_ignore(&transfer->view_trees, path, true) ||
           view_stat(transfer, path, &seen) == -EXDEV;
}

/* Leaves the folders that stay marked. */
static int mark_staying(struct transfer *transfer)
{
    AUTO_OWNED struct question_vec questions = {0};

    mark_dirs_with_files(&transfer->records);
    VEC_EACH (struct record *, record, &transfer->records.all) {
        const struct record *parent = record->parent;
        bool has_files = record->is_marked;
        record->is_marked = parent && parent->is_marked;
        if (!parent || has_files || record->is_marked || !S_ISDIR(record->listed.mode) ||
            work_trees_track(&transfer->view_trees, record->path))
            continue;
        record->is_marked = is_set_aside(transfer, record->path);
        if (!record->is_marked)
            vec_push(&questions, NEW(struct question, record->path, .is_dir = true));
    }
    int r = ask_project(transfer, &questions);
    VEC_EACH (const struct question *, question, &questions)
        records_find(&transfer->records, question->path)->is_marked =
            question->facts & PROJECT_IGNORES;
    return r;
}

int folders_update(struct transfer *transfer)
{
    bool is_saved_as_listed = !transfer->remote.has_new_folders;
    bool has_fewer = false;

    work_trees_refresh(&transfer->view_trees);
    int r = mark_staying(transfer);
    if (r < 0)
        return r;
    VEC_EACH (struct record *, record, &transfer->records.all) {
        bool stays = record->is_marked && S_ISDIR(record->listed.mode);
        has_fewer |= record->stays_remote && !stays;
        transfer->remote.has_new_folders |= record->stays_remote != stays;
        record->stays_remote = stays;
    }
    listing_settle(transfer);
    if (has_fewer)
        transfer->remote.is_listed = false;
    /* The saved listing may have entries of such a folder that the records have dropped. */
    if (has_fewer && !is_saved_as_listed)
        *transfer->remote.checksum = '\0';
    return has_fewer;
}

void folders_tell(struct transfer *transfer)
{
    AUTO_OWNED struct strvec names = {0};

    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (!record->stays_remote || record->is_announced || record->agreed.version.mode)
            continue;
        record->is_announced = true;
        vec_push(&names, xasprintf("%s/", record->path));
    }
    if (names.count == 0)
        return;
    AUTO_FREE char *shown = quote_names(&names);
    log_error(
        "%s stay%s in the remote sandbox, as dependency and build folders do: commands see "
        "what is there, but file tools and the review do not. If that is source code, `git add` it",
        shown, names.count == 1 ? "s" : "");
}
