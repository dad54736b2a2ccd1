#include "overlay/secrets/secrets.h"

#include "git/ignore.h"
#include "git/redact.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dependency_dirs.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/id_map.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "overlay/git_dir.h"
#include "overlay/node.h"
#include "overlay/secrets/git_secrets.h"
#include "overlay/secrets/hidden_paths.h"
#include "overlay/secrets/tracked_paths.h"
#include "overlay/temp_name.h"
#include "session/event_log.h"

#include <string.h>

enum {
    LARGEST_READ = 4 << 20,
    LARGEST_CENSORED = 256 << 20,
    /* To read so many files costs less than to have git list what it tracks. */
    READS_BEFORE_INDEX = 256,
};

enum secrecy {
    SECRECY_NONE,
    SECRECY_CENSORED, /* shown without its credentials */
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
    struct indexes indexes;
    struct table logged;   /* by the hash of the path */
    struct table censored; /* outside .git, by the grounds of the verdict */
    struct table withheld; /* see hidden_paths.h */
};

struct secrets *secrets_new(const struct session *session)
{
    struct secrets *secrets = xzalloc(sizeof *secrets);

    secret_rules_start(&secrets->rules, session);
    secrets->in_git = git_secrets_new(session->project, &secrets->rules);
    if (session->hide_ignored)
        repository_survey(session->project, &secrets->repository);
    return secrets;
}

void secrets_free(struct secrets *secrets)
{
    git_secrets_free(secrets->in_git);
    secret_rules_clear(&secrets->rules);
    ignore_clear(&secrets->ignore);
    repository_clear(&secrets->repository);
    indexes_clear(&secrets->indexes);
    registry_clear(&secrets->logged);
    registry_clear(&secrets->censored);
    withheld_clear(&secrets->withheld);
    free(secrets);
}

static int read_rules(void *layer, const char *path, struct buf *out)
{
    return read_file(((struct layer *)layer)->project_fd, path, LARGEST_READ, out);
}

static bool is_ignored(struct layer *layer, const char *path, bool is_dir)
{
    struct secrets *secrets = layer->secrets;

    if (!layer->session->hide_ignored || strcmp(path_name(path), ".git") == 0)
        return false;
    if (secrets->ignore.levels.count == 0)
        ignore_start(&secrets->ignore, read_rules, layer, &secrets->repository);
    return ignore_match(&secrets->ignore, path, is_dir) > 0;
}

/* Without a trace in its access time, as nobody has asked for it. */
static int read_source(struct layer *layer, struct source *source, size_t limit, struct buf *text)
{
    int dir_fd = source_dir_fd(layer, source->parent);
    AUTO_CLOSE int fd = dir_fd < 0 ? dir_fd : open_unnoticed(dir_fd, source->name);

    return fd < 0 ? fd : read_all(fd, limit, text);
}

static bool is_key_file(struct layer *layer, struct source *source)
{
    AUTO_BUF struct buf text = {0};

    return read_source(layer, source, LARGEST_READ, &text) < 0 || may_hold_key(&text);
}

static bool is_committed(struct layer *layer, const struct source *source, const char *path)
{
    return indexes_have_committed(&layer->secrets->indexes, layer, source, path);
}

static bool is_spared_the_search(struct layer *layer, const struct source *source, const char *path)
{
    return layer->secrets->reads >= READS_BEFORE_INDEX &&
           indexes_have_in_head(&layer->secrets->indexes, layer, source, path);
}

static bool is_in_dependencies(const struct source *source)
{
    while ((source = source->parent)) {
        if (is_dependency_folder(source->name))
            return true;
    }
    return false;
}

static bool is_included_config(struct layer *layer, const struct source *source,
                               const struct stat *st)
{
    AUTO_STRINGS struct vec paths = {0};
    struct stat included;

    repository_list_config(indexes_work_tree(&layer->secrets->indexes, layer, source), &paths);
    VEC_EACH (const char *, path, &paths) {
        if (stat(path, &included) == 0 && is_same_inode(&included, st))
            return true;
    }
    return false;
}

static enum secrecy judge_contents(struct layer *layer, struct source *source, const char *path,
                                   const struct stat *st)
{
    AUTO_BUF struct buf text = {0};

    if (!S_ISREG(st->st_mode) || st->st_size == 0 || st->st_size > LARGEST_SEARCHED ||
        is_in_dependencies(source) || is_spared_the_search(layer, source, path))
        return SECRECY_NONE;
    layer->secrets->reads++;
    if (read_source(layer, source, LARGEST_SEARCHED, &text) < 0)
        return SECRECY_NONE;
    if (holds_credential(&layer->secrets->rules, &text))
        return SECRECY_SECRET;
    return looks_like_git_config(&text) && censor_git_file(&text) &&
                   is_included_config(layer, source, st)
               ? SECRECY_CENSORED
               : SECRECY_NONE;
}

