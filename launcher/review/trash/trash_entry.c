#include "review/trash/trash_entry.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/path.h"
#include "session/session_dir.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#define ABOUT_NAME "about.json"
#define STEPS_NAME "steps.json"

enum {
    DAY = 24 * 60 * 60
};

static const char *const KIND_NAMES[TRASH_KINDS] = {"session", "changes", "displaced", "home"};

const char *trash_kind_name(enum trash_kind kind)
{
    return KIND_NAMES[kind];
}

time_t trash_entry_expiry(const struct trash_entry *entry)
{
    return entry->made + (time_t)TRASH_DAYS * DAY;
}

static char *trash_dir(void)
{
    return user_path(USER_STATE, "gym/trash");
}

/* An entry's name is the time at which it was made. */
void trash_list(struct strvec *dirs)
{
    AUTO_FREE char *trash = trash_dir();
    AUTO_OWNED struct strvec names = {0};

    if (trash)
        list_path(trash, &names);
    strvec_sort(&names);
    for (size_t i = names.count; i-- > 0;)
        vec_push(dirs, path_join(trash, names.items[i]));
}

static int load_json(int dir_fd, const char *name, json_t **value)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(dir_fd, name, SIZE_MAX, &text);

    if (r < 0)
        return r;
    *value = json_loadb(text.data, text.length, 0, NULL);
    return *value ? 0 : -EUCLEAN;
}

static int store_json(int dir_fd, const char *name, const json_t *value)
{
    AUTO_FREE char *text = allocated(json_dumps(value, JSON_COMPACT));

    return replace_file(dir_fd, name, text, strlen(text), true);
}

static int read_about(struct trash_entry *entry)
{
    AUTO_JSON json_t *about = NULL;
    int r = load_json(entry->fd, ABOUT_NAME, &about);

    if (r < 0)
        return r;
    const char *kind = json_string_at(about, "kind") ?: "";
    entry->kind = 0;
    while (entry->kind < TRASH_KINDS && strcmp(kind, KIND_NAMES[entry->kind]) != 0)
        entry->kind++;
    entry->name = json_get_text(about, "name");
    entry->session_dir = json_get_text(about, "dir");
    entry->project = json_get_text(about, "project");
    entry->bytes = json_get_count(about, "bytes");
    entry->changes = json_get_count(about, "changes");
    return entry->kind < TRASH_KINDS && entry->name && entry->session_dir && entry->project
               ? 0
               : -EUCLEAN;
}

int trash_entry_open(const char *dir, struct trash_entry *entry)
{
    struct stat st;

    entry->dir = xstrdup(dir);
    entry->made = time(NULL);
    entry->fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (entry->fd < 0)
        return entry->fd;
    if (fstatat(entry->fd, ABOUT_NAME, &st, 0) == 0 || fstat(entry->fd, &st) == 0)
        entry->made = st.st_mtime;
    int r = read_about(entry);
    if (r < 0)
        return r;
    entry->contents_fd = open_beneath(entry->fd, TRASH_CONTENTS, O_RDONLY | O_DIRECTORY, 0);
    return MIN(entry->contents_fd, 0);
}

int trash_entry_session(const struct trash_entry *entry, struct session **session)
{
    AUTO_FREE char *dir = path_join(entry->dir, TRASH_CONTENTS);

    return session_open(dir, session);
}

int trash_entry_remove(struct trash_entry *entry)
{
    int r = entry->fd < 0 ? entry->fd : lock_try(entry->fd);

    if (r < 0)
        return r;
    unlinkat(entry->fd, ABOUT_NAME, 0);
    r = empty_dir(entry->fd);
    return r < 0 ? r : checked(rmdir(entry->dir));
}

void trash_entry_clear(struct trash_entry *entry)
{
    if (entry->is_unfinished)
        trash_entry_remove(entry);
    free(entry->dir);
    free(entry->name);
    free(entry->session_dir);
    free(entry->project);
    close_fd(&entry->contents_fd);
    close_fd(&entry->fd);
}

int trash_entry_begin(const struct session *session, enum trash_kind kind,
                      struct trash_entry *entry)
{
    AUTO_FREE char *trash = trash_dir();
    struct timespec now;
    int r = trash ? make_dirs(trash, 0700) : -ENOENT;

    if (r < 0)
        return r;
    clock_gettime(CLOCK_REALTIME, &now);
    entry->dir =
        xasprintf("%s/%012jd.%09ld-%d", trash, (intmax_t)now.tv_sec, now.tv_nsec, getpid());
    entry->kind = kind;
    entry->name = xstrdup(session->name);
    entry->session_dir = xstrdup(session->dir);
    entry->project = xstrdup(session->project);
    if (mkdir(entry->dir, 0700) < 0)
        return negative_errno();
    entry->is_unfinished = true;
    entry->fd = checked(open(entry->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    r = entry->fd < 0 ? entry->fd : lock_try(entry->fd);
    if (r < 0)
        return r;
    entry->contents_fd = make_and_open_dir(entry->fd, TRASH_CONTENTS);
    return MIN(entry->contents_fd, 0);
}

int trash_entry_finish(struct trash_entry *entry)
{
    assert(entry->is_unfinished);
    AUTO_JSON json_t *about = allocated(json_object());
    int r = checked(entry->has_copies ? syncfs(entry->fd) : fsync(entry->contents_fd));

    if (r < 0)
        return r;
    json_set_text(about, "kind", KIND_NAMES[entry->kind]);
    json_set_text(about, "name", entry->name);
    json_set_text(about, "dir", entry->session_dir);
    json_set_text(about, "project", entry->project);
    json_set_count(about, "bytes", entry->bytes);
    json_set_count(about, "changes", entry->changes);
    r = store_json(entry->fd, ABOUT_NAME, about);
    if (r < 0)
        return r;
    r = sync_dir_and_parents(entry->fd);
    entry->is_unfinished = r < 0;
    return r;
}

int trash_entry_finish_with_steps(struct trash_entry *entry, const struct session *session,
                                  const struct buf *steps)
{
    const struct update_request request = {UPDATE_PRE_UNDO, (void *)steps->data,
                                           .count = steps->length / sizeof(struct update_step)};
    AUTO_JSON json_t *json = update_to_json(&request);
    struct session copy = *session;

    copy.dir_fd = entry->contents_fd;
    int r = manifest_write(&copy, true);
    if (r < 0)
        return r;
    r = store_json(entry->contents_fd, STEPS_NAME, json);
    if (r < 0)
        return r;
    return trash_entry_finish(entry);
}

int trash_entry_load_steps(const struct trash_entry *entry, struct update_storage *storage,
                           struct update_request *request)
{
    AUTO_JSON json_t *json = NULL;
    int r = load_json(entry->contents_fd, STEPS_NAME, &json);

    return r < 0 ? r : update_from_json(json, storage, request);
}
