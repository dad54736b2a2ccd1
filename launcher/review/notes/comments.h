/* The user's comments on a session's changes, which wait there for the agent's next prompt. */
#pragma once

#include "session/session.h"

struct comment {
    char *path;
    size_t line; /* of the last quoted line, from 1; 0 for a comment on the whole file */
    char *quote; /* the lines that it is about, as a patch has them; or "" */
    char *text;
};

DEFINE_VEC(comment_vec, struct comment);

#define AUTO_COMMENTS AUTO(comments_clear)

/* Appends the comments, the oldest first. */
void comments_read(const struct session *session, struct comment_vec *comments);
/* Removes the comments that equal one of `old`, and adds `new` if not NULL. Logs its failures. */
int comments_replace(const struct session *session, const struct comment_vec *old,
                     const struct comment *new);
/* The comments in words for an agent, for the caller to free. */
char *comments_as_prompt(const struct comment_vec *comments);
void comments_clear(struct comment_vec *comments);
