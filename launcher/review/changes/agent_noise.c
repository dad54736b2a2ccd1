/* Recognizes what an agent writes into any project that it starts in, which is not its work. */
#include "lib/alloc.h"
#include "lib/json.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/content.h"
#include "review/changes/review_passes.h"
#include "session/agent_files.h"

#include <string.h>

/* What installing an agent's package leaves in its directory, beside package.json. */
static const char *const INSTALLED[] = {"node_modules", "package-lock.json", "bun.lock"};

enum {
    MAX_CONFIG_SIZE = 1 << 20
};

static bool is_installed(const char *path)
{
    for (size_t i = 0; i < LENGTH(INSTALLED); i++) {
        if (path_is_within(path, INSTALLED[i]))
            return true;
    }
    return false;
}

/* Returns the rest of a path that leads through `dir`, or NULL. */
static const char *after_dir(const char *path, const char *dir)
{
    for (const char *found = path; (found = strstr(found, dir)); found++) {
        if (found == path || found[-1] == '/')
            return found + strlen(dir);
    }
    return NULL;
}

static char *read_text(struct changeset *changeset, const struct change *change,
                       enum version version)
{
    AUTO_BUF struct buf text = {0};

    if (!S_ISREG(change->mode) || change->mode != (change->touched->base.mode ?: change->mode))
        return NULL;
    if (content_read(changeset, change, version, MAX_CONFIG_SIZE, &text) < 0)
        return NULL;
    return strlen(text.data) == text.length ? buf_take(&text) : NULL;
}

static bool only_gains_schema(const struct agent_files *agent, struct changeset *changeset,
                              const struct change *change)
{
    AUTO_FREE char *before = read_text(changeset, change, VERSION_BASE);
    AUTO_FREE char *after = read_text(changeset, change, VERSION_VIEW);

    if (!before || !after)
        return false;
    /* The agent drops a byte order mark as it reads the file. */
    const char *text = before + bom_length(before);
    const char *brace = text + strspn(text, " \t\r\n");
    AUTO_FREE char *expected = *brace == '{' ? xasprintf("%s%s", agent->schema, brace + 1) : NULL;
    return expected && strcmp(after, expected) == 0;
}

static bool only_ignores_the_install(struct changeset *changeset, const struct change *change)
{
    AUTO_FREE char *text = read_text(changeset, change, VERSION_VIEW);
    char *rest = text;

    if (!text || !*text)
        return false;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (*line && !is_installed(line) && strcmp(line, "package.json") != 0 &&
            strcmp(line, ".gitignore") != 0)
            return false;
    }
    return true;
}

static json_t *package_without_plugin(const struct agent_files *agent, const char *text)
{
    json_t *package = text ? json_loads(text, 0, NULL) : NULL;
    json_t *dependencies = json_object_get(package, "dependencies");

    json_object_del(dependencies, agent->package);
    if (json_is_object(dependencies) && json_object_size(dependencies) == 0)
        json_object_del(package, "dependencies");
    return package;
}

static bool only_gains_plugin(const struct agent_files *agent, struct changeset *changeset,
                              const struct change *change)
{
    AUTO_FREE char *old_text =
        change->kind == CHANGE_ADDED ? xstrdup("{}") : read_text(changeset, change, VERSION_BASE);
    AUTO_FREE char *new_text = read_text(changeset, change, VERSION_VIEW);
    AUTO_JSON json_t *before = package_without_plugin(agent, old_text);
    AUTO_JSON json_t *after = package_without_plugin(agent, new_text);

    return new_text && strstr(new_text, agent->package) && json_equal(before, after);
}

static bool is_noise_of(const struct agent_files *agent, struct changeset *changeset,
                        const struct change_vec *changes, const struct change *change)
{
    const char *name = path_basename(change->path);
    const char *inside = after_dir(change->path, agent->project_dir);

    if (change->touched->from)
        return false;
    if (IS_ONE_OF(name, agent->configs))
        return change->kind == CHANGE_MODIFIED && only_gains_schema(agent, changeset, change);
    if (!inside || !change->mode)
        return false;
    if (strcmp(inside, ".gitignore") == 0)
        return change->kind == CHANGE_ADDED && only_ignores_the_install(changeset, change);
    if (strcmp(inside, "package.json") == 0)
        return only_gains_plugin(agent, changeset, change);
    if (!is_installed(inside))
        return false;
    /* Once the agent has asked for other packages, what got installed is its work too. */
    AUTO_FREE char *path =
        xasprintf("%.*spackage.json", (int)(inside - change->path), change->path);
    const struct change *package = change_find(changes, path);
    return !package || only_gains_plugin(agent, changeset, package);
}

void agent_noise_drop(struct review *review)
{
    AUTO(changes_clear) struct change_vec noise = {0};
    struct change_vec work = {0};

    VEC_EACH (struct change *, change, &review->changes) {
        bool is_noise = false;
        for (size_t i = 0; i < AGENT_KINDS && !is_noise; i++)
            is_noise = is_noise_of(&AGENT_FILES[i], review->changeset, &review->changes, change);
        vec_push(is_noise ? &noise : &work, change);
    }
    vec_clear(&review->changes);
    review->changes = work;
}
