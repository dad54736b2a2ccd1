/*
 * Making writes outlast a power cut. A file's bytes and mode are safe once it is synced, and its
 * name once its directory is. Results are a negative errno on failure.
 */
#pragma once

enum {
    MAX_SINGLE_SYNCS = 64 /* beyond this, one syncfs() is cheaper */
};

/* Syncs the file or directory at `path` beneath `dir_fd`. Anything else needs no sync. */
int sync_path(int dir_fd, const char *path);
/* Syncs the directory, and each one above it that make_dirs() could have written to. */
int sync_dir_and_parents(int dir_fd);
