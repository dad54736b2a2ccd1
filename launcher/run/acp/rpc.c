#include "run/acp/rpc.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/str.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#define BLANKS " \t\r"

enum {
    ESCAPE_LENGTH = 6, /* \uXXXX */
    MAX_ID_LENGTH = 256,
};

const char *rpc_text(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);

    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

bool rpc_is(const char *method, const char *name)
{
    return method && strcmp(method, name) == 0;
}

json_t *rpc_pick(const json_t *object, const char *const *keys)
{
    json_t *picked = allocated(json_object());

    for (; *keys; keys++) {
        json_t *value = json_object_get(object, *keys);
        if (value)
            json_object_set(picked, *keys, value);
    }
    return picked;
}

json_t *rpc_call(json_t *id, const char *method, json_t *params)
{
    return allocated(json_pack("{ss sO* ss so}", "jsonrpc", "2.0", "id", id, "method", method,
                               "params", params));
}

json_t *rpc_result(json_t *id, json_t *result)
{
    return allocated(json_pack("{ss sO so}", "jsonrpc", "2.0", "id", id, "result", result));
}

static json_t *escaped_string(const char *text)
{
    AUTO_FREE char *escaped = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&escaped, &length));

    print_escaped(out, text, strlen(text));
    fclose(out);
    return json_stringn(escaped, length);
}

