/*
 * The rules of a multi-user file system hold for what comes from the project. Each trial makes one
 * call, as one user, on one entry of the view and of a plain copy: the outcome must be the same,
 * and so must the owners, modes and link counts afterwards, and which times have moved.
 *
 * An ordinary user is every caller and every owner.
 */
#include "fixture.h"
#include "lib/alloc.h"
#include "model.h"
#include "posix_calls.h"
#include "seeds.h"
#include "tree.h"

#include <grp.h>
#include <sys/sysmacros.h>

enum {
    TRIES_OF_A_TYPED_CALL = 6
};

/* What the session has done to the entry before the trial. */
enum past {
    UNTOUCHED,
    TOUCHED,
    MOVED_AND_BACK,
    COPIED,
    MADE_ANEW,
    PASTS,
};

struct trial {
    const struct call *call;
    mode_t mode; /* with the type */
    gid_t group;
    mode_t dir_mode;
    enum past past;
    uid_t caller;
};

DEFINE_VEC(trial_vec, struct trial);

static const mode_t types[] = {S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR};
static struct trial_vec trials;
static int scratch_fd;
static bool is_root;

static void add_trial(const struct call *call, mode_t type)
{
    static const mode_t modes[] = {0644, 0755, 0770, 0555, 01777, 02666, 02777, 06777, 04766};
    static const mode_t dir_modes[] = {0755, 0775, 0777, 01777, 01777, 02777};
    static const uid_t callers[] = {0, OWNER, OWNER, MEMBER, STRANGER};
    struct trial *trial = xzalloc(sizeof *trial);

    trial->call = call;
    trial->mode = type | PICK(modes) | (S_ISDIR(type) ? S_IXUSR : 0);
    trial->group = random_upto(3) ? TEAM : OTHERS;
    trial->dir_mode = PICK(dir_modes);
    trial->past = random_upto(2) ? UNTOUCHED : random_upto(PASTS);
    trial->caller = PICK(callers);
    /* This is EPERM on a disk, but the kernel sends it as it sends a write's loss of the bit. */
    if (strcmp(call->name, "keep_owner") == 0 && trial->caller != OWNER && !(trial->mode & S_IXGRP))
        trial->mode &= ~(mode_t)S_ISGID;
    vec_push(&trials, trial);
}

static void draw_trials(void)
{
    vec_free_items(&trials);
    for (const struct call *call = calls; call->name; call++) {
        for (size_t i = 0; call->type && i < TRIES_OF_A_TYPED_CALL; i++)
            add_trial(call, call->type);
        for (size_t i = 0; !call->type && i < LENGTH(types); i++) {
            if (is_root || types[i] != S_IFCHR)
                add_trial(call, types[i]);
        }
    }
}

static char *describe_trial(const struct trial *trial)
{
    return xasprintf("%s by %u on mode %o, group %u, past %d, in mode %o", trial->call->name,
                     trial->caller, trial->mode, trial->group, trial->past, trial->dir_mode);
}

static void make_old(const char *path)
{
    OK(utimensat(AT_FDCWD, path, (struct timespec[]){{100, 1}, {200, 2}}, AT_SYMLINK_NOFOLLOW));
}

static void make_entry(const char *path, mode_t mode, uid_t owner, gid_t group)
{
    if (S_ISREG(mode))
        put(path, path);
    else if (S_ISDIR(mode))
        OK(mkdir(path, 0700));
    else if (S_ISLNK(mode))
        OK(symlink("nowhere", path));
    else
        OK(mknod(path, mode, makedev(240, 1)));
    if (is_root)
        OK(lchown(path, owner, group));
    if (!S_ISLNK(mode))
        OK(chmod(path, mode & ALLPERMS));
    make_old(path);
}

static void enter(const char *root, size_t number)
{
    AUTO_FREE char *dir = xasprintf("%s/%zu", root, number);

    OK(fchdir(scratch_fd));
    OK(chdir(dir));
}

static void lay_out(const char *root)
{
    VEC_EACH (const struct trial *, trial, &trials) {
        AUTO_FREE char *dir = xasprintf("%s/%zu", root, trial_at);
        make_entry(dir, S_IFDIR | trial->dir_mode, MEMBER, TEAM);
        enter(root, trial_at);
        make_entry("it", trial->mode, OWNER, trial->group);
        make_entry("rival", (trial->mode & S_IFMT) | 0755, STRANGER, OTHERS);
        make_entry("away", S_IFDIR | 0777, 0, 0);
        make_old(".");
        OK(fchdir(scratch_fd));
    }
}

