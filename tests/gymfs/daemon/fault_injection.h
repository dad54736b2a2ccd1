/*
 * Fails each call of a kind in turn while the daemon does one thing, each time in a new session,
 * and checks what must hold afterwards. Without SOAK=1 it takes a sample.
 */
#pragma once

#include "fixture.h"

struct scenario {
    const char *name;
    void (*prepare)(void); /* works in the view beforehand; may be NULL */
    int (*act)(void);      /* like a system call: -1 and errno */
    const char *in_full;   /* the kind of fault of which even a sample takes every point */
};

struct fault {
    const char *mode; /* of tests/support/faults/fault.c */
    bool is_lasting;
    int error;
};

/* One point of one kind. */
struct strike {
    const struct fault *fault;
    int at;
};

/* A trial returns false once there is no such point, as the daemon made fewer calls. */
typedef bool trial(const struct scenario *scenario, struct strike strike);
void strike_in_turn(const struct scenario *scenario, trial *run);

/* The daemon is struck only between strikes_on() and strikes_off(). As mount_struck(). */
bool mount_for(struct strike strike);
void strikes_on(void);
/* Returns whether it was struck. */
bool strikes_off(void);

/* For cmocka: the first for the group, and the other in place of fixture_teardown(). */
int strikes_setup(void **state);
int strikes_teardown(void **state);
