/*
 * gymsh, the agent's shell: it checks a command against the rules, reports it, and has bash run it.
 *
 * An agent gives it `-c COMMAND`, or nothing at all for a terminal that the user opens. One that
 * insists on bash gets a script of that name, which runs `gymsh --bash`. Hooks run the other modes.
 */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/file.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "run/gymsh/audit_msg.h"
#include "run/gymsh/bash_call.h"
#include "run/gymsh/command_timeout.h"
#include "run/gymsh/match.h"
#include "run/gymsh/mcp_server.h"
#include "run/gymsh/preview_tool.h"
#include "run/gymsh/wrapped_command.h"
#include "run/remote/remote_command.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>

#define HOOK_CONTEXT "hook_context>"

enum {
    MAX_PROMPT_LINE = 80,
    MAX_END_WAIT_MS = 5000,
    HOOK_REFUSAL = 2, /* the status by which a hook stops a tool */
};

static const char HELP[] =
    "Usage: gymsh -c COMMAND [NAME [ARG...]]\n"
    "       gymsh --prompt|--title [TEXT]\n"
    "       gymsh --check|--command\n"
    "       gymsh --preview PORT\n"
    "       gymsh --mcp|--transfer\n"
    "\n"
    "The shell that gym gives an agent. It refuses what the command rules block, limits a\n"
    "command's time, and otherwise runs bash. Try the rules with `gym check 'COMMAND LINE'`.\n";

/* The directory that gym has made for gymsh. No variable has a say in which that is. */
static int open_own_dir(const char *own_path)
{
    AUTO_FREE char *dir = path_dirname(own_path);

    return *own_path == '/' ? checked(open(dir, O_PATH | O_CLOEXEC)) : -ENOENT;
}

/* Returns that directory. */
static int load_rules(const char *own_path, struct rules *rules)
{
    AUTO_CLOSE int dir_fd = open_own_dir(own_path);
    AUTO_BUF struct buf text = {0};
    int r = dir_fd < 0 ? dir_fd : read_file(dir_fd, RULES_NAME, SIZE_MAX, &text);

    if (r == -ENOENT)
        return fail(r, "only gym can start this shell; `gym check 'COMMAND LINE'` tries the rules");
    if (r == 0)
        r = rules_decode(text.data, rules);
    return r < 0 ? fail_errno(r, "cannot read the rules beside %s", own_path) : take_fd(&dir_fd);
}

/* Fills the message for the host, and says why if the command is denied. */
static void check_command(const struct rules *rules, const char *command, struct audit_msg *msg)
{
    AUTO_DENIAL struct denial denial = {0};

    AUDIT_MSG_SET(msg->command, command);
    if (!rules_deny_line(rules, command, &denial))
        return;
    AUTO_FREE char *text = denial_describe(&denial);
    log_error("%s\nNo part of the command was run. Do not work around the rule: do the task "
              "without this, or ask the user.",
              text);
    msg->kind = AUDIT_BLOCKED;
    AUDIT_MSG_SET(msg->rule, denial.rule);
    AUDIT_MSG_SET(msg->reason, denial.reason);
}

static int exec_shell(char **argv)
{
    static char bash[] = "bash";
    static char sh[] = "sh";

    argv[0] = bash;
    execvp(bash, argv);
    execv("/bin/bash", argv);
    argv[0] = sh;
    execv("/bin/sh", argv);
    return fail_status(STATUS_NOT_FOUND, negative_errno(), "cannot start bash or /bin/sh");
}

static void report_start(int dir_fd, const struct audit_msg *msg)
{
    AUTO_CLOSE int host = audit_msg_send(dir_fd, msg);
    char notice[sizeof msg->command];

    if (host < 0) {
        log_warning("cannot reach gym, so its log lacks this command: %s", strerror(-host));
        return;
    }
    ssize_t length = TEMP_FAILURE_RETRY(recv(host, notice, sizeof notice, 0));
    if (length > 0)
        log_error("%.*s", (int)length, notice);
}

/* It waits, so that the agent's next edit is not put down to this command. */
static void report_end(int dir_fd, uint32_t id, int status, int64_t ms)
{
    const struct audit_msg msg = {AUDIT_END, id, (uint32_t)status, .ms = (uint32_t)ms};
    AUTO_CLOSE int host = audit_msg_send(dir_fd, &msg);

    if (host >= 0)
        audit_msg_await(host, MAX_END_WAIT_MS);
}

