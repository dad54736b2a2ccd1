#include "review/changes/users_work/git_versions.h"

#include "git/git_cmd.h"
#include "git/index.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/process.h"
#include "overlay/pin/pin.h"
#include "overlay/read_log.h"
#include "review/changes/content.h"
#include "review/changes/vcs/unsaved_work.h"

#include <string.h>

/* git tries each name on each entry, so beyond these limits it is quicker to list all entries. */
enum {
    MAX_NAMES = 500,
    MAX_NAME_BYTES = 100 << 10,
};

static int ask_git(const void *top, const char *const *args, const struct buf *input,
                   struct buf *answer)
{
    return git_ask(top, ".git", args, input, answer);
}

static void note_index_entry(const struct index_entry *entry, void *context)
{
    const struct git_file_vec *files = context;
    struct git_file *found = vec_find_by(files, name, entry->path);

    if (!found || entry->mode == MODE_SUBMODULE)
        return;
    found->in[IN_INDEX] = (struct git_version){entry->mode, index_entry_id(entry)};
    found->is_sparse = entry->is_sparse;
    found->is_staged = found->file.mode && index_entry_is_of(entry, found->file.size,
                                                             found->file.mtime, found->file.ctime);
}

static void copy_place(const struct git_file_vec *files, enum git_place from, enum git_place to)
{
    VEC_EACH (struct git_file *, file, files)
        file->in[to] = file->in[from];
}

/* A record of `git ls-tree` is "MODE TYPE ID\tNAME". */
static void note_tree_entry(const char *record, const struct git_file_vec *files,
                            enum git_place place)
{
    const char *tab = strchr(record, '\t');
    const char *id = tab ? memrchr(record, ' ', (size_t)(tab - record)) : NULL;
    struct git_file *file = id ? vec_find_by(files, name, tab + 1) : NULL;
    mode_t mode = git_mode((mode_t)strtoul(record, NULL, 8));

    if (file && mode)
        file->in[place] = (struct git_version){mode, object_id_parse(id + 1)};
}

static int find_in_commit(const char *top, const char *commit, const struct git_file_vec *files,
                          enum git_place place)
{
    AUTO_OWNED struct strvec args = {0};
    AUTO_BUF struct buf answer = {0};
    size_t bytes = 0;

    argv_add(&args, WORDS("--literal-pathspecs", "ls-tree", "-rz", "--full-tree", commit, "--"));
    VEC_EACH (const struct git_file *, file, files)
        bytes += strlen(file->name);
    if (files->count <= MAX_NAMES && bytes <= MAX_NAME_BYTES) {
        VEC_EACH (const struct git_file *, file, files)
            vec_push(&args, xstrdup(file->name));
    }
    int r = ask_git(top, WORDS_OF(&args), NULL, &answer);
    if (r < 0)
        return r;
    for (size_t at = 0; at < answer.length; at += strlen(answer.data + at) + 1)
        note_tree_entry(answer.data + at, files, place);
    return 0;
}

/* NULL if there is none. */
static char *find_git_dir(const char *top)
{
    AUTO_FREE char *pointer = gitfile_read(top, ".git", GITDIR_PREFIX);
    AUTO_FREE char *named = path_from(top, pointer ?: ".git");
    char *git_dir = NULL;

    return path_resolve(named, &git_dir) < 0 ? NULL : git_dir;
}

/* The git directory of a linked work tree lies outside the project, under a session of its own. */
static struct object_id find_pinned_head(const struct review *review, const char *git_dir)
{
    AUTO_SESSION struct session *external = NULL;
    AUTO_OVERLAY struct overlay *overlay = NULL;

    if (!git_dir)
        return (struct object_id){0};
    if (path_is_within(git_dir, review->session->project))
        return read_log_find_head(review->changeset->overlay, git_dir);
    if (gitdir_session_open(review->session, &external) < 0 || !external ||
        overlay_open(external, OVERLAY_READ, &overlay) < 0)
        return (struct object_id){0};
    return read_log_find_head(overlay, git_dir);
}

