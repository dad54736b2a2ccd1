/* Brings what has changed remotely into the view: first the files, and then the repositories. */
#pragma once

#include "run/remote/transfer/transfer.h"

enum fetch_kind {
    FETCH_UNASKED, /* while a command runs; what the view has refused is not tried again */
    FETCH_ASKED,
    FETCH_LAST, /* fails if anything is left that has not come back */
};

/* The records must name a sandbox. */
int fetch_changes(struct transfer *transfer, enum fetch_kind kind);
