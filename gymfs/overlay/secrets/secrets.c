#include "overlay/secrets/secrets.h"

#include "git/ignore.h"
#include "git/redact.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "lib/table.h"
#include "overlay/lower.h"
#include "overlay/node.h"
#include "overlay/secrets/secrets_internal.h"
#include "overlay/temp_name.h"
#include "session/event_log.h"

#include <string.h>

enum {
    MAX_READ = 4 << 20,
    MAX_REDACTED = 256 << 20,
    /* To read so many files costs less than to have git list what it tracks. */
    READS_BEFORE_INDEX = 256,
};

enum secrecy {
    SECRECY_NONE,
    SECRECY_REDACTED, /* shown without its credentials */
    SECRECY_SECRET,
    SECRECY_IGNORED,
    SECRECY_BLOB, /* a secret as git stores it, or what leads to that */
    SECRECY_LOCK, /* of a git on the host, which is no business of one in the view */
};

struct secrets {
    struct secret_rules rules;
    struct git_secrets *in_git;
    struct repository repository;
    struct ignore ignore;
    uint64_t rules_edits;
    uint64_t reads;
    struct tracked_paths indexes;
    struct table logged;   /* by the hash of the path */
    struct table redacted; /* outside .git, by the grounds of the verdict */
    struct table withheld; /* see hidden_paths.h */
};

struct secrets *secrets_new(const struct session *session)
{
    struct secrets *secrets = xzalloc(sizeof *secrets);

    secret_rules_start(&secrets->rules, session);
    secrets->in_git = git_secrets_new(session->project, &secrets->rules);
    if (session->hide_ignored)
        repository_discover(session->project, &secrets->repository);
    return secrets;
}

void secrets_free(struct secrets *secrets)
{
    git_secrets_free(secrets->in_git);
    secret_rules_clear(&secrets->rules);
    ignore_clear(&secrets->ignore);
    repository_clear(&secrets->repository);
    tracked_paths_clear(&secrets->indexes);
    id_map_clear(&secrets->logged);
    id_map_clear(&secrets->redacted);
    hidden_paths_clear(&secrets->withheld);
    free(secrets);
}

static int read_rules(void *overlay, const char *path, struct buf *out)
{
    return read_file(((struct overlay *)overlay)->project_fd, path, MAX_READ, out);
}

static bool is_ignored(struct overlay *overlay, const char *path, bool is_dir)
{
    struct secrets *secrets = overlay->secrets;

    if (!overlay->session->hide_ignored || strcmp(path_basename(path), ".git") == 0)
        return false;
    if (secrets->ignore.levels.count == 0)
        ignore_start(&secrets->ignore, read_rules, overlay, &secrets->repository);
    return ignore_match(&secrets->ignore, path, is_dir) > 0;
}

/* Without a trace in its access time, as nobody has asked for it. */
static int read_lower(struct overlay *overlay, struct lower *lower, size_t limit, struct buf *text)
{
    int dir_fd = lower_dir_fd(overlay, lower->parent);
    AUTO_CLOSE int fd = dir_fd < 0 ? dir_fd : open_noatime(dir_fd, lower->name);

    return fd < 0 ? fd : read_all(fd, limit, text);
}

static bool is_key_file(struct overlay *overlay, struct lower *lower)
{
    AUTO_BUF struct buf text = {0};

    return read_lower(overlay, lower, MAX_READ, &text) < 0 || may_hold_key(&text);
}

static bool is_committed(struct overlay *overlay, const struct lower *lower, const char *path)
{
    return tracked_paths_have_committed(&overlay->secrets->indexes, overlay, lower, path);
}

static bool is_spared_the_search(struct overlay *overlay, const struct lower *lower,
                                 const char *path)
{
    return overlay->secrets->reads >= READS_BEFORE_INDEX &&
           tracked_paths_have_in_head(&overlay->secrets->indexes, overlay, lower, path);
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

    repository_list_config(tracked_paths_work_tree(&overlay->secrets->indexes, overlay, lower),
                           &paths);
    VEC_EACH (const char *, path, &paths) {
        if (stat(path, &included) == 0 && is_same_inode(&included, st))
            return true;
    }
    return false;
}

