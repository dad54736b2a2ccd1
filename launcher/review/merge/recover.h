/* Ends a merge or an undo that was cut short. */
#pragma once

#include "session/session.h"

/*
 * Finishes it if the project still allows that, and else takes it back; then says which. Does
 * nothing if none is pending. Fails only if the project stays half done. Needs the turn. Logs its
 * failures.
 */
int merge_recover(struct session *session);
