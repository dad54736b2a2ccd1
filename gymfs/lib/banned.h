/*
 * Functions that are easy to misuse, and that nothing here needs. The build puts this before every
 * file, so a call of one does not compile, and the error names what to use.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* These functions take no size, or do not always end the string. */
#define strcpy(...) banned_use_xstrdup
#define strncpy(...) banned_use_xstrndup
#define strcat(...) banned_use_buf_add_string
#define strncat(...) banned_use_buf_add_string
#undef sprintf
#define sprintf(...) banned_use_xasprintf
#define vsprintf(...) banned_use_xasprintf

/* These functions cannot report bad input. */
#define atoi(...) banned_use_count_parse
#define atol(...) banned_use_count_parse
#define atoll(...) banned_use_count_parse

/* These functions keep state that threads would share. */
#define strtok(...) banned_use_strsep
#define gmtime(...) banned_use_gmtime_r
#define localtime(...) banned_use_localtime_r
#define ctime(...) banned_use_strftime
#define asctime(...) banned_use_strftime

/* With these functions, a name could become a command, a stranger's file, or more than the stack
 * holds. */
#define system(...) banned_use_process_call
#define popen(...) banned_use_process_start
#define mktemp(...) banned_use_mkdtemp
#define tmpnam(...) banned_use_mkdtemp
#undef alloca
#define alloca(...) banned_use_xzalloc
