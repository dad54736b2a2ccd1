/*
 * What a session has written outside the project, in its kept directories (session_dir.h).
 * Reading that needs no lock.
 */
#pragma once

#include "lib/vec.h"
#include "session/session.h"

/* A file, or a directory that holds any, in HOME or beside the project. */
struct kept_file {
    char *path;   /* as the command saw it */
    char *stored; /* its path on the host */
    char *owner;  /* the directory of the kept directory's own session */
    char *name;   /* its path in that session */
    bool is_dir;
};

DEFINE_VEC(kept_file_vec, struct kept_file);

#define AUTO_KEPT_FILES AUTO(kept_files_clear)

/* Appends the files that may be someone's work, which leaves out the dot-directories of HOME. */
void kept_files_list(const struct session *session, struct kept_file_vec *files);
void kept_files_clear(struct kept_file_vec *files);
/* Whether kept_files_list() finds anything. What cannot be read counts. */
bool kept_files_have_work(const struct session *session);
/* Whether there is any kept file, in the dot-directories and the overlays too. */
bool kept_files_exist(const struct session *session);
/* Drops what kept_files_list() finds, also from a running session. Logs its failures. */
int kept_files_discard(const struct session *session);