static int run_remotely(int dir_fd, char **argv, const struct bash_command *found)
{
    if (!argv[1] && isatty(STDIN_FILENO))
        return remote_command_run_interactive(dir_fd);
    if (!found || (!*found->before && !*found->after))
        return remote_command_run_bash(dir_fd, argv + 1);
    return wrapped_command_prepare(argv[0], found, &argv[2]) < 0 ? STATUS_FAILED : exec_shell(argv);
}

/*
 * `found` is the command in argv[2]. It is NULL for a shell that reads its commands, as at a
 * terminal, where no rule applies.
 */
static int run(char **argv, const struct bash_command *found)
{
    const char *command = found ? found->text : NULL;
    AUTO_RULES struct rules rules = {0};
    AUTO_CLOSE int dir_fd = load_rules(argv[0], &rules);
    struct audit_msg msg = {.kind = AUDIT_COMMAND};

    if (dir_fd < 0)
        return STATUS_FAILED;
    if (getrandom(&msg.id, sizeof msg.id, 0) < 0)
        return fail_status(STATUS_FAILED, negative_errno(), "cannot start the command");
    check_command(&rules, command ? command : "bash", &msg);
    report_start(dir_fd, &msg);
    if (msg.kind == AUDIT_BLOCKED)
        return STATUS_NOT_EXECUTABLE;
    int64_t began_ms = monotonic_ms();
    int shell = command ? shell_fork() : 0;
    if (shell < 0)
        return fail_status(STATUS_FAILED, shell, "cannot start the command");
    if (shell == 0)
        return commands_are_remote(dir_fd) ? run_remotely(dir_fd, argv, found) : exec_shell(argv);
    int status = shell_wait(shell, rules.max_timeout_ms, dir_fd, command);
    report_end(dir_fd, msg.id, status, monotonic_ms() - began_ms);
    return status;
}

/*
 * Without `text`, standard input has a hook's JSON. It prints nothing and succeeds, because an
 * agent adds a hook's output to the prompt, and may drop the prompt if the hook fails.
 */
static int report_text(const char *own_path, enum audit_kind kind, const char *text)
{
    AUTO_RULES struct rules rules = {0};
    AUTO_CLOSE int dir_fd = load_rules(own_path, &rules);
    AUTO_JSON json_t *input = text ? NULL : json_loadf(stdin, JSON_ALLOW_NUL, NULL);
    struct audit_msg msg = {.kind = kind};

    if (dir_fd < 0)
        return STATUS_FAILED;
    /* A prompt that no transcript keeps is the agent's own, as when it asks for a title. */
    if (json_is_null(json_object_get(input, "transcript_path")))
        return 0;
    text = text ?: json_string_at(input, kind == AUDIT_TITLE ? "title" : "prompt") ?: "";
    /* What other hooks have added may stand before the user's own words. */
    if (starts_with(text, "<" HOOK_CONTEXT) && strstr(text, "</" HOOK_CONTEXT))
        text = strstr(text, "</" HOOK_CONTEXT) + strlen("</" HOOK_CONTEXT);
    text += strspn(text, " \t\r\n");
    AUTO_FREE char *line =
        xstrndup(text, MIN(strcspn(text, "\r\n"), utf8_prefix(text, MAX_PROMPT_LINE)));
    AUDIT_MSG_SET(msg.command, line);
    AUTO_CLOSE int host = audit_msg_send(dir_fd, &msg);
    if (host >= 0)
        audit_msg_await(host, -1);
    return 0;
}

/* A hook before a command, for an agent that may not run it through gymsh. */
static int check_for_hook(const char *own_path, bool logs_every_command)
{
    AUTO_RULES struct rules rules = {0};
    AUTO_CLOSE int dir_fd = load_rules(own_path, &rules);
    AUTO_JSON json_t *input = json_loadf(stdin, 0, NULL);
    const char *command = json_string_at(json_object_get(input, "tool_input"), "command");
    struct audit_msg msg = {.kind = AUDIT_COMMAND};

    if (dir_fd < 0 || !command || getrandom(&msg.id, sizeof msg.id, 0) < 0)
        return fail(HOOK_REFUSAL, "cannot check the command, so it was not run");
    check_command(&rules, command, &msg);
    if (logs_every_command || msg.kind == AUDIT_BLOCKED)
        report_start(dir_fd, &msg);
    return msg.kind == AUDIT_BLOCKED ? HOOK_REFUSAL : 0;
}

