/* Makes what a plan has written so far outlast a power cut. These log their failures. */
#pragma once

#include "review/merge/merge_plan.h"

/* In the project and in the plan's folder. */
int merge_plan_sync(const struct merge_plan *plan);
/*
 * The session's side of each merged change, which the agent need never have synced. Half of it, or
 * one that came back from before the settling, would show as a change against what has landed.
 */
int merge_plan_sync_session(const struct merge_plan *plan);
