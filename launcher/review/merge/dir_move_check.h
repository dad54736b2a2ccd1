/*
 * Whether one rename may give a directory another name, as far as that depends on the project and
 * on the files in it that the session does not know, such as hidden ones.
 */
#pragma once

#include "git/ignore.h"
#include "review/changes/sensitive/sensitive.h"

struct dir_move_check {
    const struct review *review;
    const char *from;
    const char *to;

    /* The rest is loaded for the first file. */
    bool is_loaded;
    bool has_bad_settings;
    bool in_nested_repository; /* either name is */
    struct sensitive sensitive;
    struct patterns hiding[3];
    struct repository repository;
    struct ignore ignore_before;
    struct ignore ignore_after;
    char *existing_parent; /* the nearest directory above `to` */
    struct tracked_files *tracked;
};

/* Set the first three fields, and leave the rest as zeros. */
#define AUTO_DIR_MOVE_CHECK AUTO(dir_move_check_clear)

/* Whether both names are on one mount, which a rename cannot leave. */
bool dir_move_check_mount(const struct dir_move_check *check);
/*
 * Whether the entry at `path`, beneath `from`, would be no less hidden or ignored under its new
 * name, and not sensitive.
 */
bool dir_move_check_entry(struct dir_move_check *check, const char *path);
/* The same for an ignored file that the session knows, and that the merge has not chosen. */
bool dir_move_check_ignored(struct dir_move_check *check, const char *path);
/*
 * The same for an entry that an undo takes back to where it came from. `carried` is what the merge
 * knew of it. Only what has been hidden since is held to the rule.
 */
bool dir_move_check_return(struct dir_move_check *check, const char *path,
                           const struct stat_data *carried);
void dir_move_check_clear(struct dir_move_check *check);

/* Appends all that is beneath those of `paths` that are directories in the project. */
int dir_move_list_beneath(int project_fd, struct strvec *paths);
