/* The calls that test_posix.c tries. */
#pragma once

#include "lib/vec.h"

#include <sys/types.h>

/* No user or group need have these numbers. */
enum {
    OWNER = 1001,
    MEMBER,
    STRANGER,
    TEAM = 2001, /* OWNER and MEMBER are in it, beside a group of their own number */
    OTHERS,      /* no caller is in it */
};

/*
 * It runs in a directory that holds "it", the entry on trial; "rival", of the same type; and
 * "away", a directory that anyone can write.
 */
struct call {
    const char *name;
    mode_t type;        /* the only type of "it" that it is tried on, or 0 */
    long (*make)(void); /* like a system call: a result, or -1 and errno */
};

DEFINE_VEC(call_vec, struct call);

/* Ends with a call that has no name. */
extern const struct call calls[];
