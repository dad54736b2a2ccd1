#include "run/remote/server/script_wrapper.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/random.h"
#include "run/remote/remote_script.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* Each command has a file here, with its wrapper's pid and then its exit status. */
#define FILES REMOTE_STATE_DIR "/commands"
/* Marks a command's processes, even those that have left its process tree. */
#define MARK_VARIABLE "GYM_COMMAND_ID"

enum {
    TOKEN_BYTES = 12,
    SEPARATOR = 036, /* begins and ends a marker */
    MAX_MARKER_LENGTH = 16 << 10,
    SPOOL_BLOCKS = 64 << 10, /* of 512 bytes */
};

/* `read` takes one byte at a time. The first line is the one that will end the text. */
const char SPARE_COMMAND[] =
    "mkdir -p " FILES " 2>/dev/null; nl=$(printf '\\nx'); nl=${nl%x}; text=; read -r last || exit; "
    "while IFS= read -r line || exit; [ \"$line\" != \"$last\" ]; do text=$text$line$nl; done; "
    "eval \"$text\"";

void wrapper_init(struct script_wrapper *wrapper)
{
    *wrapper = (struct script_wrapper){.token = random_hex(TOKEN_BYTES)};
}

void wrapper_clear(struct script_wrapper *wrapper)
{
    free(wrapper->token);
    free(wrapper->note);
    for (size_t i = 0; i < STREAMS; i++)
        buf_clear(&wrapper->streams[i].held);
    *wrapper = (struct script_wrapper){0};
}

/* It expects standard error as 3, because on 2 the shell would comment on a death by a signal. */
static void add_run_function(struct buf *text, const struct script_wrapper *wrapper,
                             enum wrapper_kind kind, const char *script)
{
    bool has_files = kind != WRAPPER_REPEATABLE;

    buf_printf(text, "token=%s; file=" FILES "/$token\nscript=", wrapper->token);
    quote_posix(text, script);
    buf_add_string(text, "\nmark() { printf '\\036%s%s\\036' \"$token\" \"$1\"; }\n"
                         "run() {\n"
                         "read -r pid rest </proc/self/stat\n");
    buf_add_string(text, has_files ? "echo \"$pid\" >>\"$file\"\n" : "");
    buf_add_string(text, kind == WRAPPER_TERMINAL ? "" : "mark '' >&3\n");
    buf_add_string(text, "mark \"$pid\"\n(\nexec 2>&3 3>&-\n");
    buf_add_string(text, has_files ? "export " MARK_VARIABLE "=\"$token\"\n" : "");
    buf_add_string(text, "GYM_NOTE=$file.note\neval \"$script\"\n)\nstatus=$?\nnote=\n");
    /* Either stream may have been closed, so each has the result. */
    buf_add_string(text, "trap '' PIPE\n");
    if (has_files)
        buf_add_string(text, "echo \"$status\" >>\"$file\"\n"
                             "[ ! -f \"$file.note\" ] || note=$(head -c 8192 \"$file.note\")\n");
    buf_add_string(text, kind == WRAPPER_TERMINAL ? "" : "mark \"$status $note\" >&3\n");
    buf_add_string(text, "mark \"$status $note\"\n}\n");
}

/* Whoever makes the file first decides whether the script runs. A full disk must not stop it. */
#define CLAIM "(set -C; : >\"$file\") 2>/dev/null"
#define EXIT_IF_CLAIMED CLAIM " || [ ! -e \"$file\" ] || exit\n"

char *wrapper_text(const struct script_wrapper *wrapper, enum wrapper_kind kind, const char *script,
                   bool has_input, const char *finished)
{
    struct buf text = {0};

    buf_add_line(&text, wrapper->token);
    add_run_function(&text, wrapper, kind, script);
    buf_add_string(&text, has_input ? "" : "exec </dev/null\n");
    if (*finished)
        buf_printf(&text, "for old in %s; do rm -f " FILES "/\"$old\"*; done 2>/dev/null\n",
                   finished);
    if (kind == WRAPPER_REPEATABLE)
        buf_add_string(&text, "run 3>&2 2>/dev/null\n");
    else
        buf_printf(&text,
                   EXIT_IF_CLAIMED
                   "spool() { trap '' PIPE XFSZ; ulimit -f %d; exec tee \"$1\" 2>/dev/null; }\n"
                   "{ run 3>&1 >&4 4>&- 2>/dev/null | spool \"$file.1\" >&2 4>&-; } 4>&1 |\n"
                   "spool \"$file.0\"\n",
                   SPOOL_BLOCKS);
    buf_add_line(&text, wrapper->token);
    return buf_take(&text);
}

char *wrapper_store_script(const struct script_wrapper *wrapper, const char *script)
{
    AUTO_BUF struct buf stored = {0};
    struct buf text = {0};

    add_run_function(&stored, wrapper, WRAPPER_TERMINAL, script);
    /* The terminal's signals reach the wrapper too. Unlike an ignored one, a trap is not passed on.
     */
    buf_add_string(&stored, EXIT_IF_CLAIMED "trap : INT QUIT TSTP\nrun 3>&2 2>/dev/null\n");
    buf_add_string(&text, "printf %s ");
    quote_posix(&text, stored.data);
    buf_printf(&text, " >" FILES "/%s.sh", wrapper->token);
    return buf_take(&text);
}

char *wrapper_stored_command(const struct script_wrapper *wrapper)
{
    return xasprintf(". " FILES "/%s.sh", wrapper->token);
}

