/* The user's account and HOME in the sandbox, and the other directory that the session keeps. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "run/spec/parts.h"
#include "session/session_dir.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

/* The host's passwd and group files name other people, and lack an account from LDAP. */
static void add_account(struct sandbox_spec *spec)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *name = user ? user->pw_name : "user";
    const struct group *group = getgrgid(getegid());
    AUTO_FREE char *users =
        xasprintf("%s:x:%u:%u::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", name, spec->uid,
                  spec->gid, spec->home);
    AUTO_FREE char *groups =
        xasprintf("%s:x:%u:\nnogroup:x:65534:\n", group ? group->gr_name : "user", spec->gid);

    spec_set_env(spec, "USER", name);
    spec_set_env(spec, "LOGNAME", name);
    spec_mount(spec, MOUNT_DATA_RO, users, "/etc/passwd");
    spec_mount(spec, MOUNT_DATA_RO, groups, "/etc/group");
}

/* A variable that the host lacks stays unset, because some tools move their files if it is set. */
static void add_xdg_dirs(struct sandbox_spec *spec)
{
    for (enum user_dir kind = USER_CONFIG; kind <= USER_STATE; kind++) {
        const char *dir = getenv(user_dir_variable(kind));
        if (!dir || *dir != '/')
            continue;
        spec_set_env(spec, user_dir_variable(kind), dir);
        spec_add_empty_graft(spec, dir);
    }
}

void spec_add_home(struct sandbox_spec *spec)
{
    AUTO_FREE char *spelled = user_path(USER_HOME, "");

    spec->home = user_home();
    bool is_found = spec->home && spelled && *(env_get("HOME") ?: "/") == '/';
    if (spec->home)
        spec_copy_symlinks(spec, spelled);
    else
        spec->home = xstrdup("/home/user");
    spec_mount(spec, MOUNT_HOME, NULL, spec->home);
    /* Tools write this path into the project, so it keeps the spelling that it has on the host. */
    bool has_symlinks = spec->caps.own_root && !spec->caps.has_image;
    spec_set_env(spec, "HOME",
                 has_symlinks && is_found ? env_get("HOME") ?: spec->home : spec->home);
    add_account(spec);
    add_xdg_dirs(spec);
}

/* A parent in a dot directory of HOME is kept apart, so that the summary names its files. */
static bool needs_keeping(const struct sandbox_spec *spec, const char *parent)
{
    const struct mount *holder = spec_mount_holding(spec, parent);

    /* Without a root of its own, a sandbox has plain directories above the view. */
    if (!spec->caps.own_root && !(holder && holder->kind == MOUNT_TMPFS))
        return !holder || !is_view(holder);
    if (holder && holder->kind == MOUNT_HOME)
        return is_in_dot_dir(parent, spec->home);
    if (holder && holder->kind == MOUNT_TMPFS)
        return strcmp(holder->target, parent) != 0;
    /* An image has files of its own anywhere on its root, and /etc steers every program. */
    return !holder && !spec->caps.has_image && !path_is_within("/etc", parent);
}

char *spec_kept_parent(const struct sandbox_spec *spec)
{
    AUTO_FREE char *parent = path_dirname(spec->project);

    return needs_keeping(spec, parent) ? TAKE_PTR(parent) : NULL;
}

void spec_add_kept_parent(struct sandbox_spec *spec)
{
    AUTO_FREE char *parent = spec_kept_parent(spec);
    const struct mount *holder = parent ? spec_mount_holding(spec, parent) : NULL;

    /* Without a root of its own, the mount only gives HOME's view a symlink to the directory. */
    if (parent && (spec->caps.own_root ||
                   (holder && holder->kind == MOUNT_HOME && strcmp(parent, spec->home) != 0)))
        spec_mount(spec, MOUNT_PARENT, NULL, parent);
}
