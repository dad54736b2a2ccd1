# Seeing what happened, and changing a session's quotas.

# shellcheck disable=SC2154 # bats's `run` sets $stderr.

bats_load_library common.bash
bats_load_library gymfs.bash

@test "the summary gives the command that raises a quota, and that command works" {
    run -1 --separate-stderr gym run -n work --persist --max-file-size 1M -- truncate -s 2M big
    assert_contains "$stderr" "The limit of 1 MiB a file refused a write to big."
    assert_contains "$stderr" "gym limit -n work --max-file-size 2M"
    gym limit -n work --max-file-size 2M
    run -0 --separate-stderr gym run -n work -- truncate -s 2M big
    refute_contains "$stderr" refused
}

@test "a running session gets a new limit at once, and keeps it" {
    mount_view --max-disk 1M
    refute truncate -s 2M "$VIEW/big"
    run -0 gym limit --max-disk=3M
    assert_contains "$output" "3 MiB in all"
    truncate -s 2M "$VIEW/big"

    gym limit --max-disk 1M
    refute truncate -s 3M "$VIEW/big"
    gymfs unmount "$VIEW"
    mount_view
    assert_equal "$(view_status '[.usage.bytes, .usage.max_bytes]')" "[2097152,1048576]"
}

@test "a bad limit changes nothing" {
    mount_view
    run -2 gym limit --max-files 7 --max-disk lots
    assert_contains "$output" lots
    assert_equal "$(view_status .usage.max_files)" 1000000
}

@test "the log has each run, what was hidden and what was refused, as text" {
    touch .env
    run -1 gym run -n work --max-file-size 1K -- sh -c $'ls -a; truncate -s 1M "a\e[2Jb"'
    run -0 gym log --json
    assert_json '[.[].event] - ["command"]' '["start","hidden","quota","exit"]'
    assert_json '.[] | select(.event == "quota") | .path' $'a\e[2Jb'
    run -0 gym log
    assert_contains "$output" '"a\033[2Jb"  (limit: max_file_size)'
    refute_contains "$output" $'\e'
}

@test "the sandbox cannot reach the log" {
    gym run -q -n work --persist -- true
    gym run -q -n work -- test ! -e "$SESSION/log"
    gym run -q -n work --bind-ro "$HOME" -- test ! -e "$SESSION/log"
    [[ -s $SESSION/log ]]
}

@test "a log that overflows keeps its start, and says where the gap is" {
    mount_view --max-file-size 1
    refute truncate -s 2 "$VIEW/first"
    python3 - "$VIEW" <<'END'
import os, sys
os.chdir(sys.argv[1])
for _ in range(40):
    os.mkdir("d" * 250)
    os.chdir("d" * 250)
file = os.open("last", os.O_CREAT | os.O_WRONLY)
for _ in range(1600):
    try:
        os.ftruncate(file, 2)
    except OSError:
        pass
END
    gym log --json >"$SCRATCH/log"
    assert_equal "$(jq -c '[.[0].path, any(.event == "gap"), .[-1].path[-4:]]' "$SCRATCH/log")" \
        '["first",true,"last"]'
    (($(cat "$SESSION"/log* | wc -c) < 13 << 20))
}
