#!/usr/bin/env bats
# gym-transfer is killed in the middle of its work, and a later run goes on from the kept sandbox.
# shellcheck disable=SC2016 # The commands expand the scripts.

bats_load_library transfer.bash

# The tests have a PID namespace of their own, so this is the run's.
kill_transfer() {
    kill -KILL "$(pgrep -x gym-transfer)"
}

has_file() {
    [[ -e $(cloud_root)$PROJECT/$1 ]]
}

@test "a kill during a fetch or an upload loses nothing, and makes no conflict" {
    only_in_soak
    need_isolation
    local seed count=400
    git_init
    for seed in $(seeds 1 6); do
        echo "seed $seed"
        RANDOM=$seed
        start_agent -q
        remotely true
        in_view "/.gym/gymsh -c 'mkdir down$seed; cd down$seed; for i in \$(seq $count); do echo \$i >\$i; done
            git add .; git commit -qm down$seed; touch /tmp/done' &>/dev/null &"
        wait_until cloud_run test -e /tmp/done
        in_view "until [ \$(ls down$seed 2>/dev/null | wc -l) -ge $((RANDOM % count)) ]; do :; done"
        kill_transfer
        stop_agent || true
        cloud_has 1

        start_agent -q
        remotely_says "git status -s down$seed" ""
        view_says "git log -1 --format=%s; git status -s down$seed; ls -A down$seed | wc -l" "down$seed"$'\n'$count
        in_view "for i in \$(seq $count); do echo up >down$seed/\$i; done; /.gym/gymsh -c true &>/dev/null &"
        until has_file .gym-upload || [[ $(<"$(cloud_root)$PROJECT/down$seed/1") == up ]]; do :; done
        kill_transfer
        in_view "echo again >down$seed/1; echo 2 >down$seed/2"
        stop_agent || true

        start_agent -q
        remotely_says "cat down$seed/1 down$seed/2 down$seed/3; ls -A down$seed | wc -l" $'again\n2\nup\n'$count
        assert_trees_alike
        stop_agent
        cloud_has 0
    done
}