json_t *rpc_error(json_t *id, enum rpc_error code, const char *format, ...)
{
    char text[8192];
    va_list args;

    va_start(args, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it errs on a file that is built twice
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return allocated(json_pack("{ss sO? s{si so}}", "jsonrpc", "2.0", "id", id, "error", "code",
                               code, "message", escaped_string(text)));
}

/* What one pass over a line shows, be it JSON or not. */
struct line_scan {
    size_t depth;
    size_t deepest;
    size_t values;
    const char *id; /* where the value of the top level's "id" starts */
    bool has_method;
    bool has_result_or_error;
};

/* Whether `text` starts with the escape of a surrogate whose second digit is one of these. */
static bool is_surrogate(const char *text, const char *digits)
{
    return starts_with(text, "\\u") && tolower((unsigned char)text[2]) == 'd' && text[3] &&
           strchr(digits, tolower((unsigned char)text[3])) && isxdigit((unsigned char)text[4]) &&
           isxdigit((unsigned char)text[5]);
}

/*
 * Returns the end of the string whose contents start at `at`. JavaScript leaves half a surrogate
 * pair where it shortens a text, and jansson refuses that, so it becomes U+FFFD on the way.
 */
static char *skip_string(char *at)
{
    while (*(at += strcspn(at, "\"\\")) == '\\') {
        if (is_surrogate(at, "89ab") && is_surrogate(at + ESCAPE_LENGTH, "cdef"))
            at += ESCAPE_LENGTH;
        else if (is_surrogate(at, "89abcdef"))
            memcpy(at, "\\ufffd", ESCAPE_LENGTH); // NOLINT(bugprone-not-null-terminated-result)
        at += at[1] ? 2 : 1;
    }
    return *at ? at + 1 : at;
}

static void note_member(struct line_scan *scan, const char *name, const char *end)
{
    const char *colon = end + strspn(end, BLANKS);

    if (scan->depth != 1 || *colon != ':')
        return;
    if (starts_with(name, "\"id\""))
        scan->id = colon + 1;
    scan->has_method |= starts_with(name, "\"method\"");
    scan->has_result_or_error |= starts_with(name, "\"result\"") || starts_with(name, "\"error\"");
}

static struct line_scan scan_line(char *at)
{
    struct line_scan scan = {0};

    while (*at) {
        const char *start = at++;
        if (*start == '"') {
            at = skip_string(at);
            note_member(&scan, start, at);
        } else if (*start == '{' || *start == '[') {
            scan.values++;
            if (++scan.depth > scan.deepest)
                scan.deepest = scan.depth;
        } else if (*start == '}' || *start == ']') {
            scan.depth -= scan.depth > 0;
        } else {
            scan.values += *start == ',';
        }
    }
    return scan;
}

static bool is_id(const json_t *id)
{
    return json_is_integer(id) || (json_is_string(id) && json_string_length(id) <= MAX_ID_LENGTH);
}

static struct rpc_message refusal(const struct line_scan *scan, enum rpc_error code,
                                  const char *reason)
{
    AUTO_JSON json_t *parsed = scan->id ? json_loadb(scan->id, strnlen(scan->id, MAX_ID_LENGTH),
                                                     JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL)
                                        : NULL;
    json_t *id = is_id(parsed) ? TAKE_PTR(parsed) : NULL;

    return (struct rpc_message){.kind = RPC_REFUSED,
                                .message = id,
                                .id = id,
                                .reason = reason,
                                .code = code,
                                .is_response = scan->has_result_or_error && !scan->has_method};
}

static const char *check_call(const json_t *message)
{
    const json_t *id = json_object_get(message, "id");
    const json_t *params = json_object_get(message, "params");

    if (!rpc_text(message, "method"))
        return "has a method that is no name";
    if (json_object_get(message, "result") || json_object_get(message, "error"))
        return "is both a call and an answer";
    if (id && !is_id(id))
        return "has an id that is no whole number or short string";
    if (params && !json_is_object(params) && !json_is_array(params) && !json_is_null(params))
        return "has parameters that are no object or array";
    return NULL;
}

static const char *check_response(const json_t *message)
{
    const json_t *id = json_object_get(message, "id");
    const json_t *error = json_object_get(message, "error");

    if (!json_object_get(message, "result") == !error)
        return "needs one of a method, a result and an error";
    if (!is_id(id) && !json_is_null(id))
        return "is an answer without an id";
    if (error && (!json_is_integer(json_object_get(error, "code")) ||
                  !json_is_string(json_object_get(error, "message"))))
        return "has an error without a code or a message";
    return NULL;
}

/* Returns why the message is refused, or NULL. */
static const char *check_message(const json_t *message)
{

    if (json_is_array(message))
        return "is a batch";
    if (!rpc_is(rpc_text(message, "jsonrpc"), "2.0"))
        return "is not JSON-RPC 2.0";
    return json_object_get(message, "method") ? check_call(message) : check_response(message);
}

static struct rpc_message accept_message(const json_t *parsed)
{
    json_t *message = RPC_PICK(parsed, "jsonrpc", "id", "method", "params", "result", "error");
    struct rpc_message rpc = {.kind = RPC_RESPONSE,
                              .message = message,
                              .id = json_object_get(message, "id"),
                              .method = rpc_text(message, "method"),
                              .params = json_object_get(message, "params")};

    if (rpc.method)
        rpc.kind = rpc.id ? RPC_REQUEST : RPC_NOTIFICATION;
    return rpc;
}

static struct rpc_message parse_line(char *line, size_t length, bool overflowed)
{
    struct line_scan scan = scan_line(line);
    json_error_t error;

    if (overflowed)
        return refusal(&scan, RPC_INVALID_REQUEST, "is larger than 32 MiB");
    if (scan.deepest > RPC_MAX_DEPTH)
        return refusal(&scan, RPC_INVALID_REQUEST, "is nested more than 100 deep");
    if (scan.values > RPC_MAX_VALUES)
        return refusal(&scan, RPC_INVALID_REQUEST, "holds more than a million values");
    /* The scan has stopped at the NUL, so it says nothing about the rest. */
    if (strlen(line) < length)
        return refusal(&scan, RPC_PARSE_ERROR, "holds a NUL byte");

    AUTO_JSON json_t *parsed =
        json_loadb(line, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!parsed && json_error_code(&error) == json_error_duplicate_key)
        return refusal(&scan, RPC_INVALID_REQUEST, "has the same key twice");
    if (!parsed)
        return refusal(&scan, RPC_PARSE_ERROR, "is not JSON in UTF-8");
    const char *reason = check_message(parsed);
    return reason ? refusal(&scan, RPC_INVALID_REQUEST, reason) : accept_message(parsed);
}

/* Returns false for a blank line. */
static bool end_line(struct line_reader *reader, struct rpc_message *rpc)
{
    AUTO_BUF struct buf line = reader->line;
    bool overflowed = reader->overflowed;
    size_t start = bom_length(line.data);

    *reader = (struct line_reader){0};
    start += strspn(line.data + start, BLANKS);
    if (start == line.length && !overflowed)
        return false;
    *rpc = parse_line(line.data + start, line.length - start, overflowed);
    return true;
}

bool rpc_message_next(struct line_reader *reader, const char **bytes, size_t *length,
                      struct rpc_message *rpc)
{
    while (*length > 0) {
        const char *newline = memchr(*bytes, '\n', *length);
        size_t part = newline ? (size_t)(newline - *bytes) : *length;
        size_t room = RPC_MAX_BYTES - reader->line.length;

        buf_add(&reader->line, *bytes, part < room ? part : room);
        reader->overflowed |= part > room;
        *bytes += part + (newline != NULL);
        *length -= part + (newline != NULL);
        if (newline && end_line(reader, rpc))
            return true;
    }
    return false;
}

void rpc_message_clear(struct rpc_message *rpc)
{
    json_decref(rpc->message);
    *rpc = (struct rpc_message){0};
}

static int append(const char *bytes, size_t length, void *out)
{
    buf_add(out, bytes, length);
    return 0;
}

/* The line is ASCII, because some readers also end a line at U+0085 or U+2028. */
void rpc_message_write(const json_t *message, struct buf *out)
{
    json_dump_callback(message, append, out, JSON_COMPACT | JSON_ENSURE_ASCII);
    buf_add_char(out, '\n');
}

void rpc_conn_send(struct rpc_conn *conn, json_t *message)
{
    if (conn->output >= 0)
        rpc_message_write(message, &conn->queue);
    json_decref(message);
}

/* The queue is shifted only once half is sent, so that a byte is moved at most once on average. */
static void drop_sent(struct rpc_conn *conn)
{
    size_t backlog = rpc_conn_backlog(conn);

    if (conn->sent < backlog)
        return;
    memmove(conn->queue.data, conn->queue.data + conn->sent, backlog);
    conn->queue.length = backlog;
    conn->sent = 0;
    if (backlog == 0)
        buf_clear(&conn->queue);
}

void rpc_conn_flush(struct rpc_conn *conn)
{
    if (rpc_conn_backlog(conn) == 0)
        return;
    ssize_t length = write(conn->output, conn->queue.data + conn->sent, rpc_conn_backlog(conn));
    if (length >= 0) {
        conn->sent += (size_t)length;
        drop_sent(conn);
    } else if (errno != EAGAIN && errno != EINTR) {
        rpc_conn_hang_up(conn);
    }
}

size_t rpc_conn_backlog(const struct rpc_conn *conn)
{
    return conn->queue.length - conn->sent;
}

bool rpc_conn_is_full(const struct rpc_conn *conn)
{
    return rpc_conn_backlog(conn) > 4 * (size_t)RPC_MAX_BYTES;
}

void rpc_conn_hang_up(struct rpc_conn *conn)
{
    close_fd(&conn->output);
    buf_clear(&conn->queue);
    conn->sent = 0;
}

void rpc_conn_clear(struct rpc_conn *conn)
{
    rpc_conn_hang_up(conn);
    close_fd(&conn->input);
    buf_clear(&conn->reader.line);
}
