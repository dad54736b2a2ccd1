/* A session that several processes use at once: its manifest, its log, and reading it. */
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "overlay/changeset.h"
#include "overlay/update/update.h"
#include "overlay/view.h"
#include "session/control_client.h"
#include "session/event_log.h"
#include "session/session_dir.h"
#include "unit.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>

static struct session *start(const struct settings *settings)
{
    AUTO_FREE char *dir = path_join(getenv("HOME"), "session");
    AUTO_FREE char *project = path_join(getenv("HOME"), "project");
    struct session *session = NULL;

    assert_ok(make_dirs(project, 0755));
    assert_ok(session_start(dir, project, settings, &session));
    return session;
}

static struct session *open_again(void)
{
    AUTO_FREE char *dir = path_join(getenv("HOME"), "session");
    struct session *session = NULL;

    assert_ok(session_open(dir, &session));
    return session;
}

static void a_new_limit_keeps_what_was_stored_before_the_lock(UNUSED void **state)
{
    const struct limits limits = {.max[LIMIT_FILES] = 7, .chosen = 1U << LIMIT_FILES};
    struct session *run = start(&(struct settings){0});
    AUTO_SESSION struct session *early = open_again();

    session_release(&run);
    run = start(&(struct settings){.persist = true, .hide_ignored = true});
    session_release(&run);
    assert_ok(session_set_limits(early, &limits));
    AUTO_SESSION struct session *stored = open_again();
    assert_true(stored->persist && stored->hide_ignored);
    assert_int_equal(stored->limits.max[LIMIT_FILES], 7);
}

static int leased_lock;

static void store_newer_manifest(UNUSED int number)
{
    rename("newer", "session/" MANIFEST_NAME);
    close(leased_lock);
}

/* The lease stops the start at its lock, after it has first read the manifest. */
static void a_resume_with_new_settings_keeps_what_was_stored_before_the_lock(UNUSED void **state)
{
    struct session *run = start(&(struct settings){0});

    session_release(&run);
    assert_ok(link("session/" MANIFEST_NAME, "older"));
    run = start(&(struct settings){.hide_ignored = true});
    session_release(&run);
    assert_ok(rename("session/" MANIFEST_NAME, "newer"));
    assert_ok(rename("older", "session/" MANIFEST_NAME));
    sigaction(SIGIO,
              &(struct sigaction){.sa_handler = store_newer_manifest, .sa_flags = SA_RESTART},
              NULL);
    leased_lock = open("session/lock", O_RDONLY | O_CLOEXEC);
    assert_ok(fcntl(leased_lock, F_SETLEASE, F_RDLCK));
    run = start(&(struct settings){.persist = true});
    session_release(&run);
    AUTO_SESSION struct session *stored = open_again();
    assert_true(stored->persist && stored->hide_ignored);
}

static void add_event(const struct session *session, const char *event)
{
    AUTO_JSON json_t *fields = json_object();

    assert_ok(event_log_add(session, event, fields));
}

static void a_torn_log_line_damages_no_other(UNUSED void **state)
{
    AUTO_SESSION struct session *session = start(&(struct settings){0});

    put_file("session/log", "{\"event\":\"first\"}\n{\"event\":\"to");
    add_event(session, "next");
    AUTO_JSON json_t *events = event_log_read(session, NULL);
    assert_int_equal(json_array_size(events), 2);
    assert_true(event_is(json_array_get(events, 1), "next"));
}

static void one_process_at_a_time_rotates_the_log(UNUSED void **state)
{
    AUTO_SESSION struct session *session = start(&(struct settings){0});

    put_file("session/log", "");
    put_file("session/log.latest", "");
    assert_ok(truncate("session/log", 8 << 20));
    assert_ok(truncate("session/log.latest", 2 << 20));
    AUTO_CLOSE int rotating = open("session/log", O_RDWR | O_CLOEXEC);
    assert_ok(flock(rotating, LOCK_EX));
    add_event(session, "meanwhile");
    assert_int_equal(access("session/log.older", F_OK), -1);
    close_fd(&rotating);
    add_event(session, "after");
    assert_ok(access("session/log.older", F_OK));
    AUTO_JSON json_t *events = event_log_read(session, NULL);
    assert_int_equal(json_array_size(events), 2);
}

/* Stands in for a daemon that answers one request, and hangs up at once. */
static pid_t answer_once(const struct session *session, int error)
{
    AUTO_CLOSE int listener = control_listen(session);
    json_t *request = NULL;
    pid_t child = fork();

    if (child != 0)
        return child;
    poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1);
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    _exit(control_receive(client, &request) < 0 ||
          control_send(client, json_pack("{si}", "errno", error)) < 0);
}

static void a_session_that_cannot_be_paused_is_not_read(UNUSED void **state)
{
    AUTO_SESSION struct session *running = start(&(struct settings){0});
    AUTO_SESSION struct session *session = open_again();
    AUTO_CHANGESET struct changeset *changeset = NULL;
    pid_t daemon = answer_once(running, EIO);

    capture_stderr();
    int r = changeset_read(session, &changeset);
    assert_contains(captured_stderr(), "cannot pause");
    assert_int_equal(r, -EIO);
    assert_int_equal(process_wait(daemon), 0);
}

static void a_read_fails_if_the_session_changed_after_its_pause_expired(UNUSED void **state)
{
    const struct stat folder = {.st_mode = S_IFDIR | 0755};
    AUTO_SESSION struct session *running = start(&(struct settings){0});
    AUTO_SESSION struct session *session = open_again();
    AUTO_OVERLAY struct overlay *overlay = NULL;
    struct node *made = NULL;
    struct pause pause;

    assert_ok(overlay_open(running, OVERLAY_WRITE, &overlay));
    pid_t daemon = answer_once(running, 0);
    assert_ok(pause_begin(session, &pause));
    assert_int_equal(process_wait(daemon), 0);
    assert_ok(view_create(overlay, overlay->root, "new", &folder, NULL, &made));
    node_unref(overlay, made, 1);
    assert_false(pause_end(&pause));

    assert_ok(pause_begin(session, &pause));
    assert_true(pause_end(&pause));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_new_limit_keeps_what_was_stored_before_the_lock),
        scratch_test(a_resume_with_new_settings_keeps_what_was_stored_before_the_lock),
        scratch_test(a_torn_log_line_damages_no_other),
        scratch_test(one_process_at_a_time_rotates_the_log),
        scratch_test(a_session_that_cannot_be_paused_is_not_read),
        scratch_test(a_read_fails_if_the_session_changed_after_its_pause_expired),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
