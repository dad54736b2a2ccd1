/* What a session has written outside the project (kept_session.h). Reading that needs no lock. */
#pragma once

#include "lib/vec.h"
#include "session/session.h"

/* A file, or a directory that holds any, in HOME or beside the project. */
struct kept_file {
    char *path;   /* as the command had it */
    char *stored; /* where it lies */
    char *owner;  /* the folder of the kept directory's session */
    char *name;   /* its path in that session */
    bool is_dir;
};

DEFINE_VEC(kept_file_vec, struct kept_file);

#define AUTO_KEPT_FILES AUTO(kept_files_clear)

/* Appends those that may be someone's work, which leaves out the dot-folders of HOME. */
void kept_files_list(const struct session *session, struct kept_file_vec *files);
void kept_files_clear(struct kept_file_vec *files);
/* Whether that list has any. What cannot be read counts. */
bool kept_files_have_work(const struct session *session);
/* The same, with the dot-folders and the overlays. */
bool kept_files_exist(const struct session *session);
/* Drops those of the list, also from a running session. Logs its failures. */
int kept_files_discard(const struct session *session);
