#!/usr/bin/env bats
# A user and an agent act at random on one repository. SEEDS="17 18" picks other seeds.

bats_load_library common.bash

@test "a merge takes away nothing of the user's that the agent did not replace on purpose" {
    need_fuse
    # shellcheck disable=SC2046 # One word for each seed.
    python3 -B "$BATS_TEST_DIRNAME/users_work_model.py" $(seeds 25 1000) 3>&-
}
