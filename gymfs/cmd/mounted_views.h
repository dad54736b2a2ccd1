/* The views that are mounted in this mount namespace. */
#pragma once

#include <stdbool.h>

/* The session directory of the view at this resolved path, for the caller to free; or NULL. */
char *mounted_session(const char *mountpoint);
/* Resolves `typed`, and finds the view there. Logs its failures. */
int find_view(const char *typed, char **mountpoint, char **session_dir);

/* Whether its daemon is gone, so that the mount only gives errors. */
bool view_is_dead(const char *mountpoint);
/* A dead view is detached even if it is in use. Logs its failures. */
int unmount_view(const char *mountpoint, bool is_dead);
