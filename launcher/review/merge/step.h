/*
 * One step of a merge plan: writing its new entry, taking it, and taking it back. -ESTALE means
 * that the project's entry is no longer the one that the plan expects.
 */
#pragma once

#include "review/merge/merge_plan.h"

/* A step's two names, from their directory if they share one, so that it is looked up only once. */
struct step_site {
    int fd;
    const char *path;
    const char *temp_path;
    int own_fd; /* `fd` or negative */
};

#define AUTO_STEP_SITE AUTO(step_site_close)

struct step_site step_site_open(int project_fd, const struct step *step);
void step_site_close(struct step_site *site);

/* Checks that the project's entry is still the one that was reviewed. */
int step_check(int project_fd, const struct step *step);
/* Checks that the entry which a taken step has moved to its temporary name is the reviewed one. */
int step_check_displaced(int project_fd, const struct step *step);
/* Even after a failure, `step->taken` may say that there is something to take back. */
int step_take(const struct step_site *site, struct step *step);
int step_take_back(int project_fd, struct step *step);
/* Removes whatever has the temporary name. A step that is taken can then not be taken back. */
int step_remove_temp(int project_fd, struct step *step);
/* Gives a directory that the step created or made writable its final mode. */
int step_final_chmod(int project_fd, struct step *step);
/* Updates `step->after`, unless the user has edited the entry. Fails only for an I/O error. */
int step_refresh_after(int project_fd, struct step *step);

/* Like stat_data_matches(), but ignores what a rename does, and what goes on in a directory. */
bool is_same_entry(const struct stat_data *entry, const struct stat *st);
/* Brings `entry` up to date, if the project's entry at `path` has at most been moved since. */
int refresh_stat_data(int project_fd, const char *path, struct stat_data *entry);

/* write_temp.c */

/* Writes the step's new entry, whole, under its temporary name, and sets `step->after`. */
int step_write_temp(const struct merge_plan *plan, struct step *step);
/* Hashes a file's bytes or a symlink's target. The result is never 0, which stands for none. */
uint64_t content_hash(const char *bytes, size_t length);
