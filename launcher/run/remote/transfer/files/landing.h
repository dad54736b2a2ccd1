/*
 * Brings one remote change into the view, unless the view has a change of its own at that path.
 * Then that stays, and the remote version lands beside it. Failures are left to the caller to log.
 */
#pragma once

#include "run/remote/transfer/transfer.h"

#include <archive.h>

/* For a record whose agreed version the remote side no longer has, nor any of that kind. */
int land_removal(struct transfer *transfer, struct record *record);
/* Makes a listed directory, so far with room for its entries. */
int land_dir(struct transfer *transfer, struct record *record);
/* Completes land_dir(), once its entries are there. */
int land_dir_mode(struct transfer *transfer, struct record *record);
/* Reads a file's bytes from `archive`, unless it is a symlink to `target`. -EPROTO if they end
 * early. */
int land_file(struct transfer *transfer, struct record *record, struct archive *archive,
              const char *target);
