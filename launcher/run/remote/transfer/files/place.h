/* Where in the view a remote entry is written. Nothing here logs but for a conflict. */
#pragma once

#include "run/remote/transfer/transfer.h"

struct landing_place {
    int dir_fd; /* of a directory of the view that no symlink led to; it is writable meanwhile */
    char *dir;
    bool is_beside; /* a file of the view has the name of a directory above it */
    /* Private. */
    mode_t dir_mode; /* to restore, or 0 */
};

#define AUTO_PLACE AUTO(place_close)
#define PLACE_INIT                                                                                 \
    {                                                                                              \
        .dir_fd = -1                                                                               \
    }

/* Opens the view's directory at `path`. */
int place_open_dir(const struct transfer *transfer, const char *path, struct landing_place *place);
/* Opens the directory for the entries of the remote directory `dir`, and makes it if need be. */
int place_open(struct transfer *transfer, struct record *dir, struct landing_place *place);
void place_close(struct landing_place *place);

/* The name beside the record's own for its remote version. The caller frees it. */
char *place_copy_name(const struct record *record, uint32_t number);
/* The number of the first such name that neither side has. */
uint32_t place_free_copy(const struct transfer *transfer, const struct landing_place *place,
                         const struct record *record);
/* Says that the record's remote version is under that name. */
void place_tell_conflict(struct transfer *transfer, const struct record *record, uint32_t number,
                         const char *cause);