/*
 * gymsh --bash OWN COMMAND [bash's arguments], with the regexes of bash_call.h. No command gets a
 * login shell, because the system's profile would reset PATH, and the user's own is not there.
 */
static int run_as_bash(char **argv)
{
    static char option[] = "-c";
    AUTO_FREE char *own_dir = path_dirname(argv[0]);
    AUTO_FREE char *script_dir = path_join(own_dir, "shell");
    char **arguments = argv + 4;
    char *script = bash_call_script(arguments);
    bool is_own = bash_call_is_own(script ?: "", argv[2]);

    remove_from_path(script_dir);
    if (!script) {
        AUTO_CLOSE int dir_fd = open_own_dir(argv[0]);
        arguments[-1] = argv[0];
        return is_own || !commands_are_remote(dir_fd) ? exec_shell(arguments - 1)
                                                      : run(arguments - 1, NULL);
    }
    AUTO_BASH_COMMAND struct bash_command command = bash_call_command(script, argv[3]);
    while (*arguments != script)
        arguments++;
    arguments[-2] = argv[0];
    arguments[-1] = option;
    return is_own ? exec_shell(arguments - 2) : run(arguments - 2, &command);
}

static int run_command(char **argv)
{
    AUTO_BASH_COMMAND struct bash_command command = bash_call_command(argv[2], "");

    return run(argv, &command);
}

/* Only gym starts these: --remote [COMMAND...] for the user's command, and --wrapped. */
static int run_checked(char **argv)
{
    AUTO_CLOSE int dir_fd = open_own_dir(argv[0]);

    if (!commands_are_remote(dir_fd))
        return fail(STATUS_FAILED, "only gym can use %s; see `man gym-cloud`", argv[1]);
    if (strcmp(argv[1], "--wrapped") == 0)
        return wrapped_command_run(dir_fd, argv[2], argv[3]);
    program_invocation_short_name = (char[]){"gym"};
    return argv[2] ? remote_command_run(dir_fd, argv + 2) : remote_command_run_interactive(dir_fd);
}

/* It succeeds whatever happens, because an agent may fail its turn with the hook. */
static int transfer_for_hook(const char *own_path)
{
    AUTO_CLOSE int dir_fd = open_own_dir(own_path);

    if (commands_are_remote(dir_fd))
        remote_command_transfer(dir_fd);
    return 0;
}

/* Without `port`, it is an MCP server. */
static int serve_previews(const char *own_path, const char *port)
{
    AUTO_RULES struct rules rules = {0};
    AUTO_CLOSE int dir_fd = load_rules(own_path, &rules);
    AUTO_FREE char *answer = NULL;

    if (dir_fd < 0)
        return STATUS_FAILED;
    if (!port)
        mcp_server_run(dir_fd);
    else if (preview_tool_call(dir_fd, port, &answer) < 0 || puts(answer) < 0)
        return STATUS_FAILED;
    return 0;
}

int main(int argc, char **argv)
{
    if ((argc > 1 && strcmp(argv[1], "--remote") == 0) ||
        (argc > 2 && strcmp(argv[1], "--wrapped") == 0))
        return run_checked(argv);
    if (argc == 2 && strcmp(argv[1], "--transfer") == 0)
        return transfer_for_hook(argv[0]);
    if ((argc == 2 && strcmp(argv[1], "--mcp") == 0) ||
        (argc == 3 && strcmp(argv[1], "--preview") == 0))
        return serve_previews(argv[0], argv[2]);
    if (argc > 2 && strcmp(argv[1], "-c") == 0)
        return run_command(argv);
    if ((argc == 2 || argc == 3) && strcmp(argv[1], "--prompt") == 0)
        return report_text(argv[0], AUDIT_PROMPT, argv[2]);
    if ((argc == 2 || argc == 3) && strcmp(argv[1], "--title") == 0)
        return report_text(argv[0], AUDIT_TITLE, argv[2]);
    if (argc > 3 && strcmp(argv[1], "--bash") == 0)
        return run_as_bash(argv);
    if (argc == 2 && (strcmp(argv[1], "--check") == 0 || strcmp(argv[1], "--command") == 0))
        return check_for_hook(argv[0], strcmp(argv[1], "--command") == 0);
    if (argc == 1 && isatty(STDIN_FILENO))
        return run(argv, NULL);
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("gymsh " GYM_VERSION) < 0 ? STATUS_FAILED : 0;
    bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
    fputs(HELP, asked ? stdout : stderr);
    return asked ? 0 : STATUS_FAILED;
}
