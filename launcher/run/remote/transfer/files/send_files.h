/* Sends the changes of a scan as one archive, which the remote side unpacks before it uses it. */
#pragma once

#include "run/remote/transfer/progress.h"
#include "run/remote/transfer/transfer.h"

/* The bytes that the changes take. */
uint64_t changes_size(const struct record_vec *changes);
/* Takes out those that cannot be read, or would overwrite a remote change, and says so. */
void changes_drop_blocked(struct transfer *transfer, struct record_vec *changes);
/* Results are those of call_finish(). */
int send_files(struct transfer *transfer, const struct record_vec *changes,
               struct upload_progress *progress);
