/*
 * The changes that the screen lists, and what the user has chosen to do with each. A choice holds
 * only for the change as it was when the choice was made.
 */
#pragma once

#include "review/changes/review.h"

enum choice {
    CHOICE_OPEN, /* it stays in the session */
    CHOICE_TAKE,
    CHOICE_DROP,
    CHOICE_PARTS, /* of a file: its lines have choices of their own */
};

struct listed_file {
    struct change *change;
    enum choice choice;
    struct buf parts; /* with CHOICE_PARTS: a choice for each part; see file_parts.h */
    uint64_t digest;  /* of the texts that were last shown, or 0 */
    bool is_settled;  /* with CHOICE_PARTS: it is a conflict, and each place has got a side */
    bool is_unlocked; /* it is guarded, and the user has pressed the key for that */
};

DEFINE_VEC(listed_file_vec, struct listed_file);

struct file_list {
    struct review review;
    struct listed_file_vec files; /* by group, and then by path */
};

/* Returns a list whose review the caller fills in, before file_list_fill(). */
struct file_list *file_list_new(void);
void file_list_fill(struct file_list *list);
void file_list_release(struct file_list **list);
/* Moves the choices whose changes are still the same. Appends the paths of the others to `lost`. */
void file_list_carry_over(struct file_list *from, struct file_list *to, struct strvec *lost);
size_t file_list_count_chosen(const struct file_list *list);

/* Sets the choice for the whole file. */
void file_choose(struct listed_file *file, enum choice choice);
/* The choice as people see it: a settled conflict is taken. */
enum choice file_shown_choice(const struct listed_file *file);
/* Whether taking the change needs a key of its own: it is sensitive, or was cut short. */
bool file_is_guarded(const struct listed_file *file);

/* A *stamp* is a hash of stat data, which tells without reading a file whether it has changed. */

/* Covers the session's version. */
uint64_t stamp_of_view(const struct change *change);
/* Covers its base too. */
uint64_t stamp_of_change(struct change *change);
/* Covers all that a choice rests on: also the group, and the project's side of a conflict. */
uint64_t stamp_of_choice(struct change *change);
