# The limits under a real cgroup. TEST_CGROUP is one that is delegated to the user: see ./dev vm.
# shellcheck disable=SC2016,SC2154 # The command expands the scripts; bats sets $stderr.

bats_load_library run.bash

setup() {
    common_setup
    [[ ${TEST_CGROUP-} ]] || skip "for the virtual machine only"
}

gyms_cgroups() {
    find "$TEST_CGROUP" -name 'gym-*' -type d
}

@test "the command, and one that joins, each have a cgroup, and gymfs is in neither" {
    start_run 'echo ready; sleep 600' -n work --max-memory 100M --max-processes 50
    dir=$(gyms_cgroups)
    assert_equal "$(cat "$dir"/{memory,pids}.max)" $'104857600\n51'
    refute grep -q gym- "/proc/$(daemon_pid)/cgroup"
    assert_contains "$(inside 'cat /proc/self/cgroup' -n work)" /gym-
    assert_equal "$(gyms_cgroups)" "$dir"
    kill -KILL "$GYM_PID"
    finish 137
    wait_until grep -qx 'populated 0' "$dir/cgroup.events"
    assert_contains "$(inside 'cat /proc/self/cgroup' --mode none)" /gym-
    assert_equal "$(gyms_cgroups)" ""
}

@test "the kernel refuses a task too many, also without namespaces, and the summary says so" {
    run -0 --separate-stderr gym run --mode directory --max-processes 5 -- perl -e '
        while (@children < 20 && defined($child = fork)) {
            $child or sleep 60, exit;
            push @children, $child;
        }
        kill KILL => @children;
        wait for @children;
        print scalar @children'
    assert_equal "$output" 4
    assert_contains "$stderr" "limit of 5 processes"
}

@test "memory that no process maps counts too" {
    run --separate-stderr gym run --max-memory 40M -- python3 -c '
import os
file = os.memfd_create("file")
for _ in range(100):
    os.write(file, bytes(1 << 20))'
    assert_equal "$status" 137
    assert_contains "$stderr" "memory limit of 40 MiB"
}
