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

/* A kind of fault, and the number of the call that gets it. */
struct injection {
    const struct fault *fault;
    int at;
};

/* A trial returns false once there is no such point, as the daemon made fewer calls. */
typedef bool trial(const struct scenario *scenario, struct injection injection);
void inject_in_turn(const struct scenario *scenario, trial *run);

/* Faults are injected only between faults_on() and faults_off(). Returns whether the
 * view came to answer. */
bool mount_for(struct injection injection);
void faults_on(void);
/* Returns whether a fault was injected. */
bool faults_off(void);

/* For cmocka: the group's setup, and each test's teardown in place of fixture_teardown(). */
int faults_setup(void **state);
int faults_teardown(void **state);
