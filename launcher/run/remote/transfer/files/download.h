/* Brings remote changes that the listing shows into the view, in one round trip or none. */
#pragma once

#include "run/remote/transfer/transfer.h"

/*
 * `changes` has each record after its parent. One that the view refuses gets an `error`. One that
 * the remote side did not send as listed stays `is_wanted`. With `one_by_one`, a file that cannot
 * be read does not keep others from being sent.
 */
int download(struct transfer *transfer, const struct record_vec *changes, bool one_by_one);
