#include "run/remote/server/remote_sandbox.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/remote/server/threads.h"
#include "session/event_log.h"

#include <string.h>
#include <sys/file.h>

static struct {
    pthread_mutex_t lock; /* is held while a sandbox is made */
    struct remote_settings settings;
    struct cloud_network network;
    struct remote_record record;
    int record_lock;
    _Atomic(struct remote_sandbox *) current; /* NULL until the recorded one has answered */
    struct remote_sandbox *woken;             /* by a take-over, which may have failed after that */
    bool may_have_work;
    atomic_bool has_ended;
    pthread_mutex_t keeping; /* a keep-alive after keep() would shorten the life again */
} life = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .keeping = PTHREAD_MUTEX_INITIALIZER, .record_lock = -1};

static struct remote_sandbox *sandbox_named(const struct cloud *cloud, const char *name, int *error)
{
    struct remote_sandbox *sandbox =
        NEW(struct remote_sandbox, .handle = {cloud, .name = xstrdup(name)});

    *error = cloud->init(&sandbox->handle);
    return sandbox;
}

static void log_event(const char *event)
{
    AUTO_JSON json_t *fields = allocated(json_pack("{ss ss ss*}", "cloud", life.record.cloud,
                                                   "name", life.record.name, "id", life.record.id));

    event_log_add(life.settings.session, event, fields);
}

static int save_record(enum remote_state state)
{
    const struct session *session = life.settings.session;

    life.record.state = state;
    if (life.record_lock < 0) {
        life.record_lock = remote_record_open_dir(life.record.name, true);
        flock(life.record_lock, LOCK_EX);
    }
    int r = remote_record_write(&life.record, session);
    return r < 0 ? fail_errno(r, "cannot note the remote sandbox in %s", session->dir) : 0;
}

static void forget(bool is_deleted)
{
    if (is_deleted) {
        remote_record_remove(life.record.name, life.settings.session);
    } else {
        remote_record_abandon(life.settings.session);
        remote_record_remove("", life.settings.session);
    }
    if (life.current)
        life.current->is_gone = true;
    life.current = life.woken = NULL;
    life.may_have_work = false;
    close_fd(&life.record_lock);
    remote_record_clear(&life.record);
}

/* With `may_appear`, the cloud may still be making it, so the next gym command looks again. */
static int delete_sandbox(struct remote_sandbox *sandbox, bool may_appear)
{
    int r = life.settings.cloud->destroy(&sandbox->handle);

    if (r == 0 && life.record.id)
        log_event("remote_deleted");
    if (r < 0 && r != -EKEYREJECTED)
        log_error("the sandbox %s may still be at %s, so the next gym command deletes it",
                  life.record.name, life.settings.cloud->title);
    /* A key that is refused has made nothing either. */
    forget((r == 0 && !may_appear) || (r == -EKEYREJECTED && !life.record.id));
    return r;
}

static void note_gone(void)
{
    log_event("remote_expired");
    forget(true);
}

static int create(void)
{
    const struct remote_settings *settings = &life.settings;
    int r;

    life.record = (struct remote_record){xstrdup(settings->cloud->name), remote_name_new(),
                                         .session_dir = xstrdup(settings->session->dir)};
    struct remote_sandbox *sandbox = sandbox_named(settings->cloud, life.record.name, &r);
    life.record.key_check = (uint16_t)sandbox->handle.key_hash;
    r = r ?: save_record(REMOTE_IN_USE);
    if (r < 0) {
        forget(true);
        return r;
    }
    r = settings->cloud->create(&sandbox->handle, settings->image, &life.network);
    if (r == -ENOENT)
        r = fail(-EIO, "%s has lost the sandbox as it was made; try again", settings->cloud->title);
    if (r == 0) {
        life.record.id = xstrdup(sandbox->handle.id);
        r = save_record(REMOTE_IN_USE);
    }
    if (r < 0) {
        struct log_capture capture;
        log_capture_begin(&capture);
        delete_sandbox(sandbox, !settings->cloud->has_time_to_live && !sandbox->handle.id &&
                                    (r == -EIO || r == -ECONNRESET || r == -ETIMEDOUT));
        free(log_capture_end(&capture));
        return r;
    }
    log_event("remote_made");
    life.current = sandbox;
    return 0;
}

/* To another account's key, a sandbox looks as if it were gone. */
static int find_recorded(const struct remote_record *record, struct cloud_sandbox *sandbox,
                         const char *path)
{
    int r = sandbox->cloud->find(sandbox);

    if (r != -ENOENT || record->key_check == (uint16_t)sandbox->key_hash)
        return r;
    return fail(-EKEYREJECTED,
                "the sandbox %s was made with another key or API address, and %s does not show "
                "it to these. Run gym with those; or, if the sandbox is gone, remove %s",
                record->id ?: record->name, sandbox->cloud->title, path);
}

/* This run may allow fewer hosts than the one that made the sandbox. */
static int take_over(void)
{
    const struct cloud *cloud = life.settings.cloud;
    int r;
    struct remote_sandbox *sandbox = sandbox_named(cloud, life.record.name, &r);

    AUTO_FREE char *path = xasprintf("%s/" REMOTE_DIR, life.record.session_dir);

    r = r ?: find_recorded(&life.record, &sandbox->handle, path);
    if (sandbox->handle.id) {
        life.woken = sandbox;
        life.record.key_check = (uint16_t)sandbox->handle.key_hash;
    }
    r = r ?: cloud->set_network(&sandbox->handle, &life.network);
    if (r == -ENOENT)
        note_gone();
    else if (r == 0)
        life.current = sandbox;
    return r == -ENOENT ? 0 : r;
}

