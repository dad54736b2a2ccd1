#include "overlay/secrets/secrets.h"

#include "git/redact.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/str.h"
#include "lib/table.h"
#include "overlay/pin/pin.h"
#include "overlay/secrets/secrets_internal.h"
#include "overlay/temp_name.h"
#include "session/event_log.h"

#include <string.h>

enum {
    MAX_READ = 4 << 20,
    MAX_REDACTED = 256 << 20,
    /* Reading this many files costs less than having git list what it tracks. */
    READS_BEFORE_INDEX = 256,
};

enum secrecy {
    SECRECY_NONE,
    SECRECY_REDACTED, /* shown without its credentials */
    SECRECY_SECRET,
    SECRECY_IGNORED,
    SECRECY_BLOB, /* a secret as git stores it, or what leads to that */
    SECRECY_LOCK, /* of a git on the host, which must not block a git in the view */
};

struct secrets *secrets_new(const struct session *session)
{
    struct secrets *secrets = xzalloc(sizeof *secrets);

    patterns_add_all(&secrets->rules.hide, &session->patterns[PATTERNS_HIDE]);
    patterns_add_all(&secrets->rules.hide_key, &session->patterns[PATTERNS_HIDE_KEY]);
    patterns_add_all(&secrets->rules.show, &session->patterns[PATTERNS_SHOW]);
    secrets->rules.credentials.lines = &session->patterns[PATTERNS_HIDE_CONTENT];
    if (session->hide_ignored)
        repository_discover(session->project, &secrets->repository);
    return secrets;
}

void secrets_free(struct secrets *secrets)
{
    AUTO_OWNED struct strvec withheld = {0};

    git_secrets_clear(secrets);
    secret_rules_clear(&secrets->rules);
    ignore_clear(&secrets->ignore);
    repository_clear(&secrets->repository);
    VEC_EACH (struct tracked_files *, index, &secrets->indexes)
        tracked_free(index);
    vec_clear(&secrets->indexes);
    free(secrets->last_dir);
    id_map_clear(&secrets->logged);
    id_map_clear(&secrets->redacted);
    id_map_list(&secrets->withheld, &withheld.raw);
    id_map_clear(&secrets->withheld);
    free(secrets);
}

static int read_ignore_file(void *overlay, const char *path, struct buf *out)
{
    return read_file(((struct overlay *)overlay)->project_fd, path, MAX_READ, out);
}

bool secrets_hides_as_ignored(struct overlay *overlay, const char *path, bool is_dir)
{
    struct secrets *secrets = overlay->secrets;

    if (!overlay->session->hide_ignored || strcmp(path_basename(path), ".git") == 0)
        return false;
    if (overlay->pin)
        return pin_ignores(overlay, path, is_dir);
    if (secrets->ignore.levels.count == 0)
        ignore_start(&secrets->ignore, read_ignore_file, overlay, &secrets->repository);
    return ignore_match(&secrets->ignore, path, is_dir) > 0;
}

/* Leaves the file's access time alone, as nobody has asked to read it. */
static int read_lower(struct overlay *overlay, struct lower *lower, size_t limit, struct buf *text)
{
    AUTO_CLOSE int fd = lower_open_unfiltered(overlay, lower);

    return fd < 0 ? fd : read_all(fd, limit, text);
}

/* The index of the nearest repository above `lower`, which may be a submodule or a nested one. */
static struct tracked_files *index_around(struct overlay *overlay, const struct lower *lower)
{
    struct lower *top = lower->parent;
    struct lower_status status;

    while (top->parent && lower_stat_unfiltered(overlay, top, ".git", &status) < 0)
        top = top->parent;
    AUTO_FREE char *prefix = lower_path(top);
    const char *project = overlay->session->project;
    AUTO_FREE char *dir = *prefix ? path_join(project, prefix) : xstrdup(project);
    struct tracked_files *index = vec_scan_by(&overlay->secrets->indexes, dir, dir);
    if (!index) {
        index = tracked_new(dir);
        vec_push(&overlay->secrets->indexes, index);
    }
    return index;
}

