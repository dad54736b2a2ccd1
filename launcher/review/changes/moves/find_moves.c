#include "review/changes/moves/find_moves.h"

#include "git/git_cmd.h"
#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/table.h"
#include "review/changes/content.h"
#include "review/changes/moves/similar_files.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_VOTERS = 100 /* the files of one directory that git is asked about */
};

/* A removed file's number is soon used again, but by a file that is born later. */
static bool is_same_file(int project_fd, const struct stat_data *base,
                         const struct project_file *file)
{
    struct statx status;

    if (!same_type(base->mode, file->entry.mode))
        return false;
    if (base->size == file->entry.size && same_time(base->mtime, file->entry.mtime))
        return true;
    AUTO_CLOSE int fd = open_beneath(project_fd, file->path, O_PATH | O_NOFOLLOW, 0);
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) < 0 ||
        !(status.stx_mask & STATX_BTIME))
        return false;
    return !is_later((struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec},
                     base->ctime);
}

static void find_by_inode(const struct project_files *files, const struct move_vec *moves)
{
    AUTO(id_map_clear) struct table by_inode = {0};

    VEC_EACH (struct project_file *, file, &files->all) {
        if (file->is_recent || file->recent_dir > 0)
            id_map_add(&by_inode, file->entry.ino, file);
    }
    VEC_EACH (struct move *, move, moves) {
        const struct stat_data *base = move->change ? &move->change->touched->base : NULL;
        const struct project_file *file = base ? id_map_find(&by_inode, base->ino) : NULL;
        if (file && is_same_file(files->review->changeset->project_fd, base, file))
            move->to = xstrdup(file->path);
    }
}

/* Counts a file's move for `dir`, if the directories between the two have kept their names. */
static void vote(struct strmap *votes, const char *dir, const char *from, const char *to)
{
    AUTO_FREE char *old_dir = path_dirname(from);
    AUTO_FREE char *new_dir = path_dirname(to);

    if (!path_is_within(old_dir, dir))
        return;
    for (; strcmp(old_dir, dir) != 0; path_pop(old_dir), path_pop(new_dir)) {
        if (strcmp(path_basename(old_dir), path_basename(new_dir)) != 0)
            return;
    }
    strmap_get(votes, new_dir)->number++;
}

/* Returns NULL if there is no vote, or a tie. */
static char *elect(const struct strmap *votes)
{
    const char *winner = NULL;
    int most = 0;

    VEC_EACH (const struct strmap_entry *, entry, &votes->entries) {
        if (entry->number >= most) {
            winner = entry->number > most ? entry->key : NULL;
            most = entry->number;
        }
    }
    return winner ? xstrdup(winner) : NULL;
}

static void free_entries(struct gone_file_vec *tree)
{
    VEC_EACH (struct gone_file *, file, tree) {
        free(file->path);
        file_state_clear(&file->state);
    }
    vec_free_items(tree);
}

/* Lists a commit's files in the project, sorted. A record is "MODE TYPE ID SIZE\tNAME". */
static void read_tree(const struct project_files *files, const char *commit,
                      struct gone_file_vec *tree)
{
    AUTO_BUF struct buf answer = {0};
    size_t at = 0;

    git_ask(files->repository.top, ".git", WORDS("ls-tree", "-rlz", "--full-tree", commit), NULL,
            &answer);
    for (char *rest; (rest = buf_next_field(&answer, &at));) {
        mode_t mode = (mode_t)strtoul(strsep(&rest, " "), NULL, 8);
        strsep(&rest, " ");
        const char *id = strsep(&rest, " ");
        const char *size = strsep(&rest, "\t");
        const char *path = rest ? path_beneath(rest, files->repository.prefix) : NULL;
        if (path)
            vec_push(tree, NEW(struct gone_file, xstrdup(path),
                               .state = {mode, xstrdup(id), .size = strtoull(size, NULL, 10)}));
    }
    vec_sort_by(tree, path);
}

/* Where the files beneath a directory begin, if there are any. */
static size_t first_beneath(const struct gone_file_vec *tree, const char *dir)
{
    AUTO_FREE char *inside = xasprintf("%s/", dir);

    return vec_bound_by(tree, path, inside);
}

static struct gone_file *at_if_beneath(const struct gone_file_vec *tree, size_t index,
                                       const char *dir)
{
    struct gone_file *file = vec_at(tree, index);

    return file && path_is_within(file->path, dir) ? file : NULL;
}

/* Marks the files that tell where `move` leads, and returns whether the tree has any. */
static bool want_files(struct changeset *changeset, const struct gone_file_vec *tree,
                       const struct move *move)
{
    struct gone_file *file = move->change ? vec_find_by(tree, path, move->path) : NULL;
    size_t first = first_beneath(tree, move->path);
    size_t count = 0;

    if (move->change && file) {
        file->is_wanted = true;
        /* The base may have edits that the commit lacks. */
        file->state.has_bytes =
            changeset_read_base(changeset, move->change->touched, &file->state.bytes) == 0;
    }
    if (move->change)
        return file;
    for (; count < MAX_VOTERS && (file = at_if_beneath(tree, first + count, move->path)); count++)
        file->is_wanted = true;
    return count > 0;
}

