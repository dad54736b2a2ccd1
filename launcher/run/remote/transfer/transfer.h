/*
 * The state of gym-transfer, which its parts share. docs/internals/transfer.md has the design.
 * Unless a header says otherwise, functions here log their failures, but for -ESTALE and -EAGAIN
 * (remote_script.h).
 */
#pragma once

#include "overlay/secrets/secret_rules.h"
#include "run/remote/transfer/records.h"
#include "run/remote/work_trees.h"

/* In the remote project, while an upload is unpacked. */
#define STAGING_NAME ".gym-upload"
/* Follows the name under which the remote side of a conflict is kept. */
#define CONFLICT_SUFFIX ".remote"
/* What the remote repository has in place of a secret's blob. */
#define WITHHELD_TEXT "gym has not uploaded this version of the file, since it may hold a secret.\n"

/* What is known of one remote sandbox, beside the records. All zeros is nothing. */
struct remote_tree {
    bool is_listed;
    bool has_no_project;
    bool needs_mark;
    bool has_new_folders; /* those that stay remote differ from the last listing's */
    bool has_no_git;
    bool is_drop_told;         /* that a read-only view takes no change */
    bool is_gap_told;          /* that the listing cannot reach some paths */
    char checksum[16];         /* of the listing that it has saved; "" if there is none */
    time_t clock;              /* its time at the last listing */
    struct timespec last_scan; /* when the view was last read for an upload, by this clock */
};

struct transfer {
    char *project;
    int project_fd;
    dev_t device; /* the view's; any other is a mount inside it */
    bool is_read_only;
    mode_t umask;
    int sockets_fd;
    struct patterns large;
    struct secret_rules secrets;
    struct work_trees view_trees;
    struct records records;
    struct remote_tree remote;

    uint64_t uploads;        /* how many have begun */
    uint64_t newest_command; /* the upload after which it started; 0 if none runs */
    unsigned notices;        /* about single paths, in this request */
};
