/*
 * Moving branches without loss. gym knows its own commits from a branch's reflog, where it signs
 * each move with the session's name and age; a commit that came by any other move is the user's,
 * even if the session has built on it since.
 */
#pragma once

#include "review/export/repo_export.h"

enum move_state {
    MOVE_DUE,
    MOVE_NEEDLESS,
    MOVE_REFUSED,
};

struct move {
    char *ref;
    const char *old; /* NULL if the branch is new */
    char *last;      /* where gym last put it, or NULL */
    struct vec kept; /* the ids of the commits that must stay on it */
    bool has_snapshots;

    char *new;
    char *contents; /* in words */
    enum move_state state;
};

/* The ref of gym/NAME, with `suffix` after that, for the caller to free. */
char *move_ref_name(const struct branch_job *job, const char *suffix);
/* A move of that ref, which has yet to get its destination. */
struct move *move_new(const struct branch_job *job, const char *suffix);
void move_free(struct move *move);
/* Logs why the branch cannot go to `move->new`. */
int move_check(const struct branch_job *job, const struct move *move);
/* Takes the move over, and decides its state. Logs a refusal. */
void moves_add(struct branch_job *job, struct move *move, const char *new, const char *contents);
bool moves_have_refusal(const struct branch_job *job);
/* Delivers the objects, `extras` among them, and moves the branches. Logs its failures. */
int moves_apply(const struct branch_job *job, const struct buf *extras);
/* Adds a line to the report for each branch that is in place. */
void moves_report(const struct branch_job *job);