/* An untracked file that was there all along is no new one. */
static bool is_new(const struct gone_file_vec *tree, const struct project_file *file)
{
    if (!S_ISREG(file->entry.mode) || file->is_in_nested_repository ||
        !(file->is_recent || file->recent_dir > 0) || vec_find_by(tree, path, file->path))
        return false;
    AUTO_FREE char *dir = xstrndup(file->path, file->recent_dir);
    return file->is_recent || !at_if_beneath(tree, first_beneath(tree, dir), dir);
}

static void pair_with_project(const struct project_files *files, const struct gone_file_vec *tree)
{
    AUTO_VEC struct gone_file_vec gone = {0};
    AUTO_VEC struct project_file_vec new = {0};

    VEC_EACH (struct gone_file *, file, tree) {
        if (S_ISREG(file->state.mode) && !vec_find_by(&files->all, path, file->path) &&
            !side_mode(files->review->changeset, SIDE_PROJECT, file->path))
            vec_push(&gone, file);
    }
    VEC_EACH (struct project_file *, file, &files->all) {
        if (is_new(tree, file))
            vec_push(&new, file);
    }
    similar_files_pair(files, &gone, &new);
}

static char *find_in_pairs(const struct gone_file_vec *tree, const struct move *move)
{
    AUTO(strmap_clear) struct strmap votes = {0};
    const struct gone_file *file = vec_find_by(tree, path, move->path);

    if (move->change)
        return file->successor ? xstrdup(file->successor->path) : NULL;
    for (size_t i = first_beneath(tree, move->path); (file = at_if_beneath(tree, i, move->path));
         i++) {
        if (file->successor)
            vote(&votes, move->path, file->path, file->successor->path);
    }
    return elect(&votes);
}

/* Looks up the moves whose path the commit has. */
static void find_since_commit(const struct project_files *files, const struct move_vec *moves,
                              const char *commit)
{
    AUTO(free_entries) struct gone_file_vec tree = {0};
    AUTO_VEC struct move_vec asked = {0};

    read_tree(files, commit, &tree);
    VEC_EACH (struct move *, move, moves) {
        if (!move->to && !move->is_looked_up && want_files(files->review->changeset, &tree, move))
            vec_push(&asked, move);
    }
    if (asked.count > 0)
        pair_with_project(files, &tree);
    VEC_EACH (struct move *, move, &asked) {
        move->to = find_in_pairs(&tree, move);
        move->is_looked_up = true;
    }
}

/* Appends the latest commits that HEAD has named during the session, and then the first one. */
static void list_commits(const struct project_files *files, struct strvec *commits)
{
    const struct session *session = files->review->session;
    AUTO_BUF struct buf log = {0};

    git_ask(files->repository.top, ".git",
            WORDS("log", "--walk-reflogs", "--max-count=20", "--no-show-signature", "--date=unix",
                  "--format=%H %gd"),
            NULL, &log);
    /* "ID HEAD@{SECONDS}", the newest first */
    for (char *rest = log.data, *line; (line = strsep(&rest, "\n"));) {
        const char *id = strsep(&line, " ");
        const char *brace = line ? strchr(line, '{') : NULL;
        if (!brace)
            break;
        bool is_first = strtoll(brace + 1, NULL, 10) < session->created.tv_sec;
        if (!is_first || !session->first_head.id)
            vec_push(commits, xstrdup(id));
        if (is_first)
            break;
    }
    if (is_object_id(session->first_head.id))
        vec_push(commits, xstrdup(session->first_head.id));
}

static bool any_is_open(const struct move_vec *moves)
{
    VEC_EACH (const struct move *, move, moves) {
        if (!move->to && !move->is_looked_up)
            return true;
    }
    return false;
}

/* For a directory that no commit has, only the files that the session has changed can tell. */
static char *find_by_changed_files(const struct move_vec *moves, const char *dir)
{
    AUTO(strmap_clear) struct strmap votes = {0};

    VEC_EACH (const struct move *, move, moves) {
        if (move->change && move->to)
            vote(&votes, dir, move->path, move->to);
    }
    return elect(&votes);
}

void moves_find(struct project_files *files, const struct move_vec *moves)
{
    AUTO_OWNED struct strvec commits = {0};

    project_files_list(files);
    find_by_inode(files, moves);
    if (files->repository.top && any_is_open(moves))
        list_commits(files, &commits);
    for (size_t i = commits.count; i-- > 0 && any_is_open(moves);)
        find_since_commit(files, moves, commits.items[i]);
    VEC_EACH (struct move *, move, moves) {
        if (!move->change && !move->is_looked_up)
            move->to = find_by_changed_files(moves, move->path);
    }
}
