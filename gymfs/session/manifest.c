/* session.json, the manifest: a session's fields and settings, and the format of all its files. */
#include "session/session_dir.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/str.h"

#include <string.h>

enum {
    MAX_MANIFEST = 16 << 20
};

static const char *const LIST_KEYS[PATTERN_LISTS] = {
    [PATTERNS_LARGE] = "large",         [PATTERNS_HIDE] = "hide",
    [PATTERNS_HIDE_KEY] = "hide_key",   [PATTERNS_SHOW] = "show",
    [PATTERNS_SENSITIVE] = "sensitive", [PATTERNS_HIDE_CONTENT] = "hide_content",
};

const char *pattern_list_key(enum pattern_list list)
{
    return LIST_KEYS[list];
}

/* The texts that a session may lack. */
static const struct {
    const char *key;
    size_t field;
} TEXTS[] = {
    {"prompt", offsetof(struct session, prompt)},
    {"first_branch", offsetof(struct session, first_head.branch)},
    {"first_commit", offsetof(struct session, first_head.id)},
    {"first_project", offsetof(struct session, first_project)},
    {"directory_id", offsetof(struct session, directory_id)},
    {"repository_id", offsetof(struct session, repository_id)},
};

static char **text_field(struct session *session, size_t index)
{
    return (char **)((char *)session + TEXTS[index].field);
}

void manifest_free_texts(struct session *session)
{
    free(TAKE_PTR(session->project));
    for (size_t i = 0; i < LENGTH(TEXTS); i++)
        free(TAKE_PTR(*text_field(session, i)));
}

int manifest_write(const struct session *session, bool durable)
{
    AUTO_JSON json_t *root = json_object();
    json_t *limits = json_object();

    json_set_count(root, "format", SESSION_FORMAT);
    json_set_text(root, "project", session->project);
    for (size_t i = 0; i < LENGTH(TEXTS); i++) {
        const char *text = *(char *const *)((const char *)session + TEXTS[i].field);
        if (text)
            json_set_text(root, TEXTS[i].key, text);
    }
    json_set_count(root, "created", (uint64_t)session->created.tv_sec);
    json_set_count(root, "created_ns", (uint64_t)session->created.tv_nsec);
    json_object_set_new(root, "persist", json_boolean(session->persist));
    json_object_set_new(root, "limits", limits);
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        json_t *one = json_object();
        json_set_count(one, "max", session->limits.max[limit]);
        json_object_set_new(one, "chosen", json_boolean(session->limits.chosen & 1U << limit));
        json_object_set_new(limits, limit_key(limit), one);
    }
    json_object_set_new(limits, "allowance", json_boolean(session->limits.has_allowance));
    json_object_set_new(root, "hide_ignored", json_boolean(session->hide_ignored));
    for (size_t list = 0; list < PATTERN_LISTS; list++) {
        json_t *all = json_array();
        json_object_set_new(root, LIST_KEYS[list], all);
        VEC_EACH (const char *, pattern, &session->patterns[list]) {
            json_t *one = json_object();
            json_set_text(one, "pattern", pattern);
            json_array_append_new(all, one);
        }
    }

    AUTO_FREE char *text = allocated(json_dumps(root, JSON_INDENT(2)));
    AUTO_FREE char *lines = xasprintf("%s\n", text);
    /* A larger one could not be read again, and the session would be lost with it. */
    if (strlen(lines) > MAX_MANIFEST)
        return -EFBIG;
    return replace_file(session->dir_fd, MANIFEST_NAME, lines, strlen(lines), durable);
}

static bool fields_from_json(const json_t *root, struct session *session)
{
    manifest_free_texts(session);
    session->limits = (struct limits){0};
    for (size_t list = 0; list < PATTERN_LISTS; list++)
        vec_free_items(&session->patterns[list]);
    session->project = json_get_text(root, "project");
    for (size_t i = 0; i < LENGTH(TEXTS); i++)
        *text_field(session, i) = json_get_text(root, TEXTS[i].key);
    session->created.tv_sec = (time_t)json_get_count(root, "created");
    session->created.tv_nsec = (long)json_get_count(root, "created_ns");
    session->persist = json_is_true(json_object_get(root, "persist"));
    session->hide_ignored = json_is_true(json_object_get(root, "hide_ignored"));
    for (size_t list = 0; list < PATTERN_LISTS; list++) {
        const json_t *all = json_object_get(root, LIST_KEYS[list]);
        bool is_optional = list == PATTERNS_HIDE_CONTENT;
        if ((all || !is_optional) && !json_is_array(all))
            return false;
        JSON_EACH (one, all) {
            char *pattern = json_get_text(one, "pattern");
            if (!pattern)
                return false;
            vec_push(&session->patterns[list], pattern);
        }
    }
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const json_t *one = json_object_get(json_object_get(root, "limits"), limit_key(limit));
        if ((one || limit != LIMIT_HISTORY) && !json_is_integer(json_object_get(one, "max")))
            return false;
        session->limits.max[limit] = json_get_count(one, "max");
        if (json_is_true(json_object_get(one, "chosen")))
            session->limits.chosen |= 1U << limit;
    }
    session->limits.has_allowance =
        json_is_true(json_object_get(json_object_get(root, "limits"), "allowance"));
    return session->project && *session->project == '/';
}

