/*
 * The project under its three names. They differ if the editor reaches it through a symlink, and
 * in directory mode, where a path that is left as it is would lead the agent to the real files.
 */
#pragma once

#include <stdbool.h>

struct path_map {
    const char *project; /* on the host, without symlinks */
    const char *opened;  /* as the editor spells it */
    const char *view;    /* where the agent has it */
};

/* Each returns NULL for what lies outside the project, and else a string for the caller to free. */
char *path_map_for_agent(const struct path_map *path_map, const char *path);
char *path_map_uri_for_agent(const struct path_map *path_map, const char *uri);
char *path_map_for_editor(const struct path_map *path_map, const char *path);

/* The path that a file: URI names on the host, for the caller to free; else NULL. */
char *path_map_of_uri(const char *uri);

/* Whether a path of the agent's lies in the project. One with ".." in it does not. */
bool path_map_is_in_project(const struct path_map *path_map, const char *path);

/* How an editor that calls the directory `real` by the name `spelled` would call `project`. */
char *path_map_spelling(const char *project, const char *real, const char *spelled);
