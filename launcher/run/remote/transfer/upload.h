/* Sends what has changed in the view: first the files, and then the repositories. */
#pragma once

#include "run/remote/transfer/transfer.h"
#include "run/remote/transfer_client.h"

/* Makes a remote sandbox if the records name none. */
int upload_changes(struct transfer *transfer, const struct upload_request *request);
