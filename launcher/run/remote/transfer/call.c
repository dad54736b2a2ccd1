#include "run/remote/transfer/call.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"

#include <sys/param.h>

enum {
    MAX_TEXT = 32 << 10,    /* a longer script is sent as input */
    MAX_COMMAND = 64 << 10, /* well below what any kernel takes as arguments */
    MAX_LINE = 256 << 10,
};

const char COMMON_SCRIPT[] =
#include "common.sh.inc"
    ;
const char GET_SCRIPT[] =
#include "get.sh.inc"
    ;
const char GIT_SCRIPT[] =
#include "git.sh.inc"
    ;
const char LIST_SCRIPT[] =
#include "list.sh.inc"
    ;
const char PREPARE_SCRIPT[] =
#include "prepare.sh.inc"
    ;
const char PUT_SCRIPT[] =
#include "put.sh.inc"
    ;

void text_set(struct buf *text, const char *name, const char *value)
{
    buf_printf(text, "%s=", name);
    quote_posix(text, value);
    buf_add_char(text, '\n');
}

void text_add_path(struct buf *text, const char *path)
{
    buf_add_string(text, " ./");
    quote_posix(text, path);
}

void text_add_command(struct buf *text, const char *words, const struct strvec *paths,
                      const char *tail)
{
    for (size_t i = 0; i < paths->count;) {
        size_t start = text->length;
        buf_add_string(text, words);
        while (i < paths->count && text->length - start < MAX_COMMAND)
            text_add_path(text, paths->items[i++]);
        buf_add_line(text, tail);
    }
}

static void add_prelude(const struct transfer *transfer, struct buf *text)
{
    text_set(text, "project", transfer->project);
    text_set(text, "state", REMOTE_STATE_DIR "/transfer");
    text_set(text, "common", COMMON_SCRIPT);
    buf_add_line(text, "eval \"$common\"");
}

static int start(struct transfer *transfer, const char *text, bool has_input, struct call *call)
{
    const struct script_request request = {text, transfer->records.sandbox, has_input,
                                           .is_repeatable = true};

    return script_start(transfer->sockets_fd, &request, &call->script);
}

int call_start_making(struct transfer *transfer, const char *text, struct call *call)
{
    AUTO_BUF struct buf whole = {0};

    add_prelude(transfer, &whole);
    buf_add_string(&whole, text);
    return start(transfer, whole.data, false, call);
}

int call_start(struct transfer *transfer, const struct buf *text, bool has_input, struct call *call)
{
    AUTO_BUF struct buf whole = {0};

    if (!transfer->records.sandbox)
        return -ESTALE;
    add_prelude(transfer, &whole);
    buf_printf(&whole, "[ -d \"$project\" ] || exit %d\n", STATUS_NO_PROJECT);
    /* The braces keep the shell from running a text that has arrived only in part. */
    buf_printf(&whole, "cd \"$project\" || exit\n{\n%s\n}\n", text->data);
    if (has_input || whole.length <= MAX_TEXT)
        return start(transfer, whole.data, has_input, call);
    int r = start(transfer, "eval \"$(cat)\"", true, call);
    if (r == 0 && call_write(call, whole.data, whole.length) == 0)
        call_end_input(call);
    return r;
}

static int flush_input(struct call *call)
{
    int r = script_write(&call->script, call->input.data, call->input.length);

    call->input.length = 0;
    return r;
}

/* Each piece of input takes a round trip, so all but the last are as large as they may be. */
int call_write(struct call *call, const void *bytes, size_t length)
{
    int r = 0;

    for (size_t at = 0; r == 0 && at < length;) {
        size_t part = MIN(length - at, MAX_INPUT_LENGTH - call->input.length);
        buf_add(&call->input, (const char *)bytes + at, part);
        at += part;
        if (call->input.length == MAX_INPUT_LENGTH)
            r = flush_input(call);
    }
    return r;
}

int call_end_input(struct call *call)
{
    return flush_input(call) ?: script_end_input(&call->script);
}

ssize_t call_read(struct call *call, const void **bytes)
{
    size_t length = call->unread_length;

    if (length == 0)
        return script_read(&call->script, bytes);
    *bytes = call->unread;
    call->unread_length = 0;
    return (ssize_t)length;
}

char *call_read_line(struct call *call)
{
    call->line.length = 0;
    while (call->line.length < MAX_LINE) {
        const void *bytes;
        ssize_t length = call_read(call, &bytes);
        if (length <= 0)
            break;
        const char *end = memchr(bytes, '\n', (size_t)length);
        size_t part = end ? (size_t)(end - (const char *)bytes) : (size_t)length;
        buf_add(&call->line, bytes, part);
        if (end) {
            call->unread = end + 1;
            call->unread_length = (size_t)length - part - 1;
            return call->line.data;
        }
    }
    return NULL;
}

int call_finish(struct call *call, const char *purpose)
{
    int status = script_wait(&call->script);
    char *errors = call->script.errors.data;

    if (status <= 0)
        return status;
    if (status == STATUS_CHANGED)
        return -EBUSY;
    if (status == STATUS_NO_PROJECT)
        return -ENOENT;
    if (!errors)
        return fail(-EIO, "cannot %s: the remote script ended with status %d", purpose, status);
    if (strstr(errors, "No space left") || strstr(errors, "uota exceeded") ||
        strstr(errors, "Wrote only") || strstr(errors, "Out of diskspace"))
        return -ENOSPC;
    bool is_refused = strstr(errors, "Permission denied") || strstr(errors, "not permitted");
    errors[utf8_prefix(errors, 600)] = '\0';
    if (*errors && errors[strlen(errors) - 1] == '\n')
        errors[strlen(errors) - 1] = '\0';
    return fail(is_refused ? -EACCES : -EIO, "cannot %s: %s", purpose, errors);
}

void call_clear(struct call *call)
{
    script_clear(&call->script);
    buf_clear(&call->line);
    buf_clear(&call->input);
}
