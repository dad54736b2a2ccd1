/*
 * Carrying out what the user has chosen. The choices were made without a lock, so they are checked
 * against a fresh review first. If any change is no longer what was shown, nothing is done.
 */
#pragma once

#include "review/ui/screen/file_list.h"

/* What is to become of one file. It may be both merged and dropped, each in part. */
struct outcome {
    const char *path;
    struct listed_file *file;
    bool merges;
    bool drops;
    struct buf settled; /* the merged text of a conflict that was settled by line */
    struct buf view;    /* if only lines are dropped: the text that was shown */
    struct buf rest;    /* and what is left of it */
    mode_t rest_mode;
};

DEFINE_VEC(outcome_vec, struct outcome);

struct applied {
    size_t merged;
    size_t dropped;
};

/*
 * Merges what is taken, and then drops what is dropped, by way of the trash. It clears the choices
 * that it has carried out. In any case the list must be read anew afterwards. Logs its failures.
 */
int choices_apply(struct file_list *shown, struct applied *applied);
/* Its second half (drop_choices.c), under the review lock. `outcomes` are sorted by path. */
int outcomes_drop(struct session *session, const struct outcome_vec *outcomes, size_t *count);
