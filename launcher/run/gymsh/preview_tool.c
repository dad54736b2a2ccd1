#include "run/gymsh/preview_tool.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/socket.h"
#include "run/gymsh/audit_msg.h"
#include "run/net/endpoint.h"
#include "run/net/preview_msg.h"
#include "run/remote/remote_command.h"
#include "run/remote/remote_script.h"

#include <fcntl.h>
#include <regex.h>

#define TABLE_V4 "/proc/self/net/tcp"
#define TABLE_V6 "/proc/self/net/tcp6"

struct preview {
    uint16_t port;
    struct preview_url url;
    bool is_closed; /* it is known that nothing listens */
};

json_t *preview_tool_describe(void)
{
    return allocated(json_pack(
        "{ss ss s{ss s{s{ss ss}} s[s]}}", "name", PREVIEW_TOOL, "description",
        "Get a URL at which the user can open a server that you run, such as a dev server. Give "
        "them that URL, because your localhost may not be theirs. It works only on their machine.",
        "inputSchema", "type", "object", "properties", "port", "type", "integer", "description",
        "The TCP port on which the server listens", "required", "port"));
}

/* Matches a server's line in the kernel's table. To connect instead could use up a server. */
static char *server_regex(uint16_t port)
{
    return xasprintf(":%04X 0+:0000 0A ", port);
}

static bool is_closed_here(uint16_t port)
{
    AUTO_FREE char *pattern = server_regex(port);
    AUTO_BUF struct buf tables = {0};
    regex_t regex;

    if (read_path(TABLE_V4, SIZE_MAX, &tables) < 0 ||
        regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    read_path(TABLE_V6, SIZE_MAX, &tables);
    int r = regexec(&regex, tables.data, 0, NULL, 0);
    regfree(&regex);
    return r == REG_NOMATCH;
}

static bool is_closed_remotely(int dir_fd, const char *sandbox, uint16_t port)
{
    AUTO_FREE char *pattern = server_regex(port);
    AUTO_FREE char *text = xasprintf("[ -r " TABLE_V4 " ] || exit 2\n"
                                     "cat " TABLE_V4 " " TABLE_V6 " | grep -Eq '%s'",
                                     pattern);
    const struct script_request request = {text, sandbox, .is_repeatable = true};
    AUTO_SCRIPT struct remote_script script = SCRIPT_INIT;
    int status = script_start(dir_fd, &request, &script) ?: script_wait(&script);

    return status == 1 || status == -ESTALE;
}

/* This makes no remote sandbox. */
static int open_remotely(int dir_fd, struct preview *preview)
{
    AUTO_JSON json_t *request =
        allocated(json_pack("{ss si}", "op", "preview", "port", preview->port));
    AUTO_CLOSE int fd = socket_connect_in(dir_fd, SCRIPTS_SOCKET, SOCK_STREAM);
    AUTO_JSON json_t *result = NULL;
    int r = fd < 0 ? fd : remote_msg_send_json(fd, MSG_REQUEST, request);

    r = r ?: remote_msg_await_result(fd, "gym-remote", &result);
    if (r < 0)
        return r;
    const char *sandbox = json_string_at(result, "sandbox");
    snprintf(preview->url.text, sizeof preview->url.text, "%s",
             json_string_at(result, "url") ?: "");
    preview->is_closed = !sandbox || is_closed_remotely(dir_fd, sandbox, preview->port);
    return 0;
}

static int open_here(int dir_fd, struct preview *preview)
{
    preview->is_closed = is_closed_here(preview->port);
    if (faccessat(dir_fd, OWN_NETWORK_NAME, F_OK, 0) == 0)
        return preview_msg_ask(preview->port, &preview->url);
    snprintf(preview->url.text, sizeof preview->url.text, "http://localhost:%u/", preview->port);
    return 0;
}

int preview_tool_call(int dir_fd, const char *port_text, char **answer)
{
    struct preview preview = {0};

    if (!port_parse(port_text, &preview.port))
        return fail(-EINVAL, "the port must be a number from 1 to 65535, not '%s'", port_text);
    int r =
        commands_are_remote(dir_fd) ? open_remotely(dir_fd, &preview) : open_here(dir_fd, &preview);
    if (r == -EDQUOT)
        return fail(r, "%d ports have a preview, which is the limit; use one of those ports again",
                    MAX_ASKED_PREVIEWS);
    if (r == -EADDRINUSE)
        return fail(r, "port %u leads out of the sandbox; start the server on another",
                    preview.port);
    if (r < 0)
        return fail_errno(r, "gym cannot open a preview of port %u", preview.port);
    *answer = xasprintf("%s\nThat is for the user's browser. Your commands use localhost:%u.%s",
                        preview.url.text, preview.port,
                        preview.is_closed ? " Nothing listens on that port yet." : "");
    return 0;
}
