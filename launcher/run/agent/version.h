/* Which version of an agent is installed. */
#pragma once

/*
 * The version of `program`, such as "2.2.5", for the caller to free; NULL if it does not tell.
 * Asking takes up to a second, so the answer is kept until the file changes. A program in
 * `project`, which may be NULL, is never run outside the sandbox: only its package.json is read.
 */
char *program_version(const char *program, const char *project);
/* Likewise, but it asks each time, and stores nothing. */
char *program_version_uncached(const char *program, const char *project);
/* The number before the first dot. -1 for NULL. */
int version_major(const char *version);
