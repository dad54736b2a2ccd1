/*
 * Walks the view, and finds what an upload has to send. All goes up that git tracks or does not
 * ignore, going by the view and by the real project, except for untracked dependency folders.
 */
#pragma once

#include "run/remote/transfer/transfer.h"

/*
 * Sets `seen` and `is_offered` in every record, and appends those with a change, each after its
 * parent. One that is not offered is to be deleted.
 */
int scan_view(struct transfer *transfer, struct record_vec *changes);
