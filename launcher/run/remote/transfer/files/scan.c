#include "run/remote/transfer/files/scan.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "overlay/temp_name.h"
#include "run/remote/transfer/ask_project.h"
#include "run/remote/transfer/files/digest.h"
#include "run/remote/transfer/notices.h"

#include <fcntl.h>
#include <limits.h>

enum {
    /* The remote utilities take whole paths, with the staging folder's before them. */
    MAX_UPLOADED_PATH = PATH_MAX - 64
};

/* The real project is asked once for each depth, about the entries that are new or changed. */
struct scan_level {
    struct record_vec dirs; /* to walk next */
    struct question_vec questions;
    struct question_vec ignored; /* these only decide about a notice */
};

static void offer(struct scan_level *level, struct record *record)
{
    record->is_offered = true;
    if (S_ISDIR(record->seen.mode))
        vec_push(&level->dirs, record);
}

/* Reads a file whose stat data has changed. One that cannot be read counts as changed. */
static bool is_as_agreed(struct transfer *transfer, struct record *record)
{
    struct agreed agreed = record->agreed;
    struct path_version version;

    if (transferred_mode(record->seen.mode) != agreed.version.mode)
        return false;
    if (S_ISDIR(record->seen.mode) || same_stat_data(&record->seen, &agreed.view))
        return true;
    if (S_ISREG(record->seen.mode) && (!same_time(record->seen.mtime, agreed.view.mtime) ||
                                       record->seen.size != agreed.view.size))
        return false;
    agreed.view = view_trusted_stat(record->seen);
    int r = view_read_version(transfer, record->path, &record->seen, &version);
    if (r == -EACCES && !(record->seen.mode & S_IRUSR))
        return true;
    if (r < 0 || !same_content(&version, &agreed.version))
        return false;
    records_agree(&transfer->records, record, &agreed);
    return true;
}

/* Whoever has just written it with a file tool expects the next command to see it. */
static void leave_ignored(struct transfer *transfer, struct record *record, bool is_users)
{
    if (record->agreed.version.mode ? !record->agreed.copy : !is_users)
        notice_not_sent(transfer, record, "git ignores it, so commands do not see this change");
}

/* Whether it was written since the last upload, and no message has named it. */
static bool is_fresh(const struct transfer *transfer, const struct record *record)
{
    return !record->is_told && !record->listed.mode && transfer->remote.last_scan.tv_sec &&
           record->seen.mtime.tv_sec >= transfer->remote.last_scan.tv_sec - 1;
}

static void ask_about(struct question_vec *questions, const struct record *record)
{
    vec_push(questions, NEW(struct question, record->path, S_ISDIR(record->seen.mode),
                            .stamp = project_stamp(record->seen.size, record->seen.mtime)));
}

static bool is_untracked_dependency(struct transfer *transfer, const struct record *record)
{
    return S_ISDIR(record->seen.mode) && is_dependency_dir(path_basename(record->path)) &&
           patterns_match_exact(&transfer->large, record->path, true) == PATTERN_MATCHED &&
           !work_trees_track(&transfer->view_trees, record->path);
}

static void consider(struct transfer *transfer, struct scan_level *level, struct record *record)
{
    bool is_dir = S_ISDIR(record->seen.mode);

    if (is_as_agreed(transfer, record)) {
        offer(level, record);
    } else if (is_dir && S_ISDIR(record->agreed.version.mode)) {
        record->is_marked = true;
        offer(level, record);
    } else if (work_trees_ignore(&transfer->view_trees, record->path, is_dir) &&
               !work_trees_track(&transfer->view_trees, record->path)) {
        if (is_fresh(transfer, record))
            ask_about(&level->ignored, record);
        else
            leave_ignored(transfer, record, true);
    } else if (is_untracked_dependency(transfer, record)) {
        notice_not_sent(transfer, record, "it is a dependency folder with no tracked file");
    } else if (strlen(record->path) > MAX_UPLOADED_PATH) {
        notice_not_sent(transfer, record, "its path is too long");
    } else {
        ask_about(&level->questions, record);
    }
}

