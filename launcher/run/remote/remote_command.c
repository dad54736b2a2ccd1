#include "run/remote/remote_command.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/socket.h"
#include "run/remote/stream_relay.h"
#include "run/remote/transfer_client.h"

#include <fcntl.h>
#include <sys/stat.h>

#define FIND_SHELL "shell=$(command -v bash) || shell=/bin/sh\n"
#define START_UP_FILE REMOTE_STATE_DIR "/bashrc"

enum {
    ATTEMPTS = 3 /* each in a new sandbox, if the one before is gone */
};

/* What agents set so that no command waits for a person. With fixed values, none can be a key. */
static const char *const AGENT_VARIABLES[][2] = {
    {"PAGER", "cat"},
    {"GIT_PAGER", "cat"},
    {"GH_PAGER", "cat"},
    {"GIT_EDITOR", "true"},
    {"GIT_TERMINAL_PROMPT", "0"},
    {"GH_PROMPT_DISABLED", "1"},
    {"GCM_INTERACTIVE", "never"},
    {"COREPACK_ENABLE_AUTO_PIN", "0"},
    {"COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"},
    {"NO_COLOR", "1"},
    {"TERM", "dumb"},
    {"LANG", "C.UTF-8"},
    {"AGENT", "1"},
    {"CLAUDECODE", "1"},
    {"CODEX_CI", "1"},
    {"GEMINI_CLI", "1"},
    {"OPENCODE", "1"},
};

struct remote_command {
    int dir_fd;
    json_t *settings;
    int transfer;
    struct upload_request upload;
    struct winsize size;
    bool has_terminal;
    bool was_sent;
    char *note; /* what the script has written to $GYM_NOTE */
};

bool commands_are_remote(int dir_fd)
{
    return faccessat(dir_fd, REMOTE_SETTINGS_NAME, F_OK, 0) == 0;
}

/* A command in the background must not take the terminal. */
static bool has_terminal(struct winsize *size)
{
    return ioctl(STDIN_FILENO, TIOCGWINSZ, size) == 0 && isatty(STDOUT_FILENO) &&
           isatty(STDERR_FILENO) &&
           (tcgetpgrp(STDIN_FILENO) == getpgrp() || tcgetpgrp(STDIN_FILENO) < 0);
}

static bool has_input(void)
{
    struct stat input;
    struct stat null;

    return fstat(STDIN_FILENO, &input) < 0 || stat("/dev/null", &null) < 0 ||
           !S_ISCHR(input.st_mode) || input.st_rdev != null.st_rdev;
}

/* Two streams would lose the order in which the command has written. */
static bool outputs_are_one(void)
{
    struct stat output;
    struct stat errors;

    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           is_same_inode(&output, &errors);
}

static void add_variable(struct buf *text, const char *name)
{
    AUTO_FREE char *entry = getenv(name) ? xasprintf("%s=%s", name, getenv(name)) : NULL;

    if (!entry)
        return;
    buf_add_string(text, "export ");
    quote_posix(text, entry);
    buf_add_char(text, '\n');
}

/* Gives the command the directory, the umask and the variables that it would have had here. */
static void add_surroundings(const struct remote_command *command, struct buf *text)
{
    AUTO_FREE char *dir = getcwd(NULL, 0);
    mode_t mask = umask(0);

    umask(mask);
    buf_add_string(text, outputs_are_one() ? "exec 2>&1\ndir=" : "dir=");
    quote_posix(text, dir ?: "/");
    buf_printf(text,
               "\numask %03o\n"
               "cd \"$dir\" 2>/dev/null || { mkdir -p \"$dir\" && cd \"$dir\"; } || exit %d\n",
               mask, STATUS_FAILED);
    JSON_EACH (name, json_object_get(command->settings, "variables"))
        add_variable(text, json_string_value(name) ?: "");
    /* The image may lack the description of this terminal. */
    if (command->has_terminal)
        buf_add_string(text, "export TERM=xterm-256color\n");
}

static int run_once(struct remote_command *command, const char *text)
{
    AUTO_SCRIPT struct remote_script script = SCRIPT_INIT;
    AUTO_FREE char *sandbox = NULL;
    int r = transfer_upload(command->transfer, &command->upload, &sandbox);
    const struct script_request request = {text, sandbox, .has_input = has_input(),
                                           .terminal =
                                               command->has_terminal ? &command->size : NULL};

    r = r ?: script_start(command->dir_fd, &request, &script);
    if (r < 0)
        return r;
    command->was_sent = true;
    r = stream_relay(&script, &request, command->has_terminal ? command->transfer : -1);
    if (r >= 0)
        command->note = TAKE_PTR(script.note);
    return r;
}

static int run_and_fetch(struct remote_command *command, const char *text)
{
    int status = -ESTALE;

    for (int attempt = 0; attempt < ATTEMPTS && status == -ESTALE; attempt++) {
        command->upload.verifies = attempt > 0;
        status = run_once(command, text);
    }
    if (status == -ESTALE)
        log_error("each new sandbox is gone at once, so the command was not run");
    int fetched = command->was_sent ? transfer_fetch(command->transfer) : 0;
    /* Success would make the caller count on files that are not there. */
    return status < 0 || (status == 0 && fetched < 0) ? STATUS_FAILED : status;
}