/* The patterns do not apply in there: a branch may be called prod.env. */
static enum secrecy judge_in_git(struct layer *layer, struct source *source, mode_t mode)
{
    if (!S_ISREG(mode))
        return SECRECY_NONE;
    if (ends_with(source->name, ".lock"))
        return SECRECY_LOCK;
    if (git_secrets_hide(layer->secrets->in_git, layer, source))
        return SECRECY_BLOB;
    bool is_store = strstr(source->name, "credentials") && source_is_git_dir(layer, source->parent);
    return is_store ? SECRECY_SECRET : SECRECY_NONE;
}

/* Spares each name the judging of all the directories above it. */
static bool matches(const struct patterns *patterns, const struct source *source, const char *path,
                    bool is_dir)
{
    if (source->parent->is_unmatched)
        return patterns_judge(patterns, path, is_dir) == PATTERN_MATCHED;
    return patterns_match(patterns, path, is_dir);
}

static enum secrecy judge_in_tree(struct layer *layer, struct source *source, const char *path,
                                  const struct stat *st)
{
    const struct secret_rules *rules = &layer->secrets->rules;
    bool is_dir = S_ISDIR(st->st_mode);
    bool is_named = matches(&rules->hide, source, path, is_dir);
    bool is_named_as_key = matches(&rules->hide_key, source, path, is_dir);

    source->is_unmatched = is_dir && !is_named && !is_named_as_key;
    if (is_named || (S_ISREG(st->st_mode) && is_named_as_key && is_key_file(layer, source)))
        return is_committed(layer, source, path) ? SECRECY_NONE : SECRECY_SECRET;
    if (is_ignored(layer, path, is_dir) &&
        !indexes_have(&layer->secrets->indexes, layer, source, path))
        return SECRECY_IGNORED;
    enum secrecy secrecy = judge_contents(layer, source, path, st);
    return secrecy != SECRECY_NONE && is_committed(layer, source, path) ? SECRECY_NONE : secrecy;
}

static void log_once(struct layer *layer, const char *event, const char *path, const char *reason)
{
    struct secrets *secrets = layer->secrets;

    if (!layer->observer || registry_find(&secrets->logged, hash_string(path)))
        return;
    registry_add(&secrets->logged, hash_string(path), secrets);
    AUTO_JSON json_t *fields = json_object();
    json_set_text(fields, "path", path);
    json_set_text(fields, "reason", reason);
    events_add(layer->session, event, fields);
}

/* All that a verdict of "visible" rests on, apart from the index. */
static uint64_t grounds_of(const struct secrets *secrets, const struct sighting *seen)
{
    uint64_t grounds = hash_number(seen->fingerprint ^ secrets->rules_edits);
    struct timespec changed = seen->st.st_ctim;

    if (S_ISDIR(seen->st.st_mode))
        return grounds;
    grounds = hash_number(grounds ^ (uint64_t)seen->st.st_size);
    return hash_number(grounds ^ ((uint64_t)changed.tv_sec << 30 | (uint64_t)changed.tv_nsec));
}

static enum secrecy judge(struct layer *layer, struct source *source, const char *path,
                          const struct stat *st)
{
    enum secrecy secrecy = git_secrets_covers(layer, source)
                               ? judge_in_git(layer, source, st->st_mode)
                               : judge_in_tree(layer, source, path, st);

    if (secrecy == SECRECY_NONE || secrecy == SECRECY_LOCK)
        return secrecy;
    return patterns_match(&layer->secrets->rules.show, path, S_ISDIR(st->st_mode)) ? SECRECY_NONE
                                                                                   : secrecy;
}

static bool is_hidden(struct layer *layer, struct source *source, const struct sighting *seen)
{
    uint64_t grounds = grounds_of(layer->secrets, seen);
    unsigned mark = mishap_mark();

    if (!source->parent || source->cleared_on == grounds)
        return false;
    if (is_spare_name(source->name))
        return true;
    AUTO_FREE char *path = source_path(source);
    enum secrecy secrecy = judge(layer, source, path, &seen->st);
    bool is_shown = secrecy == SECRECY_NONE || secrecy == SECRECY_CENSORED;

    source->cleared_on = is_shown && !mishap_since(mark) ? grounds : 0;
    if (secrecy == SECRECY_CENSORED && !registry_find(&layer->secrets->censored, grounds))
        registry_add(&layer->secrets->censored, grounds, layer->secrets);
    /* Whoever has it open must not read on into a credential that the host has just added. */
    if ((secrecy == SECRECY_SECRET || secrecy == SECRECY_CENSORED) && source->node &&
        !source->node->in_upper)
        fd_cache_drop(&layer->node_fds, &source->node->fd);
    if (secrecy == SECRECY_SECRET || secrecy == SECRECY_BLOB)
        withheld_add(&layer->secrets->withheld, layer, path);
    if (secrecy == SECRECY_SECRET || secrecy == SECRECY_IGNORED)
        log_once(layer, "hidden", path, secrecy == SECRECY_SECRET ? "secret" : "ignored");
    return !is_shown;
}