static const char *path_in(const struct overlay *overlay, const struct tracked_files *index,
                           const char *path)
{
    return path_relative(path, path_relative(index->dir, overlay->session->project));
}

/* For an ignored path. A pin holds only those of them that were tracked. */
static bool is_tracked(struct overlay *overlay, struct lower *lower, const char *path)
{
    if (overlay->pin)
        return pin_holds(overlay, lower);
    struct tracked_files *index = index_around(overlay, lower);
    return tracked_has(index, path_in(overlay, index, path));
}

/* False for a file that is only staged, which is a mistake that can still be undone. */
static bool is_committed(struct overlay *overlay, const struct lower *lower, const char *path)
{
    struct tracked_files *index = index_around(overlay, lower);
    const char *inside = path_in(overlay, index, path);

    return tracked_has(index, inside) && !tracked_is_new(index, inside);
}

/* A quicker is_committed(), which may miss some files. */
static bool can_skip_search(struct overlay *overlay, const struct lower *lower, const char *path)
{
    struct secrets *secrets = overlay->secrets;

    if (secrets->reads < READS_BEFORE_INDEX)
        return false;
    AUTO_FREE char *dir = path_dirname(path);
    if (!secrets->last_dir || strcmp(secrets->last_dir, dir) != 0) {
        secrets->last_index = index_around(overlay, lower);
        free(secrets->last_dir);
        secrets->last_dir = TAKE_PTR(dir);
    }
    return tracked_in_head(secrets->last_index, path_in(overlay, secrets->last_index, path));
}

static bool is_key_file(struct overlay *overlay, struct lower *lower)
{
    AUTO_BUF struct buf text = {0};

    return read_lower(overlay, lower, MAX_READ, &text) < 0 || may_hold_key(&text);
}

static bool is_in_dependencies(const struct lower *lower)
{
    while ((lower = lower->parent)) {
        if (is_dependency_dir(lower->name))
            return true;
    }
    return false;
}

static bool is_included_config(struct overlay *overlay, const struct lower *lower,
                               const struct stat *st)
{
    AUTO_OWNED struct strvec paths = {0};
    struct stat included;

    repository_list_config(index_around(overlay, lower)->dir, &paths);
    VEC_EACH (const char *, path, &paths) {
        if (stat(path, &included) == 0 && is_same_inode(&included, st))
            return true;
    }
    return false;
}

static enum secrecy classify_contents(struct overlay *overlay, struct lower *lower,
                                      const char *path, const struct stat *st)
{
    AUTO_BUF struct buf text = {0};

    if (!S_ISREG(st->st_mode) || st->st_size == 0 || st->st_size > MAX_SEARCHED_SIZE ||
        is_in_dependencies(lower) || can_skip_search(overlay, lower, path))
        return SECRECY_NONE;
    overlay->secrets->reads++;
    if (read_lower(overlay, lower, MAX_SEARCHED_SIZE, &text) < 0)
        return SECRECY_NONE;
    if (holds_credential(&overlay->secrets->rules, &text))
        return SECRECY_SECRET;
    return looks_like_git_config(&text) && redact_git_file(&text) &&
                   is_included_config(overlay, lower, st)
               ? SECRECY_REDACTED
               : SECRECY_NONE;
}

/* The patterns do not apply in a git directory, where a branch may be called prod.env. */
static enum secrecy classify_in_git(struct overlay *overlay, struct lower *lower, mode_t mode)
{
    if (!S_ISREG(mode))
        return SECRECY_NONE;
    if (ends_with(lower->name, ".lock"))
        return SECRECY_LOCK;
    if (git_secrets_hide(overlay, lower))
        return SECRECY_BLOB;
    bool is_store = strstr(lower->name, "credentials") && lower_is_git_dir(overlay, lower->parent);
    return is_store ? SECRECY_SECRET : SECRECY_NONE;
}

/* Skips the directories above the name if they are known not to match. */
static bool matches(const struct patterns *patterns, const struct lower *lower, const char *path,
                    bool is_dir)
{
    if (lower->parent->is_unmatched)
        return patterns_match_exact(patterns, path, is_dir) == PATTERN_MATCHED;
    return patterns_match(patterns, path, is_dir);
}

