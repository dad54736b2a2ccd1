/*
 * A real mount of $GYMFS for each test. The test starts in a scratch directory that holds an empty
 * project/, fills that, and mounts it on view/, with its session in state/session/.
 *
 * Every test ends with the same checks: the daemon exits cleanly, `gymfs fsck` finds no fault, and
 * the project is exactly what it was at the first mount, or at the last host_edited().
 */
#pragma once

#include "child.h"
#include "files.h"
#include "lib/json.h"

#define SESSION "state/session"
#define UPPER SESSION "/upper"

enum {
    NEVER_INJECTED = 77 /* the exit status of tests/support/faults/fault.c */
};

#define FS_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

int fixture_setup(void **state);
int fixture_teardown(void **state);

/* Where this program and its children may mount, with no other new privilege for the children. */
void enter_mount_namespace(void);

void mount_view(void);
/* With more arguments for `gymfs mount`. */
#define MOUNT_WITH(...) mount_view_with(ARGS(__VA_ARGS__))
void mount_view_with(const char *const *options);
/*
 * Beneath tests/support/faults/fault.c, which gets these arguments; daemon_pid() is then that
 * program's. It takes enter_mount_namespace(). Returns whether the view came to answer. Messages go
 * to "daemon-errors".
 */
bool mount_with_faults(const char *const *arguments, const char *const *options);
/* Unmounts, even if the daemon has died or does so on its way out, and returns its exit status. */
int unmount_with_faults(void);
void unmount_view(void);
/*
 * Unmounts and mounts with no options, which leaves both the kernel and the daemon with no cache.
 */
void remount_view(void);
/* SIGKILL. The dead mount stays, for the next mount_view() to clear. */
void kill_daemon(void);
pid_t daemon_pid(void);
void assert_fsck_clean(void);

/* Call after writing to project/ under a mounted view. Returns once the view must show it. */
void host_edited(void);
/* Has the daemon take a checkpoint. Returns whether it lived to do so. */
bool take_checkpoint(void);
/* What `gymfs status --json` prints, for the caller to release. */
json_t *view_status(void);