static int open_substitute(struct layer *layer, const struct source *source)
{
    int fd = git_secrets_substitute(layer->secrets->in_git, layer, source);

    if (fd != -ENOENT) {
        AUTO_FREE char *path = source_path(source);
        withheld_add(&layer->secrets->withheld, layer, path);
    }
    return fd;
}

bool secrets_hide(struct layer *layer, struct source *source, struct sighting *seen)
{
    bool hides = is_hidden(layer, source, seen);
    AUTO_CLOSE int substitute = S_ISREG(seen->st.st_mode) ? open_substitute(layer, source) : -1;
    struct stat st;

    if (substitute >= 0 && fstat(substitute, &st) == 0)
        seen->st.st_size = st.st_size;
    return hides;
}

bool secrets_is_censored(const struct layer *layer, const struct source *source)
{
    return registry_find(&layer->secrets->censored, source->cleared_on) != NULL;
}

bool secrets_unlist(struct layer *layer, struct source *dir, const char *name)
{
    if (git_secrets_object(layer->secrets->in_git, layer, dir, name) != BLOB_NAMELESS)
        return false;
    AUTO_FREE char *dir_path = source_path(dir);
    AUTO_FREE char *path = path_join(dir_path, name);
    withheld_add(&layer->secrets->withheld, layer, path);
    return true;
}

/* Always a copy, or credentials that the host adds in place would be read through it. */
static int censored_copy(struct layer *layer, const char *path, int fd, bool quotes_urls)
{
    AUTO_BUF struct buf text = {0};
    int r = read_all(fd, LARGEST_CENSORED, &text);

    if (r < 0)
        return r;
    bool had_any = (quotes_urls || looks_like_git_config(&text)) && censor_git_file(&text);
    if (regexes_blank(&layer->secrets->rules.shapes, &text) || had_any)
        log_once(layer, "hidden", path, "credentials");
    return memory_file(text.data, text.length);
}

int secrets_censor(struct layer *layer, const struct source *source, const struct stat *st, int fd)
{
    AUTO_CLOSE int original = fd;
    AUTO_CLOSE int substitute = open_substitute(layer, source);
    bool in_git = git_secrets_covers(layer, source);
    bool quotes_urls = in_git && git_secrets_quotes_urls(layer, source);

    if (!source->cleared_on) /* the machine failed a call, so nothing is known of it */
        return -EIO;
    if (substitute != -ENOENT)
        return take_fd(&substitute);
    if (!secrets_is_censored(layer, source) && !quotes_urls &&
        !(in_git && st->st_size <= LARGEST_SEARCHED && !git_secrets_is_data(source)))
        return take_fd(&original);
    AUTO_FREE char *path = source_path(source);
    if (patterns_match(&layer->secrets->rules.show, path, false))
        return take_fd(&original);
    return censored_copy(layer, path, original, quotes_urls);
}

void secrets_reconsider(struct layer *layer, struct source *dir, const char *name)
{
    withheld_reconsider(&layer->secrets->withheld, layer, dir, name);
}

bool secrets_notice_edit(struct layer *layer, const char *name)
{
    if (!layer->session->hide_ignored || strcmp(name, ".gitignore") != 0)
        return false;
    ignore_clear(&layer->secrets->ignore);
    layer->secrets->rules_edits++;
    return true;
}

void secrets_list_top(struct layer *layer, struct vec *hidden)
{
    AUTO_STRINGS struct vec names = {0};

    source_list(layer, layer->project, &names);
    VEC_EACH (const char *, name, &names) {
        struct source *source = source_get(layer->project, name);
        struct sighting seen;
        if (source_look_inside(layer, layer->project, name, &seen) == 0 &&
            secrets_hide(layer, source, &seen))
            vec_push(hidden, xstrdup(name));
        source_prune(layer, source);
    }
    vec_sort_strings(hidden);
}

void secrets_check_flags(const char *project, const struct settings *settings)
{
    struct tracked *tracked = NULL;

    VEC_EACH (const struct setting *, setting, &settings->taken) {
        if (strcmp(setting->origin, "--hide") != 0)
            continue;
        tracked = tracked ? tracked : tracked_new(project);
        const char *path = setting->value + (starts_with(setting->value, "./") ? 2 : 0);
        AUTO_FREE char *bare = xstrdup(path + (*path == '/'));
        if (ends_with(bare, "/"))
            bare[strlen(bare) - 1] = '\0';
        if (*bare && tracked_has(tracked, bare) && !tracked_is_new(tracked, bare))
            log_warning("--hide %s: what git tracks stays visible, as its history has it anyway",
                        setting->value);
    }
    if (tracked)
        tracked_free(tracked);
}