static enum secrecy judge_contents(struct overlay *overlay, struct lower *lower, const char *path,
                                   const struct stat *st)
{
    AUTO_BUF struct buf text = {0};

    if (!S_ISREG(st->st_mode) || st->st_size == 0 || st->st_size > MAX_SEARCHED_SIZE ||
        is_in_dependencies(lower) || is_spared_the_search(overlay, lower, path))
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

/* The patterns do not apply in there: a branch may be called prod.env. */
static enum secrecy judge_in_git(struct overlay *overlay, struct lower *lower, mode_t mode)
{
    if (!S_ISREG(mode))
        return SECRECY_NONE;
    if (ends_with(lower->name, ".lock"))
        return SECRECY_LOCK;
    if (git_secrets_hide(overlay->secrets->in_git, overlay, lower))
        return SECRECY_BLOB;
    bool is_store = strstr(lower->name, "credentials") && lower_is_git_dir(overlay, lower->parent);
    return is_store ? SECRECY_SECRET : SECRECY_NONE;
}

/* Spares each name the judging of all the directories above it. */
static bool matches(const struct patterns *patterns, const struct lower *lower, const char *path,
                    bool is_dir)
{
    if (lower->parent->is_unmatched)
        return patterns_match_exact(patterns, path, is_dir) == PATTERN_MATCHED;
    return patterns_match(patterns, path, is_dir);
}

static enum secrecy judge_in_tree(struct overlay *overlay, struct lower *lower, const char *path,
                                  const struct stat *st)
{
    const struct secret_rules *rules = &overlay->secrets->rules;
    bool is_dir = S_ISDIR(st->st_mode);
    bool is_named = matches(&rules->hide, lower, path, is_dir);
    bool is_named_as_key = matches(&rules->hide_key, lower, path, is_dir);

    lower->is_unmatched = is_dir && !is_named && !is_named_as_key;
    if (is_named || (S_ISREG(st->st_mode) && is_named_as_key && is_key_file(overlay, lower)))
        return is_committed(overlay, lower, path) ? SECRECY_NONE : SECRECY_SECRET;
    if (is_ignored(overlay, path, is_dir) &&
        !tracked_paths_have(&overlay->secrets->indexes, overlay, lower, path))
        return SECRECY_IGNORED;
    enum secrecy secrecy = judge_contents(overlay, lower, path, st);
    return secrecy != SECRECY_NONE && is_committed(overlay, lower, path) ? SECRECY_NONE : secrecy;
}

static void log_once(struct overlay *overlay, const char *event, const char *path,
                     const char *reason)
{
    struct secrets *secrets = overlay->secrets;

    if (!overlay->observer || id_map_find(&secrets->logged, hash_string(path)))
        return;
    id_map_add(&secrets->logged, hash_string(path), secrets);
    AUTO_JSON json_t *fields = json_object();
    json_set_text(fields, "path", path);
    json_set_text(fields, "reason", reason);
    event_log_add(overlay->session, event, fields);
}

/* All that a verdict of "visible" rests on, apart from the index. */
static uint64_t grounds_of(const struct secrets *secrets, const struct lower_status *seen)
{
    uint64_t grounds = hash_number(seen->inode_key ^ secrets->rules_edits);
    struct timespec changed = seen->st.st_ctim;

    if (S_ISDIR(seen->st.st_mode))
        return grounds;
    grounds = hash_number(grounds ^ (uint64_t)seen->st.st_size);
    return hash_number(grounds ^ ((uint64_t)changed.tv_sec << 30 | (uint64_t)changed.tv_nsec));
}

static enum secrecy judge(struct overlay *overlay, struct lower *lower, const char *path,
                          const struct stat *st)
{
    enum secrecy secrecy = git_secrets_applies(overlay, lower)
                               ? judge_in_git(overlay, lower, st->st_mode)
                               : judge_in_tree(overlay, lower, path, st);

    if (secrecy == SECRECY_NONE || secrecy == SECRECY_LOCK)
        return secrecy;
    return patterns_match(&overlay->secrets->rules.show, path, S_ISDIR(st->st_mode)) ? SECRECY_NONE
                                                                                     : secrecy;
}

static bool is_hidden(struct overlay *overlay, struct lower *lower, const struct lower_status *seen)
{
    uint64_t grounds = grounds_of(overlay->secrets, seen);
    unsigned mark = io_error_seq();

    if (!lower->parent || lower->visible_key == grounds)
        return false;
    if (is_temp_name(lower->name))
        return true;
    AUTO_FREE char *path = lower_path(lower);
    enum secrecy secrecy = judge(overlay, lower, path, &seen->st);
    bool is_shown = secrecy == SECRECY_NONE || secrecy == SECRECY_REDACTED;

    lower->visible_key = is_shown && !io_error_since(mark) ? grounds : 0;
    if (secrecy == SECRECY_REDACTED && !id_map_find(&overlay->secrets->redacted, grounds))
        id_map_add(&overlay->secrets->redacted, grounds, overlay->secrets);
    /* Whoever has it open must not read on into a credential that the host has just added. */
    if ((secrecy == SECRECY_SECRET || secrecy == SECRECY_REDACTED) && lower->node &&
        !lower->node->in_upper)
        fd_cache_drop(&overlay->node_fds, &lower->node->fd);
    if (secrecy == SECRECY_SECRET || secrecy == SECRECY_BLOB)
        hidden_paths_add(&overlay->secrets->withheld, overlay, path);
    if (secrecy == SECRECY_SECRET || secrecy == SECRECY_IGNORED)
        log_once(overlay, "hidden", path, secrecy == SECRECY_SECRET ? "secret" : "ignored");
    return !is_shown;
}

static int open_substitute(struct overlay *overlay, const struct lower *lower)
{
    int fd = git_secrets_substitute(overlay->secrets->in_git, overlay, lower);

    if (fd != -ENOENT) {
        AUTO_FREE char *path = lower_path(lower);
        hidden_paths_add(&overlay->secrets->withheld, overlay, path);
    }
    return fd;
}

bool secrets_hide(struct overlay *overlay, struct lower *lower, struct lower_status *seen)
{
    bool hides = is_hidden(overlay, lower, seen);
    AUTO_CLOSE int substitute = S_ISREG(seen->st.st_mode) ? open_substitute(overlay, lower) : -1;
    struct stat st;

    if (substitute >= 0 && fstat(substitute, &st) == 0)
        seen->st.st_size = st.st_size;
    return hides;
}

bool secrets_is_redacted(const struct overlay *overlay, const struct lower *lower)
{
    return id_map_find(&overlay->secrets->redacted, lower->visible_key) != NULL;
}

bool secrets_unlist(struct overlay *overlay, struct lower *dir, const char *name)
{
    if (git_secrets_object(overlay->secrets->in_git, overlay, dir, name) != BLOB_NAMELESS)
        return false;
    AUTO_FREE char *dir_path = lower_path(dir);
    AUTO_FREE char *path = path_join(dir_path, name);
    hidden_paths_add(&overlay->secrets->withheld, overlay, path);
    return true;
}

/* Always a copy, or credentials that the host adds in place would be read through it. */
static int redacted_copy(struct overlay *overlay, const char *path, int fd, bool quotes_urls)
{
    AUTO_BUF struct buf text = {0};
    int r = read_all(fd, MAX_REDACTED, &text);

    if (r < 0)
        return r;
    bool had_any = (quotes_urls || looks_like_git_config(&text)) && redact_git_file(&text);
    if (regexes_blank(&overlay->secrets->rules.shapes, &text) || had_any)
        log_once(overlay, "hidden", path, "credentials");
    return memory_file(text.data, text.length);
}

int secrets_redact(struct overlay *overlay, const struct lower *lower, const struct stat *st,
                   int fd)
{
    AUTO_CLOSE int original = fd;
    AUTO_CLOSE int substitute = open_substitute(overlay, lower);
    bool in_git = git_secrets_applies(overlay, lower);
    bool quotes_urls = in_git && git_secrets_quotes_urls(overlay, lower);

    if (!lower->visible_key) /* the machine failed a call, so nothing is known of it */
        return -EIO;
    if (substitute != -ENOENT)
        return take_fd(&substitute);
    if (!secrets_is_redacted(overlay, lower) && !quotes_urls &&
        !(in_git && st->st_size <= MAX_SEARCHED_SIZE && !git_secrets_is_data(lower)))
        return take_fd(&original);
    AUTO_FREE char *path = lower_path(lower);
    if (patterns_match(&overlay->secrets->rules.show, path, false))
        return take_fd(&original);
    return redacted_copy(overlay, path, original, quotes_urls);
}

void secrets_reconsider(struct overlay *overlay, struct lower *dir, const char *name)
{
    hidden_paths_reconsider(&overlay->secrets->withheld, overlay, dir, name);
}

bool secrets_notice_edit(struct overlay *overlay, const char *name)
{
    if (!overlay->session->hide_ignored || strcmp(name, ".gitignore") != 0)
        return false;
    ignore_clear(&overlay->secrets->ignore);
    overlay->secrets->rules_edits++;
    return true;
}

void secrets_list_top(struct overlay *overlay, struct strvec *hidden)
{
    AUTO_OWNED struct strvec names = {0};

    lower_list(overlay, overlay->project, &names);
    VEC_EACH (const char *, name, &names) {
        struct lower *lower = lower_get(overlay->project, name);
        struct lower_status seen;
        if (lower_stat_unfiltered(overlay, overlay->project, name, &seen) == 0 &&
            secrets_hide(overlay, lower, &seen))
            vec_push(hidden, xstrdup(name));
        lower_prune(overlay, lower);
    }
    strvec_sort(hidden);
}