static void take_marker(struct script_wrapper *wrapper, size_t stream, const char *text,
                        size_t length)
{
    struct stream_state *state = &wrapper->streams[stream];
    AUTO_FREE char *fields = xstrndup(text, length);
    char *rest;
    unsigned long number = strtoul(fields, &rest, 10);

    if (stream == 0 && !state->has_begun) {
        wrapper->pid = (unsigned)number;
    } else if (state->has_begun && !wrapper->note) {
        wrapper->status = (int)(number & 0xff);
        wrapper->note = xstrdup(rest + (*rest == ' '));
    }
    state->has_ended = state->has_begun;
    state->has_begun = true;
}

/* How many of these bytes are surely before any marker. */
static size_t length_before_marker(const char *bytes, size_t length, const char *token)
{
    const char *end = bytes + length;

    for (const char *at = bytes; (at = memchr(at, SEPARATOR, (size_t)(end - at))); at++) {
        if (memcmp(at + 1, token, MIN(strlen(token), (size_t)(end - at - 1))) == 0)
            return (size_t)(at - bytes);
    }
    return length;
}

/* Takes the marker that `bytes` begin with, and returns its length; 0 if it is not whole yet. */
static size_t take_if_whole(struct script_wrapper *wrapper, size_t stream, const char *bytes,
                            size_t length)
{
    size_t head = 1 + strlen(wrapper->token);
    const char *end = length > head ? memchr(bytes + head, SEPARATOR, length - head) : NULL;

    if (!end && length > MAX_MARKER_LENGTH)
        end = bytes + length - 1;
    if (!end)
        return 0;
    take_marker(wrapper, stream, bytes + head, (size_t)(end - bytes) - head);
    return (size_t)(end - bytes) + 1;
}

void wrapper_read(struct script_wrapper *wrapper, size_t stream, const char *bytes, size_t length,
                  struct buf *out)
{
    struct stream_state *state = &wrapper->streams[stream];
    struct buf *held = &state->held;
    size_t at = 0;

    if (state->has_ended || length == 0)
        return;
    buf_add(held, bytes, length);
    for (size_t marker = 1; marker > 0 && !state->has_ended; at += marker) {
        size_t plain = length_before_marker(held->data + at, held->length - at, wrapper->token);
        /* What an image prints before the wrapper runs is not the script's, nor in the spool. */
        if (state->has_begun) {
            buf_add(out, held->data + at, plain);
            state->offset += plain;
        }
        at += plain;
        marker = take_if_whole(wrapper, stream, held->data + at, held->length - at);
        state->offset += marker;
    }
    held->length -= at;
    memmove(held->data, held->data + at, held->length);
}

char *wrapper_recovery_script(struct script_wrapper *wrapper)
{
    for (size_t i = 0; i < STREAMS; i++)
        wrapper->streams[i].held.length = 0;
    /* The spools lag a little behind the end of the wrapper. */
    return xasprintf("file=" FILES "/%s\n"
                     "if " CLAIM "; then exit %d; fi\n"
                     "{ read -r pid; read -r status; } <\"$file\"\n"
                     "result=%d\n"
                     "if [ \"$status\" ] || [ ! -d \"/proc/${pid:-none}\" ]; then\n"
                     "sleep 1\n"
                     "{ read -r pid; read -r status; } <\"$file\"\n"
                     "[ -z \"$status\" ] && [ -d \"/proc/${pid:-none}\" ] || result=%d\n"
                     "fi\n"
                     "tail -c +%" PRIu64 " \"$file.0\" 2>/dev/null\n"
                     "tail -c +%" PRIu64 " \"$file.1\" 3>&2 2>/dev/null >&3\n"
                     "exit $result\n",
                     wrapper->token, RECOVERY_NEVER_RAN, RECOVERY_RUNS, RECOVERY_ENDED,
                     wrapper->streams[0].offset + 1, wrapper->streams[1].offset + 1);
}

char *wrapper_status_script(const struct script_wrapper *wrapper)
{
    return xasprintf("sed -n 2p " FILES "/%s", wrapper->token);
}

/* A shell would comment on a death by another signal. */
char *wrapper_close_script(const struct script_wrapper *wrapper, size_t stream)
{
    return xasprintf("kill -s INT $(grep -ls '%s[.]%zu' /proc/[0-9]*/cmdline | tr -cs 0-9 ' ')",
                     wrapper->token, stream);
}

/*
 * Older processes go first, or a shell could start its next command when its child dies. What was
 * started with sudo takes signals only from root.
 */
char *wrapper_signal_script(const struct script_wrapper *wrapper, int signal)
{
    return xasprintf(
        "marked=$(grep -lsF " MARK_VARIABLE "=%s /proc/[0-9]*/environ | tr -cs 0-9 ' ')\n"
        "pids=$(cat /proc/[0-9]*/stat 2>/dev/null | awk -v top=%u -v marked=\"$marked\" '\n"
        "{ pid = $1; sub(/.*\\) /, \"\"); if ($2 > 0) parent[pid] = $2 }\n"
        "END {\n"
        "for (count = split(marked, list); count > 0; count--) found[list[count]] = 1\n"
        "do {\n"
        "grew = 0\n"
        "for (pid in parent)\n"
        "if (!(pid in found) && (parent[pid] == top || parent[pid] in found)) grew = found[pid] = "
        "1\n"
        "} while (grew)\n"
        "for (pid in found) print pid\n"
        "}' | sort -n)\n"
        "send='for pid; do kill -s %s $pid && kill -s CONT $pid ||\n"
        "[ ! -d /proc/$pid ] || echo $pid; done'\n"
        "refused=$(/bin/sh -c \"$send\" - $pids)\n"
        "[ -z \"$refused\" ] || sudo -n /bin/sh -c \"$send\" - $refused\n",
        wrapper ? wrapper->token : "", wrapper ? wrapper->pid : 0, sigabbrev_np(signal));
}
