#include "fault_injection.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "seeds.h"

#include <sys/mount.h>
#include <sys/vfs.h>

enum {
    SAMPLES = 2,
    SAMPLED_POINTS = 9, /* about as many calls as any scenario makes of a kind */
};

static const struct fault FAULTS[] = {
    {"fail", false, EIO},      {"fail", true, EIO},      {"full", true, ENOSPC},
    {"read", false, EIO},      {"files", false, EMFILE}, {"files", true, EMFILE},
    {"memory", false, ENOMEM}, {"alloc", false, ENOMEM},
};

static struct injection under_way;

/* Thousands of sessions are made, synced and deleted, and the disk is not the subject. */
int faults_setup(UNUSED void **state)
{
    enter_mount_namespace();
    return getenv("TMPDIR") ? mount("tmpfs", getenv("TMPDIR"), "tmpfs", 0, NULL) : 0;
}

static void show(const char *path)
{
    AUTO_BUF struct buf text = {0};

    if (read_file(AT_FDCWD, path, MIB, &text) == 0)
        print_error("%s", text.data);
}

int faults_teardown(void **state)
{
    if (under_way.fault) {
        print_error("# at point %d of %s%s:\n", under_way.at, under_way.fault->mode,
                    under_way.fault->is_lasting ? ", lasting" : "");
        show("injected");
        show("daemon-errors");
        under_way.fault = NULL;
        umount2("view", MNT_FORCE); /* the failed test may have left files open */
        unmount_with_faults();
    }
    return fixture_teardown(state);
}

bool mount_for(struct injection injection)
{
    AUTO_FREE char *at = xasprintf("%d", injection.at);

    return mount_with_faults(ARGS("--while", "on", "--log", "injected",
                                  injection.fault->is_lasting ? "--lasting" : "--",
                                  injection.fault->mode, at),
                             ARGS("--xattrs"));
}

void faults_on(void)
{
    put("on", "");
}

bool faults_off(void)
{
    OK(unlink("on"));
    /* The daemon may be in a call that is about to fail. It answers this only afterwards. */
    statfs("view", &(struct statfs){0});
    return exists("injected");
}

static bool try_point(const struct scenario *scenario, trial *run, struct injection injection)
{
    under_way = injection;
    bool was_injected = run(scenario, injection);
    fixture_teardown(NULL);
    fixture_setup(NULL);
    under_way.fault = NULL;
    return was_injected;
}

static int try_all_points(const struct scenario *scenario, trial *run, const struct fault *fault)
{
    int count = 0;

    while (try_point(scenario, run, (struct injection){fault, count + 1}))
        count++;
    return count;
}

static void try_sample(const struct scenario *scenario, trial *run)
{
    uint64_t random_state = hash_string(scenario->name);

    for (int i = 0; i < SAMPLES; i++, random_state = hash_number(random_state)) {
        struct injection injection = {&FAULTS[random_state % LENGTH(FAULTS)],
                                      1 + (random_state >> 8) % SAMPLED_POINTS};
        try_point(scenario, run, injection);
    }
}

void inject_in_turn(const struct scenario *scenario, trial *run)
{
    bool is_soak = quick_or_soak(false, true);
    int count = 0;

    for (const struct fault *fault = FAULTS; fault < FAULTS + LENGTH(FAULTS); fault++) {
        bool is_wanted =
            scenario->in_full && !fault->is_lasting && strcmp(scenario->in_full, fault->mode) == 0;
        count += is_soak || is_wanted ? try_all_points(scenario, run, fault) : 0;
    }
    if (is_soak)
        print_message("# %s: %d points\n", scenario->name, count);
    else
        try_sample(scenario, run);
    assert_true(count > 0 || !(is_soak || scenario->in_full));
}