int manifest_read(struct session *session)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(session->dir_fd, MANIFEST_NAME, MAX_MANIFEST, &text);

    if (r == -ENOENT)
        return fail(r,
                    "%s is not a session, or is a damaged one: it has no " MANIFEST_NAME
                    ". If it was one, the files that it wrote are in %s/upper.",
                    session->dir, session->dir);
    if (r < 0)
        return fail_errno(r, "cannot read %s/" MANIFEST_NAME, session->dir);

    AUTO_JSON json_t *root = json_loadb(text.data, text.length, 0, NULL);
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > SESSION_FORMAT)
        return fail(-EPROTONOSUPPORT,
                    "session %s is in format %lld, from a newer gym; this one reads format %d. "
                    "Upgrade gym to open it.",
                    session->name, format, SESSION_FORMAT);
    session->is_old_format = format < SESSION_FORMAT;
    if (format < 1 || !fields_from_json(root, session))
        return fail(-EUCLEAN,
                    "session %s is damaged: " MANIFEST_NAME " cannot be understood. The files that "
                    "it wrote are plain files in %s/upper; take what you need, and then remove %s.",
                    session->name, session->dir, session->dir);
    return 0;
}

/*
 * People type ./notes where a pattern is expected, and as a pattern that would match nothing.
 * Hiding too much is the safer mistake, so in a list that hides, "./" stands for any directory.
 */
static char *as_pattern(const char *line, bool hides)
{
    return starts_with(line, "./") ? xasprintf("%s%s", hides ? "**" : "", line + 1) : xstrdup(line);
}

void session_unhide(struct session *session, const char *pattern)
{
    struct strvec *hidden = &session->patterns[PATTERNS_HIDE];
    AUTO_FREE char *stored = as_pattern(pattern, true);

    for (size_t i = hidden->count; i-- > 0;) {
        char *line = hidden->items[i];
        if (strcmp(line, stored) != 0)
            continue;
        vec_remove(hidden, line);
        free(line);
    }
}

/* A pattern that protects the user stays once the session has had it, unless it is negated. */
static bool take_patterns(struct session *session, enum pattern_list list,
                          const struct strvec *wanted)
{
    bool protects = list != PATTERNS_LARGE && list != PATTERNS_SHOW;
    struct strvec *stored = &session->patterns[list];
    AUTO_OWNED struct strvec old = *stored;

    *stored = (struct strvec){0};
    VEC_EACH (const char *, line, wanted)
        vec_push(stored,
                 list == PATTERNS_HIDE_CONTENT ? xstrdup(line) : as_pattern(line, protects));
    VEC_EACH (const char *, line, &old) {
        if (protects && *line != '!' && !strvec_lists(stored, line))
            vec_push(stored, xstrdup(line));
    }
    for (size_t i = 0; i < old.count && i < stored->count; i++) {
        if (strcmp(old.items[i], stored->items[i]) != 0)
            return true;
    }
    return old.count != stored->count;
}

/* A limit that a flag once set outlasts the settings files. */
static bool take_limits(struct limits *limits, const struct limits *wanted)
{
    bool changed = (wanted->chosen & ~limits->chosen) != 0;

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (limits->chosen & ~wanted->chosen & 1U << limit)
            continue;
        changed |= limits->max[limit] != wanted->max[limit];
        limits->max[limit] = wanted->max[limit];
    }
    limits->chosen |= wanted->chosen;
    bool has_allowance = wanted->has_allowance && !(limits->chosen & 1U << LIMIT_DISK);
    changed |= limits->has_allowance != has_allowance;
    limits->has_allowance = has_allowance;
    return changed;
}

/* What protects the user is remembered, so that forgetting a flag on resuming reveals nothing. */
bool manifest_take_settings(struct session *session, const struct settings *settings)
{
    bool changed = (settings->persist && !session->persist) ||
                   (settings->hide_ignored && !session->hide_ignored);

    session->persist |= settings->persist;
    session->hide_ignored |= settings->hide_ignored;
    changed |= take_limits(&session->limits, &settings->limits);
    changed |= take_patterns(session, PATTERNS_LARGE, &settings->large);
    changed |= take_patterns(session, PATTERNS_HIDE, &settings->hide);
    changed |= take_patterns(session, PATTERNS_HIDE_KEY, &settings->hide_key);
    changed |= take_patterns(session, PATTERNS_HIDE_CONTENT, &settings->hide_content);
    changed |= take_patterns(session, PATTERNS_SHOW, &settings->show);
    changed |= take_patterns(session, PATTERNS_SENSITIVE, &settings->sensitive);
    return changed;
}