static void take_answer(struct transfer *transfer, struct scan_level *level,
                        const struct question *question)
{
    struct record *record = records_find(&transfer->records, question->path);

    /* The view's index can let an ignored file through only if the user has none of that name. */
    if (question->facts & PROJECT_IGNORES &&
        ((question->facts & PROJECT_HAS && !question->is_dir) ||
         !work_trees_track(&transfer->view_trees, record->path))) {
        leave_ignored(transfer, record, true);
        return;
    }
    record->is_users = question->facts & PROJECT_HAS_SAME;
    record->is_marked = true;
    offer(level, record);
}

static int ask_and_take_answers(struct transfer *transfer, struct scan_level *level)
{
    int r = ask_project(transfer, &level->questions) ?: ask_project(transfer, &level->ignored);

    if (r < 0)
        return r;
    VEC_EACH (const struct question *, question, &level->questions)
        take_answer(transfer, level, question);
    VEC_EACH (const struct question *, question, &level->ignored)
        leave_ignored(transfer, records_find(&transfer->records, question->path),
                      question->facts &
                          (question->is_dir ? PROJECT_HAS | PROJECT_HAS_SAME : PROJECT_HAS_SAME));
    return 0;
}

static int walk_dir(struct transfer *transfer, struct scan_level *level, struct record *dir)
{
    AUTO_CLOSE int fd = open_beneath(transfer->project_fd, dir->path, O_RDONLY | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec names = {0};
    int r = fd < 0 ? fd : list_dir(fd, "", &names);

    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir->path, name);
        struct stat st;
        r = checked(fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW));
        if (r < 0 && r != -ENOENT)
            return r;
        if (r < 0 || !transferred_mode(st.st_mode) || strcmp(path, STAGING_NAME) == 0)
            continue;
        if (starts_with(name, FETCHED_PREFIX)) { /* a killed fetch has left it */
            unlinkat(fd, name, 0);
            continue;
        }
        struct record *record = records_get(&transfer->records, path);
        record->seen = stat_data_of(&st);
        if (st.st_dev == transfer->device && strcmp(name, ".git") != 0)
            consider(transfer, level, record);
    }
    dir->is_walked = true;
    return 0;
}

static int walk(struct transfer *transfer)
{
    AUTO_VEC struct record_vec dirs = {0};
    int r = 0;

    vec_push(&dirs, records_find(&transfer->records, ""));
    while (r == 0 && dirs.count > 0) {
        struct scan_level level = {0};
        VEC_EACH (struct record *, dir, &dirs) {
            int error = walk_dir(transfer, &level, dir);
            if (error < 0 && !dir->parent)
                r = fail(-EIO, "cannot read the project: %s", strerror(-error));
            else if (error < 0 && error != -ENOENT)
                notice_not_sent(transfer, dir, strerror(-error));
        }
        r = r ?: ask_and_take_answers(transfer, &level);
        vec_free_items(&level.questions);
        vec_free_items(&level.ignored);
        vec_clear(&dirs);
        dirs = level.dirs;
    }
    return r;
}

/* What lies in a directory that could not be read is not gone. */
static bool is_gone(const struct record *record)
{
    if (record->seen.mode)
        return !record->is_offered &&
               S_ISDIR(record->seen.mode) != S_ISDIR(record->agreed.version.mode);
    const struct record *above = record->parent;
    while (above->parent && !above->seen.mode)
        above = above->parent;
    return above->is_walked || !S_ISDIR(above->seen.mode);
}

/* A folder that a command has removed does not come again until something in it has to go up. */
static void hold_back_left_folders(struct records *records)
{
    for (size_t i = records->all.count; i-- > 1;) {
        struct record *record = records->all.items[i];
        record->is_left_behind &= S_ISDIR(record->seen.mode);
        if (record->is_marked && !record->is_left_behind && !is_ignore_file(record))
            record->parent->is_left_behind = false;
    }
    VEC_EACH (struct record *, record, &records->all) {
        if (record->is_marked && (record->is_left_behind || record->parent->is_left_behind))
            record->is_marked = false;
    }
}

int scan_view(struct transfer *transfer, struct record_vec *changes)
{
    VEC_EACH (struct record *, record, &transfer->records.all) {
        record->seen = (struct stat_data){0};
        record->is_walked = record->is_offered = record->is_marked = false;
    }
    work_trees_refresh(&transfer->view_trees);
    int r = walk(transfer);
    if (r < 0)
        return r;
    hold_back_left_folders(&transfer->records);
    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (record->is_marked || (record->agreed.version.mode && is_gone(record)))
            vec_push(changes, record);
    }
    return 0;
}