static void apply_past(const struct trial *trial)
{
    if (trial->past == TOUCHED) {
        make_old("it");
    } else if (trial->past == MOVED_AND_BACK) {
        OK(rename("it", "new"));
        OK(rename("new", "it"));
    } else if (trial->past == COPIED && !S_ISDIR(trial->mode)) {
        OK(link("it", "new"));
        OK(unlink("new"));
    } else if (trial->past == MADE_ANEW) {
        OK(remove("it"));
        make_entry("it", trial->mode, OWNER, trial->group);
    }
}

static void prepare(const char *root)
{
    VEC_EACH (const struct trial *, trial, &trials) {
        enter(root, trial_at);
        apply_past(trial);
    }
    OK(fchdir(scratch_fd));
    /* The kernel now has all the attributes cached that the calls will outdate. */
    struct entry_vec cached = tree_read(root, TREE_STATUS);
    tree_clear(&cached);
}

static void become(uid_t user)
{
    if (!is_root)
        return;
    OK(seteuid(0));
    OK(setgroups(user == OWNER || user == MEMBER, &(gid_t){TEAM}));
    OK(setegid(user));
    OK(seteuid(user));
}

static char *outcome_in(const char *root, size_t number, const struct trial *trial)
{
    enter(root, number);
    become(trial->caller);
    long result = trial->call->make();
    char *outcome = result < 0 ? xstrdup(strerrorname_np(errno)) : xasprintf("%ld", result);
    become(0);
    OK(fchdir(scratch_fd));
    return outcome;
}

static bool differs(const struct trial *trial, const char *expected, const char *found)
{
    AUTO_FREE char *description = describe_trial(trial);

    if (strcmp(expected, found) == 0)
        return false;
    print_error("%s\n  on disk: %s\n  in view: %s\n", description, expected, found);
    return true;
}

static int count_other_outcomes(void)
{
    int count = 0;

    VEC_EACH (const struct trial *, trial, &trials) {
        AUTO_FREE char *expected = outcome_in("plain", trial_at, trial);
        AUTO_FREE char *found = outcome_in("view", trial_at, trial);
        count += differs(trial, expected, found);
    }
    return count;
}

static char *describe_time(struct timespec time, struct timespec start)
{
    if (time.tv_sec < SET_TIMES_END)
        return xasprintf("%ld.%ld", time.tv_sec, time.tv_nsec);
    return xstrdup(is_before(time, start) ? "as before" : "moved");
}

static char *describe_entry(const struct entry *entry, struct timespec start)
{
    const struct stat *st = &entry->st;
    AUTO_FREE char *modified = describe_time(st->st_mtim, start);
    AUTO_FREE char *changed = describe_time(st->st_ctim, start);

    return xasprintf("%s mode %o, owner %u:%u, links %ju, device %jx, mtime %s, ctime %s",
                     entry->path, st->st_mode, st->st_uid, st->st_gid, (uintmax_t)st->st_nlink,
                     st->st_rdev, modified, changed);
}

static int count_other_entries(const struct entry_vec *plain, const struct entry_vec *view,
                               struct timespec start)
{
    int count = 0;

    assert_int_equal(plain->count, view->count);
    VEC_EACH (const struct entry *, entry, plain) {
        AUTO_FREE char *expected = describe_entry(entry, start);
        AUTO_FREE char *found = describe_entry(view->items[entry_at], start);
        count += differs(trials.items[strtoul(entry->path, NULL, 10)], expected, found);
    }
    return count;
}

static void mount_for_everyone(void)
{
    MOUNT_WITH("--xattrs", is_root ? "--allow-other" : NULL);
}

static void calls_do_what_they_do_on_disk(void **state)
{
    scratch_fd = open_file(".", O_PATH);
    is_root = geteuid() == 0;
    seed_random(seed_of(state));
    draw_trials();
    OK(mkdir("plain", 0755));
    lay_out("plain");
    lay_out("project");
    mount_for_everyone();
    prepare("plain");
    prepare("view");

    struct timespec start = next_file_time();
    int other_outcomes = count_other_outcomes();
    AUTO_TREE struct entry_vec plain = tree_read("plain", TREE_CONTENTS);
    AUTO_TREE struct entry_vec view = tree_read("view", TREE_CONTENTS);
    assert_int_equal(other_outcomes + count_other_entries(&plain, &view, start), 0);
    assert_trees(ALIKE, &plain, &view);

    unmount_view();
    mount_for_everyone();
    AUTO_TREE struct entry_vec remounted = tree_read("view", TREE_CONTENTS);
    assert_trees(IDENTICAL, &view, &remounted);
}

int main(void)
{
    const struct CMUnitTest test = FS_TEST(calls_do_what_they_do_on_disk);

    return run_for_seeds(&test, quick_or_soak(1, 60));
}