/*
 * The reflog knows whole seconds only, but a new commit's file knows better. A switch to an older
 * commit within the session's first second counts as before it, which risks only committed work.
 */
static bool was_made_during(const struct session *session, const char *objects, const char *id)
{
    AUTO_FREE char *path = xasprintf("%s/%.2s/%s", objects, id, id + 2);
    struct stat st;

    return checked(stat(path, &st)) == 0 && is_later(st.st_mtim, session->created);
}

/* Leaves `head` alone if the reflog does not reach back that far. */
static int find_first_head(const struct session *session, const char *top, struct object_id *head)
{
    const char *args[] = {"log",         "--walk-reflogs",  "--no-show-signature",
                          "--date=unix", "--format=%H %gd", NULL};
    AUTO_FREE char *objects =
        repository_ask_path(top, WORDS("--git-dir", ".git", "rev-parse", "--git-path", "objects"));
    AUTO_BUF struct buf log = {0};
    int r = objects ? ask_git(top, args, NULL, &log) : -EIO;

    if (r < 0)
        return r;
    /* "ID HEAD@{SECONDS}", the newest first */
    for (char *rest = log.data, *line; !head->size && (line = strsep(&rest, "\n"));) {
        const char *id = strsep(&line, " ");
        const char *brace = line ? strchr(line, '{') : NULL;
        if (brace && strtoll(brace + 1, NULL, 10) <= session->created.tv_sec &&
            !was_made_during(session, objects, id))
            *head = object_id_parse(id);
    }
    return 0;
}

enum git_lookup git_versions_find(const struct review *review, const char *top,
                                  struct git_file_vec *files, bool wants_first_head)
{
    AUTO_FREE char *git_dir = find_git_dir(top);
    struct object_id first = pin_find_head(review->changeset->overlay, git_dir ?: "");

    if (index_each_tracked(top, note_index_entry, files) < 0)
        return GIT_LOOKUP_FAILED;
    if (find_in_commit(top, "HEAD", files, IN_HEAD) < 0) {
        const struct git_cmd verify = {top, ".git",
                                       .args = WORDS("rev-parse", "--quiet", "--verify", "HEAD")};
        AUTO_BUF struct buf id = {0};
        return git_capture(&verify, &id) == 1 ? GIT_LOOKUP_NO_COMMIT : GIT_LOOKUP_FAILED;
    }

    struct object_id pinned = find_pinned_head(review, git_dir);
    if (!pinned.size)
        pinned = first;
    if (!pinned.size)
        copy_place(files, IN_HEAD, IN_PINNED_HEAD);
    else if (find_in_commit(top, object_id_name(&pinned).text, files, IN_PINNED_HEAD) < 0)
        return GIT_LOOKUP_FAILED;

    if (!first.size && !wants_first_head)
        copy_place(files, IN_HEAD, IN_FIRST_HEAD);
    else if (!first.size && find_first_head(review->session, top, &first) < 0)
        return GIT_LOOKUP_FAILED;
    if (first.size && find_in_commit(top, object_id_name(&first).text, files, IN_FIRST_HEAD) < 0)
        return GIT_LOOKUP_FAILED;
    return GIT_LOOKUP_DONE;
}

int git_versions_read(const char *top, const struct file_state_vec *states)
{
    return file_states_load(ask_git, top, states, MAX_TEXT_SIZE);
}

int git_versions_find_filtered(const char *top, const struct git_file_vec *files)
{
    const char *const *args =
        WORDS("check-attr", "--stdin", "-z", "filter", "ident", "working-tree-encoding");
    AUTO_BUF struct buf names = {0};
    AUTO_BUF struct buf answer = {0};
    size_t at = 0;

    VEC_EACH (const struct git_file *, file, files)
        buf_add_field(&names, file->name);
    if (git_capture(&(struct git_cmd){top, ".git", args, &names, .without_index = true}, &answer) !=
        0)
        return -EIO;
    VEC_EACH (struct git_file *, file, files) {
        for (int attribute = 0; attribute < 3; attribute++)
            file->is_filtered |= git_attribute_has_value(git_next_attribute(&answer, &at));
    }
    return 0;
}
