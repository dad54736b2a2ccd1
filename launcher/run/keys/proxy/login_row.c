#include "run/keys/proxy/login_row.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/str.h"

#include <sqlite3.h>

enum {
    BUSY_TIMEOUT_MS = 60 * 1000
};

#define AUTO_DATABASE AUTO(database_close)
#define AUTO_SQL AUTO(sql_free)

static void database_close(sqlite3 **database)
{
    sqlite3_close(*database);
}

static void sql_free(char **sql)
{
    sqlite3_free(*sql);
}

static int errno_of(int code)
{
    switch (code) {
    case SQLITE_OK:
        return 0;
    case SQLITE_BUSY:
        return -EBUSY;
    case SQLITE_FULL:
        return -ENOSPC;
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        return -EACCES;
    default:
        return -EIO;
    }
}

/* Even a reader opens it for writing, or it would leave SQLite's journal files behind. */
static int database_open(const char *path, sqlite3 **database)
{
    if (access(path, F_OK) < 0)
        return negative_errno();
    int code = sqlite3_open_v2(path, database, SQLITE_OPEN_READWRITE, NULL);
    return errno_of(code ?: sqlite3_busy_timeout(*database, BUSY_TIMEOUT_MS));
}

static int open_login(const json_t *login, sqlite3 **database)
{
    AUTO_FREE char *path = json_get_text(login, "file");

    return database_open(path, database);
}

static int add_row(void *rows, int count, char **values, char **names)
{
    json_t *row = allocated(json_object());

    for (int i = 0; i < count; i++) {
        if (values[i])
            json_set_text(row, names[i], values[i]);
    }
    return json_array_append_new(rows, row);
}

static int execute(sqlite3 *database, const char *sql)
{
    return errno_of(sqlite3_exec(database, sql, NULL, NULL, NULL));
}

static int read_document(sqlite3 *database, const json_t *login, json_t **document)
{
    AUTO_SQL char *sql = allocated(sqlite3_mprintf(
        "SELECT \"%w\" AS document FROM \"%w\" WHERE id = %Q", json_string_at(login, "column"),
        json_string_at(login, "table"), json_string_at(login, "row")));
    AUTO_JSON json_t *rows = allocated(json_array());
    int r = errno_of(sqlite3_exec(database, sql, add_row, rows, NULL));
    const char *text = json_string_at(json_array_get(rows, 0), "document");

    if (r < 0 || !text)
        return r ?: -ENOENT;
    *document = json_loads(text, 0, NULL);
    return *document ? 0 : -EUCLEAN;
}

bool login_is_row(const json_t *login)
{
    return json_string_at(login, "row");
}

int login_row_read(const json_t *login, struct login_tokens *tokens)
{
    AUTO_DATABASE sqlite3 *database = NULL;
    AUTO_JSON json_t *document = NULL;
    int r = open_login(login, &database) ?: read_document(database, login, &document);

    return r < 0 ? r : login_tokens_from(login, document, tokens);
}

/* Closing the database rolls the change back. */
int login_row_check_writable(const json_t *login)
{
    AUTO_SQL char *sql =
        allocated(sqlite3_mprintf("BEGIN IMMEDIATE; UPDATE \"%w\" SET id = id WHERE id = %Q",
                                  json_string_at(login, "table"), json_string_at(login, "row")));
    AUTO_DATABASE sqlite3 *database = NULL;

    return open_login(login, &database) ?: execute(database, sql);
}

int login_row_write(const json_t *login, const char *used, const json_t *answer)
{
    AUTO_DATABASE sqlite3 *database = NULL;
    AUTO_JSON json_t *document = NULL;
    int r = open_login(login, &database);

    r = r ?: execute(database, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE");
    r = r ?: read_document(database, login, &document);
    if (r < 0 || !login_take_answer(login, document, used, answer))
        return r;
    AUTO_FREE char *text = allocated(json_dumps(document, JSON_COMPACT));
    AUTO_SQL char *sql = allocated(sqlite3_mprintf(
        "UPDATE \"%w\" SET \"%w\" = %Q WHERE id = %Q; COMMIT", json_string_at(login, "table"),
        json_string_at(login, "column"), text, json_string_at(login, "row")));
    return execute(database, sql);
}

int query_main(const char *path, const char *sql)
{
    AUTO_DATABASE sqlite3 *database = NULL;
    AUTO_JSON json_t *rows = allocated(json_array());
    int r = database_open(path, &database) ?: execute(database, "PRAGMA query_only = ON");

    if (r < 0)
        return fail_status(STATUS_FAILED, r, "cannot open %s", path);
    if (sqlite3_exec(database, sql, add_row, rows, NULL) != SQLITE_OK &&
        !starts_with(sqlite3_errmsg(database), "no such table"))
        return fail(STATUS_FAILED, "cannot read %s: %s", path, sqlite3_errmsg(database));
    json_print(rows);
    return 0;
}
