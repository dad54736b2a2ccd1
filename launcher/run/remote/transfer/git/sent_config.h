/* The few settings of git that go up. None of them can hold a credential or a command. */
#pragma once

#include "run/remote/transfer/git/repo_pair.h"

/* Appends the commands that give the remote user's git the user's name and email. */
void git_add_user_config(const struct transfer *transfer, struct buf *text);
/* Appends the commands that set a new remote repository up like the view's. */
void git_add_repo_config(struct repo_pair *pair, struct buf *text);
/* Appends the commands that give files the view's skip-worktree and assume-unchanged bits. */
void git_add_index_flags(const struct repo_pair *pair, struct buf *text);