static enum secrecy classify_in_tree(struct overlay *overlay, struct lower *lower, const char *path,
                                     const struct stat *st)
{
    const struct secret_rules *rules = &overlay->secrets->rules;
    bool is_dir = S_ISDIR(st->st_mode);
    bool is_named = matches(&rules->hide, lower, path, is_dir);
    bool is_named_as_key = matches(&rules->hide_key, lower, path, is_dir);

    lower->is_unmatched = is_dir && !is_named && !is_named_as_key;
    if (is_named || (S_ISREG(st->st_mode) && is_named_as_key && is_key_file(overlay, lower)))
        return is_committed(overlay, lower, path) ? SECRECY_NONE : SECRECY_SECRET;
    if (secrets_hides_as_ignored(overlay, path, is_dir) && !is_tracked(overlay, lower, path))
        return SECRECY_IGNORED;
    enum secrecy secrecy = classify_contents(overlay, lower, path, st);
    return secrecy != SECRECY_NONE && is_committed(overlay, lower, path) ? SECRECY_NONE : secrecy;
}

/* A package manager's clone notes the URL that it came from, login and all. */
static enum secrecy classify_clone_file(struct overlay *overlay, struct lower *lower)
{
    bool is_config = strcmp(lower->name, "config") == 0;
    AUTO_BUF struct buf text = {0};

    if ((!is_config && strcmp(lower->name, "FETCH_HEAD") != 0) ||
        read_lower(overlay, lower, MAX_SEARCHED_SIZE, &text) < 0 ||
        (is_config && !looks_like_git_config(&text)) || !redact_git_file(&text))
        return SECRECY_NONE;
    return is_config ? SECRECY_REDACTED : SECRECY_SECRET;
}

static enum secrecy classify_in_graft(struct overlay *overlay, struct lower *lower,
                                      const char *path, mode_t mode)
{
    static const char *const users_dirs[] = {"bin", "sbin", "etc", "conf", "config"};
    struct lower *dir = lower->parent;

    if (dir->graft.kind == GRAFT_WHOLE || !graft_is_from_host(overlay, lower))
        return SECRECY_NONE;
    /* People add their variables to the scripts that activate a virtual environment. */
    if (dir->graft.kind == GRAFT_CACHE && !dir->graft.is_top &&
        !(strcmp(dir->name, "bin") == 0 && strstr(lower->name, "activate")))
        return S_ISREG(mode) ? classify_clone_file(overlay, lower) : SECRECY_NONE;
    if (!S_ISREG(mode))
        return is_login_dir(lower->name) ? SECRECY_SECRET : SECRECY_NONE;
    bool is_users_own = dir->graft.is_top || IS_ONE_OF(dir->name, users_dirs);
    return is_secret_tool_file(&overlay->secrets->rules, path, lower_dir_fd(overlay, dir),
                               lower->name, is_users_own)
               ? SECRECY_SECRET
               : SECRECY_NONE;
}

static void log_once(struct overlay *overlay, const char *path, const char *reason)
{
    struct secrets *secrets = overlay->secrets;

    if (!overlay->observer || id_map_find(&secrets->logged, hash_string(path)))
        return;
    id_map_add(&secrets->logged, hash_string(path), secrets);
    event_log_note(overlay->session, "hidden", WORDS("path", path, "reason", reason));
}

/* A hash of all that the decision to show a file rests on, apart from the index. */
static uint64_t visible_key_of(const struct secrets *secrets, const struct lower_status *status)
{
    uint64_t key = hash_number(status->inode_key ^ secrets->ignore_edits);
    struct timespec changed = status->st.st_ctim;

    if (S_ISDIR(status->st.st_mode))
        return key;
    key = hash_number(key ^ (uint64_t)status->st.st_size);
    return hash_number(key ^ ((uint64_t)changed.tv_sec << 30 | (uint64_t)changed.tv_nsec));
}

