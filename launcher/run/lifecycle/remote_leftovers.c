/* Deletes the remote sandboxes that no gym command is looking after, once their work is safe. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/process.h"
#include "run/lifecycle/lifecycle.h"
#include "session/remote_record.h"

#include <fcntl.h>

enum {
    /* So that gym stays quick and quiet while the cloud is out of reach. */
    RETRY_PAUSE_S = 10 * 60,
    QUIET_MS = 2000,
};

static int delete_sandbox(const struct remote_record *record)
{
    AUTO_FREE char *program = NULL;

    return program_beside("gym-remote", &program)
               ?: process_call(
                      &(struct spawn_options){.argv = WORDS(program, "delete", record->name),
                                              .fds = {-1, -1, STDERR_FILENO}});
}

/* A run fetches at its start, and deletes the sandbox at its end. */
static _Noreturn void run_nothing(const struct remote_record *record, const struct session *session)
{
    struct run run = {.options = {RUN_FETCH, .session.dir = session->dir, .dir = session->project,
                                  .has_dir = true, .only_dir = true, .quiet = true}};
    int null = open("/dev/null", O_RDWR);

    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    settings_flags_set(&run.options.settings, "--mode", record->cloud);
    argv_add(&run.options.command, WORDS("/bin/sh", "-c", ":"));
    _exit(run_start(&run, NULL));
}

static int fetch_and_delete(const struct remote_record *record)
{
    AUTO_SESSION struct session *session = session_open_quietly(record->session_dir);
    AUTO_FREE char *own_dir = remote_record_dir(record->name);

    if (!session)
        return fail(-ENOENT,
                    "the session %s is missing; bring it back, or delete its sandbox yourself and "
                    "remove %s",
                    record->session_dir, own_dir);
    fprintf(stderr, "Fetching what a killed run of session %s has left in its remote sandbox.\n",
            session->name);
    pid_t child = checked(fork());
    if (child == 0)
        run_nothing(record, session);
    return child < 0 ? child : process_wait(child);
}

/* Returns whether the sandbox is this command's to look after. */
static bool claim(const char *name, struct remote_record *record)
{
    AUTO_CLOSE int dir_fd = remote_record_open_dir(name, false);

    if (remote_record_read(name, record) < 0)
        return false;
    int r = record->state == REMOTE_ENDING
                ? lock_await(dir_fd, QUIET_MS, "fetching from a remote sandbox")
                : lock_try(dir_fd);
    remote_record_clear(record);
    if (r < 0 || remote_record_read(name, record) < 0 ||
        (record->state == REMOTE_KEPT && access(record->session_dir, F_OK) == 0) ||
        labs(time(NULL) - record->tried) < RETRY_PAUSE_S)
        return false;
    record->tried = time(NULL);
    return remote_record_write(record, NULL) == 0;
}

void remote_leftovers_clean_up(void)
{
    AUTO_OWNED struct strvec names = {0};

    remote_records_list(&names);
    VEC_EACH (const char *, name, &names) {
        AUTO_REMOTE_RECORD struct remote_record record = {0};
        if (claim(name, &record) && (record.state == REMOTE_SPENT ? delete_sandbox(&record)
                                                                  : fetch_and_delete(&record)) != 0)
            log_warning("the sandbox %s of the mode %s is not deleted, and may be billed",
                        record.id ?: record.name, record.cloud);
    }
}
