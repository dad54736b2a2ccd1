/*
 * What the view's repository becomes once it has the remote changes. A ref that both sides have
 * moved apart stays as the view has it, and the remote one gets a name beside it.
 */
#pragma once

#include "run/remote/transfer/git/repo_pair.h"

/* The view must have the remote objects. Fills in the empty `merged`, and tells of conflicts. */
void merge_refs(struct repo_pair *pair, struct snapshot *merged);