static enum secrecy classify(struct overlay *overlay, struct lower *lower, const char *path,
                             const struct stat *st)
{
    if (overlay->is_kept)
        return classify_in_graft(overlay, lower, path, st->st_mode);
    enum secrecy secrecy = git_secrets_applies(overlay, lower)
                               ? classify_in_git(overlay, lower, st->st_mode)
                               : classify_in_tree(overlay, lower, path, st);

    if (secrecy == SECRECY_NONE || secrecy == SECRECY_LOCK)
        return secrecy;
    return patterns_match(&overlay->secrets->rules.show, path, S_ISDIR(st->st_mode)) ? SECRECY_NONE
                                                                                     : secrecy;
}

/*
 * Remembers a path that a served view has hidden or altered, and that the user's next edit or
 * commit may bring back. The kernel caches an absence, so it will have to be told.
 */
static void note_withheld(struct overlay *overlay, const char *path)
{
    struct table *withheld = &overlay->secrets->withheld;

    if (overlay->observer && !id_map_find(withheld, hash_string(path)))
        id_map_add(withheld, hash_string(path), xstrdup(path));
}

static bool is_hidden(struct overlay *overlay, struct lower *lower,
                      const struct lower_status *status)
{
    uint64_t key = visible_key_of(overlay->secrets, status);
    unsigned mark = io_error_seq();

    if (!lower->parent || lower->visible_key == key)
        return false;
    if (is_temp_name(lower->name))
        return true;
    AUTO_FREE char *path = lower_path(lower);
    enum secrecy secrecy = classify(overlay, lower, path, &status->st);
    bool is_shown = secrecy == SECRECY_NONE || secrecy == SECRECY_REDACTED;

    lower->visible_key = is_shown && !io_error_since(mark) ? key : 0;
    if (secrecy == SECRECY_REDACTED && !id_map_find(&overlay->secrets->redacted, key))
        id_map_add(&overlay->secrets->redacted, key, overlay->secrets);
    /* Whoever has it open must not read on into a credential that the user has just added. */
    if ((secrecy == SECRECY_SECRET || secrecy == SECRECY_REDACTED) && lower->node &&
        !lower->node->in_upper)
        fd_cache_drop(&overlay->node_fds, &lower->node->fd);
    if (secrecy == SECRECY_SECRET || secrecy == SECRECY_BLOB)
        note_withheld(overlay, path);
    if (secrecy == SECRECY_SECRET || secrecy == SECRECY_IGNORED)
        log_once(overlay, path, secrecy == SECRECY_SECRET ? "secret" : "ignored");
    return !is_shown;
}

static int open_substitute(struct overlay *overlay, const struct lower *lower)
{
    int fd = git_secrets_substitute(overlay, lower);

    if (fd != -ENOENT) {
        AUTO_FREE char *path = lower_path(lower);
        note_withheld(overlay, path);
    }
    return fd;
}

bool secrets_hide(struct overlay *overlay, struct lower *lower, struct lower_status *status)
{
    if (pin_vouches_for(overlay, lower))
        return false;
    bool hides = is_hidden(overlay, lower, status);
    AUTO_CLOSE int substitute = S_ISREG(status->st.st_mode) ? open_substitute(overlay, lower) : -1;
    struct stat st;

    if (substitute >= 0 && fstat(substitute, &st) == 0)
        status->st.st_size = st.st_size;
    return hides;
}

bool secrets_is_redacted(const struct overlay *overlay, const struct lower *lower)
{
    return id_map_find(&overlay->secrets->redacted, lower->visible_key) != NULL;
}

bool secrets_unlist(struct overlay *overlay, struct lower *dir, const char *name)
{
    if (git_secrets_object(overlay, dir, name) != BLOB_UNREFERENCED)
        return false;
    AUTO_FREE char *dir_path = lower_path(dir);
    AUTO_FREE char *path = path_join(dir_path, name);
    note_withheld(overlay, path);
    return true;
}

static bool redact_text(struct secrets *secrets, bool quotes_urls, struct buf *text)
{
    bool had_any = (quotes_urls || looks_like_git_config(text)) && redact_git_file(text);

    return regexes_blank(&secrets->rules.credentials, text) || had_any;
}

