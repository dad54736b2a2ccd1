/* Child processes. None outlives the test program. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Runs `job` in a child, whose exit status is the result. A job must not use assertions. */
pid_t start_job(int (*job)(const void *), const void *argument);
/* Starts a program. Its standard output goes to the file `output`. */
pid_t start_program(const char *const *argv, const char *output);
/* Waits for the child: its exit status, or 128 plus the signal that ended it. */
int finish(pid_t child);
/* By the letter that ps(1) shows. */
bool thread_is_in_state(pid_t pid, pid_t thread, char state);
/* SIGSTOP, until its first thread has stopped. Another may be in a wait that only that one ends. */
void stop_process(pid_t pid);