int remote_sandbox_begin(const struct remote_settings *settings)
{
    const struct session *session = settings->session;
    struct cloud_sandbox trial = {.cloud = settings->cloud};
    int r = settings->cloud->init(&trial);

    if (r < 0)
        return r;
    settings->cloud->release(&trial);
    life.settings = *settings;
    if (remote_record_of_session(session, &life.record) < 0)
        return 0;
    if (strcmp(life.record.cloud, settings->cloud->name) != 0)
        return fail(-EBUSY,
                    "session %s still has changes in a sandbox of the mode %s; run it once in that "
                    "mode, which fetches them",
                    session->name, life.record.cloud);
    free(life.record.session_dir);
    life.record.session_dir = xstrdup(session->dir);
    life.may_have_work = true;
    return save_record(REMOTE_IN_USE);
}

int remote_sandbox_set_network(struct cloud_network *network)
{
    HOLD(&life.lock);
    int r = life.current ? life.settings.cloud->set_network(&life.current->handle, network) : 0;

    if (r < 0 && r != -ENOENT)
        return r;
    vec_free_items(&life.network.hosts);
    life.network = *network;
    *network = (struct cloud_network){0};
    return 0;
}

void remote_sandbox_note_command(void)
{
    HOLD(&life.lock);
    life.may_have_work = life.record.name;
}

bool remote_sandbox_may_have_work(void)
{
    HOLD(&life.lock);
    return life.may_have_work;
}

int remote_sandbox_get(const char *name, struct remote_sandbox **sandbox)
{
    HOLD(&life.lock);
    int r = life.has_ended ? fail(-ESHUTDOWN, "the run has ended") : 0;

    if (r == 0 && life.record.name && !life.current)
        r = take_over();
    if (r < 0)
        return r;
    if (name && (!life.current || strcmp(name, life.current->handle.name) != 0))
        return -ESTALE;
    r = life.current ? 0 : create();
    *sandbox = life.current;
    return r;
}

struct remote_sandbox *remote_sandbox_current(void)
{
    return life.current;
}

int remote_sandbox_check(struct remote_sandbox *sandbox)
{
    HOLD(&life.lock);
    if (life.has_ended)
        return fail(-ESHUTDOWN, "the run has ended");
    int r = sandbox->is_gone ? -ENOENT : life.settings.cloud->find(&sandbox->handle);

    if (r == -ENOENT && sandbox == life.current)
        note_gone();
    return r == -ENOENT ? -ESTALE : r;
}

void remote_sandbox_keep_alive(void)
{
    struct remote_sandbox *sandbox = life.current;

    pthread_mutex_lock(&life.keeping);
    int r = sandbox && !life.has_ended ? life.settings.cloud->keep_alive(&sandbox->handle) : 0;
    pthread_mutex_unlock(&life.keeping);
    if (r < 0)
        remote_sandbox_check(sandbox);
}

void remote_sandbox_note_state(enum remote_state state)
{
    HOLD(&life.lock);
    if (life.record.name)
        save_record(state);
}

static int keep(void)
{
    const struct cloud *cloud = life.settings.cloud;
    const struct session *session = life.settings.session;
    AUTO_FREE char *flag = session_flag(session);
    struct remote_sandbox *sandbox = life.current ?: life.woken;

    HOLD(&life.keeping);
    save_record(REMOTE_KEPT);
    int r = sandbox ? cloud->keep(&sandbox->handle) : -EIO;
    if (r == -ENOENT) {
        note_gone();
        return fail(-EIO, "the sandbox at %s is gone, and its last changes with it", cloud->title);
    }
    log_event("remote_kept");
    if (r < 0 && cloud->has_time_to_live)
        log_warning("%s could not be told to keep the sandbox, and may delete it within %d minutes",
                    cloud->title, CLOUD_TIME_TO_LIVE_S / 60);
    return fail(-EIO,
                "the last changes could not be fetched, so the sandbox %s is kept at %s, which may "
                "bill for it.\n  gym resume %s    fetches them\n  gym discard %s    deletes it, "
                "with the session",
                life.record.id ?: life.record.name, cloud->title, flag, flag);
}

int remote_sandbox_end(bool keeps)
{
    HOLD(&life.lock);
    int r = 0;

    life.has_ended = true;
    if (!life.record.name)
        return 0;
    if (keeps)
        return keep();
    struct remote_sandbox *sandbox =
        life.current ?: sandbox_named(life.settings.cloud, life.record.name, &r);
    /* The work is safe, so a sandbox that lingers does not fail the run. */
    if (r == 0)
        delete_sandbox(sandbox, false);
    return r;
}

int remote_sandbox_delete_recorded(const char *name)
{
    AUTO_REMOTE_RECORD struct remote_record record = {0};
    int r = remote_record_read(name, &record);
    const struct cloud *cloud = r < 0 ? NULL : cloud_named(record.cloud);
    struct cloud_sandbox sandbox = {cloud, .name = record.name};

    if (!cloud || record.state != REMOTE_SPENT)
        return fail(-ENOENT, "gym has no spent sandbox %s", name);
    r = cloud->init(&sandbox);
    if (r < 0)
        return r;
    AUTO_FREE char *path = remote_record_dir(name);
    r = record.key_check == (uint16_t)sandbox.key_hash ? 0 : find_recorded(&record, &sandbox, path);
    r = r ?: cloud->destroy(&sandbox);
    cloud->release(&sandbox);
    if (r == 0)
        remote_record_remove(name, NULL);
    return r;
}
