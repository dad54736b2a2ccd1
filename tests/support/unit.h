/* What the unit tests share. */
#pragma once

#include "lib/alloc.h"
#include "lib/buf.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* A test that starts in an empty folder, which is also HOME. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

#define assert_ok(result) assert_in_range(result, 0, INT32_MAX)

/* Compares a string that the expression allocates, and frees it. */
#define assert_new_string(expression, expected)                                                    \
    do {                                                                                           \
        AUTO_FREE char *actual_ = (expression);                                                    \
        assert_non_null(actual_);                                                                  \
        assert_string_equal(actual_, expected);                                                    \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("expected to find \"%s\" in \"%s\"", part, text);                             \
    } while (0)

int enter_scratch(void **state);
int leave_scratch(void **state);

/* Writes a file, and makes the folders above it. */
void put_file(const char *path, const char *text);

/* Runs it with bash, appends its standard output to `output`, and returns its exit status. */
int run_script(const char *script, struct buf *output);

/* Collects standard error until captured_stderr(), whose result lasts until the next time. */
void capture_stderr(void);
const char *captured_stderr(void);