int secrets_redact(struct overlay *overlay, struct lower *lower, const struct stat *st, int fd)
{
    if (pin_vouches_for(overlay, lower))
        return fd;
    AUTO_CLOSE int original = fd;
    AUTO_CLOSE int substitute = open_substitute(overlay, lower);
    bool in_git = git_secrets_applies(overlay, lower);
    bool quotes_urls = in_git && git_secrets_quotes_urls(overlay, lower);

    if (!lower->visible_key) /* an I/O error has left the file unclassified */
        return -EIO;
    if (substitute != -ENOENT)
        return take_fd(&substitute);
    if (!secrets_is_redacted(overlay, lower) && !quotes_urls &&
        !(in_git && st->st_size <= MAX_SEARCHED_SIZE && !git_secrets_is_data(lower)))
        return take_fd(&original);
    AUTO_FREE char *path = lower_path(lower);
    if (patterns_match(&overlay->secrets->rules.show, path, false))
        return take_fd(&original);
    /* Even a file without credentials is copied, or those that the user adds could be read. */
    AUTO_BUF struct buf text = {0};
    int r = read_all(original, MAX_REDACTED, &text);
    if (r < 0)
        return r;
    bool had_any = in_git && git_secrets_is_reftable(lower)
                       ? redact_reftable(&text)
                       : redact_text(overlay->secrets, quotes_urls, &text);
    if (had_any)
        log_once(overlay, path, "credentials");
    return memory_file(text.data, text.length);
}

/* Makes the kernel ask for the path again. */
static void invalidate_path(struct overlay *overlay, const char *path)
{
    AUTO_FREE char *dir_path = path_dirname(path);
    const struct lower *dir = lower_find_path(overlay, dir_path);
    const struct lower *lower = lower_find(dir, path_basename(path));

    if (lower && lower->node && !lower->node->in_upper) {
        fd_cache_drop(&overlay->node_fds, &lower->node->fd);
        observe_node_change(overlay, lower->node);
        observe_node_change(overlay, dir->node);
    } else if (dir && dir->node && !dentry_find(dir->node, path_basename(path))) {
        observe_name_change(overlay, dir->node, path_basename(path));
    }
}

/*
 * Whether a change of `name` may end a commit, a staging, a stash or a repack. git locks HEAD for
 * each commit, and removes that lock last. A pack's index also comes last.
 */
static bool may_change_all(struct overlay *overlay, struct lower *dir, const char *name)
{
    if (strcmp(name, "index") == 0 || strcmp(name, "HEAD.lock") == 0)
        return lower_is_git_dir(overlay, dir);
    return (strcmp(name, "stash") == 0 || ends_with(name, ".idx")) && lower_is_in_git(overlay, dir);
}

void secrets_reconsider(struct overlay *overlay, struct lower *dir, const char *name)
{
    struct table *withheld = &overlay->secrets->withheld;

    if (withheld->count == 0)
        return;
    AUTO_FREE char *dir_path = lower_path(dir);
    AUTO_FREE char *edited = path_join(dir_path, name);
    AUTO_OWNED struct strvec paths = {0};

    if (may_change_all(overlay, dir, name))
        id_map_list(withheld, &paths.raw);
    else if (id_map_find(withheld, hash_string(edited)))
        vec_push(&paths, id_map_find(withheld, hash_string(edited)));
    VEC_EACH (const char *, path, &paths) {
        id_map_remove(withheld, hash_string(path), path);
        invalidate_path(overlay, path);
    }
}

bool secrets_notice_edit(struct overlay *overlay, const char *name)
{
    if (!overlay->session->hide_ignored || strcmp(name, ".gitignore") != 0)
        return false;
    ignore_clear(&overlay->secrets->ignore);
    overlay->secrets->ignore_edits++;
    return true;
}

void secrets_list_top(struct overlay *overlay, struct strvec *hidden)
{
    AUTO_OWNED struct strvec names = {0};

    lower_list(overlay, overlay->project, &names);
    VEC_EACH (const char *, name, &names) {
        struct lower *lower = lower_get(overlay->project, name);
        struct lower_status status;
        if (lower_stat_unfiltered(overlay, overlay->project, name, &status) == 0 &&
            secrets_hide(overlay, lower, &status))
            vec_push(hidden, xstrdup(name));
        lower_prune(overlay, lower);
    }
    strvec_sort(hidden);
}
