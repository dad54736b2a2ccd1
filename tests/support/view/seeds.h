/* Tests that run once for each seed, and do more in the soak. */
#pragma once

#include "check.h"

/* How much to do, such as a number of rounds. */
unsigned quick_or_soak(unsigned quick, unsigned soak);
/*
 * Runs the test for each seed from 1 to `count`, or for those in SEEDS="17 18". Returns the
 * program's exit status.
 */
int run_for_seeds(const struct CMUnitTest *test, unsigned count);
/* The seed of the test that was given this state. */
uint64_t seed_of(void **state);
