/* gym's commands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

enum {
    EXIT_USAGE = 2 /* of the reviewing commands, beside EXIT_SUCCESS and EXIT_FAILURE */
};

int command_tui(int argc, char **argv);
int command_run(int argc, char **argv);
int command_shell(int argc, char **argv);
int command_acp(int argc, char **argv);
int command_resume(int argc, char **argv);
int command_auth(int argc, char **argv);
int command_list(int argc, char **argv);
int command_status(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_undo(int argc, char **argv);
int command_discard(int argc, char **argv);
int command_restore(int argc, char **argv);
int command_gc(int argc, char **argv);
int command_branch(int argc, char **argv);
int command_check(int argc, char **argv);
int command_config(int argc, char **argv);
int command_log(int argc, char **argv);
int command_limit(int argc, char **argv);
int command_doctor(int argc, char **argv);