/* An agent checks its directory on this side, which lacks the folders that stay remote. */
static char *take_directory(const struct remote_command *command)
{
    AUTO_FREE char *project = json_get_text(command->settings, "project");

    if (!command->note || *command->note != '/' || strchr(command->note, '\n'))
        return NULL;
    char *directory = path_normalize("/", command->note);
    if (project && path_is_within(directory, project) && access(directory, F_OK) < 0)
        make_dirs(directory, 0777);
    return directory;
}

static int run(int dir_fd, const char *last_lines, bool is_typed, char **directory)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(dir_fd, REMOTE_SETTINGS_NAME, SIZE_MAX, &text);
    AUTO_JSON json_t *settings = r < 0 ? NULL : json_loads(text.data, 0, NULL);
    AUTO_CLOSE int transfer = r ?: socket_connect_in(dir_fd, TRANSFER_SOCKET, SOCK_STREAM);
    struct remote_command command = {.dir_fd = dir_fd, .settings = settings, .transfer = transfer};

    if (transfer < 0)
        return fail_status(STATUS_FAILED, transfer,
                           "cannot reach gym-transfer, so the command was not run");
    command.has_terminal = has_terminal(&command.size);
    command.upload = (struct upload_request){
        .is_typed = is_typed && command.has_terminal,
        .shows_progress = !json_is_true(json_object_get(settings, "quiet")),
        .redraws = isatty(STDERR_FILENO),
    };
    buf_clear(&text);
    add_surroundings(&command, &text);
    buf_add_string(&text, last_lines);
    int status = run_and_fetch(&command, text.data);
    if (directory)
        *directory = take_directory(&command);
    free(command.note);
    return status;
}

void remote_command_transfer(int dir_fd)
{
    AUTO_CLOSE int transfer = socket_connect_in(dir_fd, TRANSFER_SOCKET, SOCK_STREAM);

    if (transfer >= 0)
        transfer_unattended(transfer);
}

static void add_words(struct buf *text, char *const *words)
{
    for (; *words; words++) {
        buf_add_char(text, ' ');
        quote_posix(text, *words);
    }
    buf_add_char(text, '\n');
}

int remote_command_run(int dir_fd, char *const *argv)
{
    AUTO_BUF struct buf text = {0};

    buf_add_string(&text, "set --");
    add_words(&text, argv);
    buf_printf(
        &text,
        "if [ ! -e \"$1\" ] && ! command -v -- \"$1\" >/dev/null; then\n"
        "printf 'gym: %%s: not found in the remote sandbox; --image chooses its programs\\n' "
        "\"$1\" >&2\n"
        "exit %d\n"
        "fi\n"
        "exec \"$@\"\n",
        STATUS_NOT_FOUND);
    return run(dir_fd, text.data, false, NULL);
}

static void begin_for_agent(struct buf *text)
{
    for (size_t i = 0; i < LENGTH(AGENT_VARIABLES); i++) {
        const char *name = AGENT_VARIABLES[i][0];
        if (strcmp(getenv(name) ?: "", AGENT_VARIABLES[i][1]) == 0)
            add_variable(text, name);
    }
    buf_add_string(text, FIND_SHELL "exec \"$shell\"");
}

int remote_command_run_bash(int dir_fd, char *const *arguments)
{
    AUTO_BUF struct buf text = {0};

    begin_for_agent(&text);
    add_words(&text, arguments);
    return run(dir_fd, text.data, false, NULL);
}

int remote_command_run_text(int dir_fd, const char *text, char **directory)
{
    AUTO_BUF struct buf lines = {0};

    begin_for_agent(&lines);
    buf_add_string(&lines, " -c ");
    /* Without the redirection, the text's `set -x` would show the last lines too. */
    if (directory)
        buf_add_string(&lines, "'gym_note=$1 gym_text=$2; shift 2; eval \"$gym_text\"\n"
                               "{ gym_status=$?; pwd -P >|\"$gym_note\"; exit $gym_status; } "
                               "2>/dev/null' \"${shell##*/}\" \"$GYM_NOTE\" ");
    quote_posix(&lines, text);
    buf_add_char(&lines, '\n');
    return run(dir_fd, lines.data, false, directory);
}

int remote_command_run_interactive(int dir_fd)
{
    return run(dir_fd,
               FIND_SHELL "export SHELL=\"$shell\" PS1='(gym) $ '\n"
                          "case $shell in */bash)\n"
                          "printf '%s\\n' \"PS1='(gym) \\\\w \\\\$ '\" >" START_UP_FILE "\n"
                          "exec \"$shell\" --rcfile " START_UP_FILE "\n"
                          "esac\n"
                          "exec \"$shell\"\n",
               true, NULL);
}
