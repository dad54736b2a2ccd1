/*
 * Moving branches without loss. gym knows its own commits from a branch's reflog, where it signs
 * each move with the session's name and age; a commit that came by any other move is the user's,
 * even if the session has built on it since.
 */
#pragma once

#include "lib/vec.h"
#include "review/export/repo_export.h"

enum ref_update_state {
    REF_UPDATE_DUE,
    REF_UPDATE_NEEDLESS,
    REF_UPDATE_REFUSED,
};

struct ref_update {
    char *ref;
    const char *old;    /* NULL if the branch is new */
    char *last;         /* where gym last put it, or NULL */
    struct strvec kept; /* the ids of the commits that must stay on it */
    bool has_autocommits;

    char *new;
    char *contents; /* in words */
    enum ref_update_state state;
};

/* The ref of gym/NAME, with `suffix` after that, for the caller to free. */
char *ref_update_ref_name(const struct repo_export *export, const char *suffix);
/* A move of that ref, which has yet to get its destination. */
struct ref_update *ref_update_new(const struct repo_export *export, const char *suffix);
void ref_update_free(struct ref_update *update);
/* Logs why the branch cannot go to `update->new`. */
int ref_update_check(const struct repo_export *export, const struct ref_update *update);
/* Takes the move over, and decides its state. Logs a refusal. */
void ref_updates_add(struct repo_export *export, struct ref_update *update, const char *new,
                     const char *contents);
bool ref_updates_have_refusal(const struct repo_export *export);
/* Delivers the objects, `extras` among them, and moves the branches. Logs its failures. */
int ref_updates_apply(const struct repo_export *export, const struct buf *extras);
/* Adds a line to the report for each branch that is in place. */
void ref_updates_report(const struct repo_export *export);
