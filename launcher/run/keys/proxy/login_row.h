/*
 * A login (login_file.h) that its agent keeps as JSON in a row of an SQLite database. Only gym-keys
 * links SQLite, so that gym starts without it.
 */
#pragma once

#include "run/keys/login_file.h"

bool login_is_row(const json_t *login);
/* Like login_file_read(). */
int login_row_read(const json_t *login, struct login_tokens *tokens);
int login_row_check_writable(const json_t *login);
/* Like login_write_finish(). */
int login_row_write(const json_t *login, const char *used, const json_t *answer);

/*
 * Is `gym-keys query FILE SQL`, which prints the rows as a JSON array of objects of texts. A table
 * that the database lacks has no rows. Returns the exit status.
 */
int query_main(const char *path, const char *sql);
