/*
 * Translates paths between the editor and the agent. The project has three names, which differ if
 * the editor reaches it through a symlink, and in directory mode. There, a path that is left as it
 * is would lead the agent to the real files.
 */
#pragma once

#include <stdbool.h>

struct path_map {
    const char *project;     /* on the host, without symlinks */
    const char *editor_path; /* as the editor spells it */
    const char *view;        /* where the agent has it */
};

/* A translation is for the caller to free. It is NULL for what lies outside the project. */
char *path_map_for_agent(const struct path_map *path_map, const char *path);
char *path_map_uri_for_agent(const struct path_map *path_map, const char *uri);
char *path_map_for_editor(const struct path_map *path_map, const char *path);

/* The path that a file: URI names on the host, for the caller to free; else NULL. */
char *path_map_of_uri(const char *uri);

/* Whether a path of the agent's lies in the project. One with ".." in it does not. */
bool path_map_is_in_project(const struct path_map *path_map, const char *path);

/* How an editor that calls the directory `real` by the name `spelled` would call `project`. */
char *path_map_editor_path(const char *project, const char *real, const char *spelled);
