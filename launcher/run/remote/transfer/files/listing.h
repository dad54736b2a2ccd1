/*
 * Keeps `listed` in the records equal to the remote tree. The sandbox saves its last listing, and
 * prints only how the tree differs from that. If it has not the one that gym has, it prints all.
 */
#pragma once

#include "run/remote/transfer/call.h"

int listing_update(struct transfer *transfer);

/* For a script that lists as its last step: appends what its call of `list` needs. */
void listing_add_script(const struct transfer *transfer, struct buf *text);
/* Reads the rest of such a script's output, and waits for it as call_finish() does. */
int listing_read(struct transfer *transfer, struct call *call, const char *purpose);

/* Parses a line of `describe` in common.sh. Returns its escaped path, or NULL. */
const char *listing_parse(const char *line, struct stat_data *data);
/* Appends the line that `describe` prints for the record as it is listed. */
void listing_format(const struct record *record, struct buf *out);

/* Whether the listing has what is in this directory. */
bool listing_enters(const struct record *record);
/* Whether the remote side has a change at this path that is not in the view yet. */
bool listing_has_change(const struct record *record);
/* Call when `stays_remote` has changed. */
void listing_settle(struct transfer *transfer);
