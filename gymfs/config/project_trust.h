/*
 * Which .gym.ini the user has accepted for a project. The record is a copy of the file's bytes in
 * gym's state directory, which no sandbox can write.
 */
#pragma once

#include "lib/buf.h"

enum project_trust {
    PROJECT_UNTRUSTED,
    PROJECT_TRUSTED,
    PROJECT_TRUST_ENDED, /* other bytes were accepted */
};

enum project_trust project_trust_of(const char *project, const struct buf *text);
/* Logs its failures. */
int project_trust_accept(const char *project, const struct buf *text);
/* Returns 1 if there was a record, else 0. Logs its failures. */
int project_trust_revoke(const char *project);
