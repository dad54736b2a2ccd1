#include "run/remote/transfer/git/send_objects.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/str.h"
#include "lib/units.h"
#include "run/remote/transfer/git/secret_blobs.h"

#include <fcntl.h>

enum {
    MIN_ANNOUNCED_SIZE = 1 << 20
};

/* A snapshot quotes its paths, so they are taken from git's own list. */
static int add_staged_blobs(const struct repo_pair *pair, const struct snapshot *target,
                            struct strvec *objects)
{
    AUTO_BUF struct buf lines = {0};
    AUTO_BUF struct buf entries = {0};
    AUTO_OWNED struct strvec ids = {0};
    size_t at = 0;

    index_add_new_lines(snapshot_get(target, "index"), snapshot_get(&pair->agreed, "index"),
                        &lines);
    index_list_blobs(lines.data ?: "", &ids);
    if (ids.count == 0)
        return 0;
    strvec_sort(&ids);
    int r = git_ask(pair->dir, ".git", WORDS("ls-files", "--stage", "-z"), NULL, &entries);
    for (char *rest; (rest = buf_next_field(&entries, &at));) {
        strsep(&rest, " ");
        const char *id = strsep(&rest, " ");
        strsep(&rest, "\t");
        if (rest && strvec_has(&ids, id))
            vec_push(objects, xasprintf("%s %.*s", id, (int)strcspn(rest, "\n"), rest));
    }
    return r;
}

static void add_commits_and_tags(const struct repo_pair *pair, const struct snapshot *target,
                                 const struct sent_history *history, struct buf *sent)
{
    VEC_EACH (const struct strmap_entry *, commit, &history->commits.entries)
        buf_add_line(sent, commit->key);
    VEC_EACH (const struct snapshot_item *, item, &target->items) {
        if (starts_with(item->key, "refs/tags/") &&
            !snapshots_agree_on(target, &pair->agreed, item->key) &&
            !sent_history_has(history, item->value.data))
            buf_add_line(sent, item->value.data);
    }
}

/* The pack has yet to be made, so this goes by the room that the objects take in the view. */
static void announce(const struct repo_pair *pair, const struct buf *sent)
{
    AUTO_OWNED struct strvec sizes = {0};
    uint64_t size = 0;

    repo_ask(pair, WORDS("cat-file", "--batch-check=%(objectsize:disk) %(rest)"), sent, &sizes);
    VEC_EACH (const char *, line, &sizes)
        size += strtoull(line, NULL, 10);
    if (size >= MIN_ANNOUNCED_SIZE)
        log_error("uploading git's history (about %s)", size_format(size).text);
}

static int stream_pack(struct repo_pair *pair, const struct buf *sent,
                       struct upload_progress *progress, struct call *call)
{
    const struct git_cmd cmd = repo_git(pair, WORDS("--no-replace-objects", "pack-objects", "-q",
                                                    "--stdout", "--delta-base-offset"));
    AUTO_CLOSE int input_fd = memory_file(sent->data, sent->length);
    char block[64 << 10];
    ssize_t length;
    int ends[2];
    int r = 0;

    if (input_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return -ENOEXEC;
    int child = git_start(&cmd, (int[]){input_fd, ends[1], -1});
    close(ends[1]);
    progress_begin(progress, "git's history", 0);
    while (r == 0 && (length = read(ends[0], block, sizeof block)) > 0) {
        r = call_write(call, block, (size_t)length);
        progress_add(progress, (uint64_t)length);
    }
    progress_end(progress);
    close(ends[0]);
    if ((child < 0 || process_wait(child) != 0) && r == 0)
        return -ENOEXEC;
    call_end_input(call);
    return call_finish(call, "upload git's history");
}

static void add_list_call(const char *const *words, const struct strvec *ids, struct buf *steps)
{
    AUTO_OWNED struct strvec argv = {0};

    argv_add(&argv, words);
    strvec_push_copies(&argv, ids);
    if (ids->count > 0)
        text_add_call(steps, WORDS_OF(&argv));
}

int send_objects(struct repo_pair *pair, const struct snapshot *target,
                 const struct sent_history *history, struct upload_progress *progress,
                 struct buf *steps)
{
    AUTO_OWNED struct strvec objects = {0};
    AUTO_OWNED struct strvec withheld = {0};
    AUTO_BUF struct buf sent = {0};
    AUTO_CALL struct call call = CALL_INIT;

    add_commits_and_tags(pair, target, history, &sent);
    if (sent_history_list(pair, history, &objects) < 0 ||
        add_staged_blobs(pair, target, &objects) < 0 ||
        secret_blobs_filter(pair, &objects, &sent, &withheld) < 0)
        return -ENOEXEC;
    add_list_call(WORDS("add_shallow"), &history->shallow, steps);
    add_list_call(WORDS("withhold", WITHHELD_TEXT), &withheld, steps);
    if (sent.length == 0)
        return 0;
    if (progress->is_shown)
        announce(pair, &sent);
    return repo_start_remotely(pair, "take_pack", true, &call)
               ?: stream_pack(pair, &sent, progress, &call);
}
