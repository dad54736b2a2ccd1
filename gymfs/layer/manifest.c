#include "layer/manifest.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"

#include <string.h>

enum {
    LARGEST_MANIFEST = 16 << 20
};

static json_t *limits_to_json(const struct limits *limits)
{
    json_t *all = json_object();

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        json_t *one = json_object();
        json_set_count(one, "max", limits->max[limit]);
        json_object_set_new(one, "chosen", json_boolean(limits->chosen & 1U << limit));
        json_object_set_new(all, limit_key(limit), one);
    }
    return all;
}

static bool limits_from_json(const json_t *all, struct limits *limits)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const json_t *one = json_object_get(all, limit_key(limit));
        if (!json_is_integer(json_object_get(one, "max")))
            return false;
        limits->max[limit] = json_get_count(one, "max");
        if (json_is_true(json_object_get(one, "chosen")))
            limits->chosen |= 1U << limit;
    }
    return true;
}

static json_t *patterns_to_json(const struct vec *patterns)
{
    json_t *all = json_array();

    VEC_EACH (const char *, pattern, patterns) {
        json_t *one = json_object();
        json_set_text(one, "pattern", pattern);
        json_array_append_new(all, one);
    }
    return all;
}

static bool patterns_from_json(const json_t *all, struct vec *patterns)
{
    for (size_t i = 0; i < json_array_size(all); i++) {
        char *pattern = json_get_text(json_array_get(all, i), "pattern");
        if (!pattern)
            return false;
        vec_push(patterns, pattern);
    }
    return json_is_array(all);
}

int manifest_write(const struct session *session, bool durable)
{
    AUTO_JSON json_t *root = json_object();

    json_set_count(root, "format", SESSION_FORMAT);
    json_set_text(root, "project", session->project);
    if (session->prompt)
        json_set_text(root, "prompt", session->prompt);
    json_set_count(root, "created", (uint64_t)session->created.tv_sec);
    json_set_count(root, "created_ns", (uint64_t)session->created.tv_nsec);
    json_object_set_new(root, "persist", json_boolean(session->persist));
    json_object_set_new(root, "limits", limits_to_json(&session->limits));
    json_object_set_new(root, "large", patterns_to_json(&session->large));

    AUTO_FREE char *text = allocated(json_dumps(root, JSON_INDENT(2)));
    AUTO_FREE char *lines = xasprintf("%s\n", text);
    return replace_file(session->dir_fd, MANIFEST_NAME, lines, strlen(lines), durable);
}

static bool fields_from_json(const json_t *root, struct session *session)
{
    session->project = json_get_text(root, "project");
    session->prompt = json_get_text(root, "prompt");
    session->created.tv_sec = (time_t)json_get_count(root, "created");
    session->created.tv_nsec = (long)json_get_count(root, "created_ns");
    session->persist = json_is_true(json_object_get(root, "persist"));
    return session->project && *session->project == '/' &&
           limits_from_json(json_object_get(root, "limits"), &session->limits) &&
           patterns_from_json(json_object_get(root, "large"), &session->large);
}

int manifest_read(struct session *session)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(session->dir_fd, MANIFEST_NAME, LARGEST_MANIFEST, &text);

    if (r == -ENOENT)
        return fail(r, "%s is not a session, or is a damaged one: it has no " MANIFEST_NAME,
                    session->dir);
    if (r < 0)
        return fail_errno(r, "cannot read %s/" MANIFEST_NAME, session->dir);

    AUTO_JSON json_t *root = json_loadb(text.data, text.length, 0, NULL);
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > SESSION_FORMAT)
        return fail(-EPROTONOSUPPORT,
                    "session %s is in format %lld, from a newer gym; this one reads format %d. "
                    "Upgrade gym to open it.",
                    session->name, format, SESSION_FORMAT);
    if (format != SESSION_FORMAT || !fields_from_json(root, session))
        return session_damaged(session, MANIFEST_NAME " cannot be understood");
    return 0;
}
