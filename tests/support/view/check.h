/* cmocka, and assertions for system calls. */
#pragma once

#include "lib/cleanup.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include <cmocka.h>

#define KIB ((off_t)1024)
#define MIB (1024 * KIB)

/* The call must succeed. Yields its result, which must fit an int. */
#define OK(call) check_call(call, 0, #call, __FILE__, __LINE__)
/* The call must fail with this errno. */
#define FAILS(error, call) ((void)check_call(call, error, #call, __FILE__, __LINE__))

/* Polls until the condition holds. The bound is there to end a test that fails, not to time it. */
#define EVENTUALLY(condition)                                                                      \
    for (int tries_ = 0; !(condition); tries_++)                                                   \
    wait_to_retry(tries_, #condition, __FILE__, __LINE__)

int check_call(long result, int expected_error, const char *call, const char *file, int line);
void wait_to_retry(int tries, const char *condition, const char *file, int line);
/* Skips the test and says why. Under CI=true it fails instead. */
void cannot_run(const char *reason);
