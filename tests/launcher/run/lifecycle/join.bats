#!/usr/bin/env bats
# A second command in a session that is running.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library run.bash

declare -gA PIDS

teardown() {
    ((${#PIDS[@]} == 0)) || kill -KILL "${PIDS[@]}" 2>/dev/null || true
    common_teardown
}

# stay_in_session WHO SCRIPT [OPTION...]: runs SCRIPT in the session "work", and stays there. Each
# line that is written to $SCRATCH/WHO.in is then run too.
stay_in_session() {
    mkfifo "$SCRATCH/$1.in"
    gym run -n work "${@:3}" -- bash -c "$2"'
        echo ready; while read -r line; do eval "$line"; done' \
        <>"$SCRATCH/$1.in" >"$SCRATCH/$1.out" 2>"$SCRATCH/$1.err" 3>&- &
    PIDS[$1]=$!
    wait_until grep -qsx ready "$SCRATCH/$1.out" || fail "$(errors_of "$1")"
}

# leave WHO SCRIPT STATUS: ends it with SCRIPT.
leave() {
    echo "$2; exit" >"$SCRATCH/$1.in"
    assert_exits "$1" "${3-0}"
}

# assert_exits WHO STATUS
assert_exits() {
    local status=0
    wait "${PIDS[$1]}" || status=$?
    unset "PIDS[$1]"
    assert_equal "$status" "$2" || fail "$(errors_of "$1")"
}

errors_of() {
    cat "$SCRATCH/$1.err"
}

# join SCRIPT [OPTION...]
join() {
    inside "$1" -n work "${@:2}"
}

changes() {
    gym status -n work --json | jq -r '[.changes[].path] | join(" ")'
}

is_stopped_session() {
    gym status -n work --json | jq -e '.running | not' >/dev/null
}

# Sets $PORT to that of a server on the host.
serve_on_host() {
    need_command curl
    start_server web
    PORT=$(<"$SCRATCH/web/port")
}

@test "the first command and one that joins share one live view, one /tmp and one quota" {
    echo old >a
    stay_in_session first 'cat a; test ! -e b; echo note >/tmp/note; head -c 600K /dev/zero >big
        exec 5>>lock; flock 5' --max-disk 1M
    run -0 join 'echo new >a; echo b >b; cat /tmp/note; ! flock -n lock true || exit 1'
    assert_equal "$output" note
    run -1 join 'head -c 600K /dev/zero >more'
    assert_contains "$output" "quota exceeded"
    leave first 'cat a b'
    assert_file "$SCRATCH/first.out" $'old\nready\nnew\nb'
    assert_file a old
}

@test "a command that joins reaches the first one's server, and can publish it" {
    need_command curl
    echo page >page
    stay_in_session first 'python3 -m http.server -b 127.0.0.1 3000 &>/dev/null &'
    wait_until join 'curl -fs localhost:3000/page'
    stay_in_session second '' --publish 0:3000
    run -0 curl -fs --noproxy '*' "$(grep -o 'http://.*' "$SCRATCH/second.err")page"
    assert_equal "$output" page
}

@test "each command in a session has its own status, signals and time limit, and ends only what it started" {
    stay_in_session first 'sleep 600 & other=$!'
    run -7 join 'sleep 600 & exit 7'
    run -124 join 'sleep 600' --timeout 100ms
    run -0 join 'kill -KILL -1 || true'
    stay_in_session second ''
    kill "${PIDS[second]}"
    assert_exits second 143
    leave first 'kill -0 $other'
}

@test "a command that joins is confined as tightly, and out of the first one's sight" {
    local facts='grep -E "^(Cap|NoNewPrivs|Seccomp)" /proc/self/status; ls /proc/self/fd; id
        env | sort; cut -d" " -f5,6 /proc/self/mountinfo | sort
        cat /proc/1/environ 2>&1 || true'
    mkdir "$SCRATCH/shown"
    stay_in_session first "$facts" --bind-ro ../shown --bind-rw "$SCRATCH/shown:/data"
    mkdir elsewhere
    run -0 env -C elsewhere gym run -q -n work -C "$PROJECT" -- bash -c "$facts; echo ready"
    assert_equal "$(grep -v PWD= <<<"$output")" "$(grep -v PWD= "$SCRATCH/first.out")"

    stay_in_session second '' --env TOKEN=secret
    leave first 'cat /proc/*/environ; ls -l /proc/*/fd/; true'
    refute grep -aq -e TOKEN -e second "$SCRATCH/first.out"
    leave second 'test $TOKEN = secret'
}

@test "the first command's settings hold for one that joins, whatever the files say by now" {
    printf '[write]\nenabled = false\n[bash]\nblock = ^make\n' >"$SCRATCH/strict.ini"
    stay_in_session first '' --config "$SCRATCH/strict.ini"
    rm "$SCRATCH/strict.ini"
    run -1 join 'touch a'
    assert_contains "$output" "Read-only"
    run -126 gym run -n work -- make
    assert_contains "$output" strict.ini:4
}

@test "an option that cannot apply is refused, and one that holds already is not" {
    mkdir "$SCRATCH/shown"
    local same=(--max-disk 5M --hide '*.key' --allow-host example.test --bind-ro ../shown)
    stay_in_session first 'touch a' "${same[@]}"
    join true "${same[@]}" --mode process
    for option in --network --no-network --persist --hide-ignored '--hide x' '--show x' \
        '--allow-host other.test' "--bind-rw $SCRATCH/shown" '--max-files 9'; do
        # shellcheck disable=SC2086 # A flag and its value.
        run -125 join 'touch b' $option
        assert_contains "$output" "${option% *}"
        assert_contains "$output" "cannot apply: session work is running"
    done
    assert_contains "$output" "gym limit -n work --max-files 9"
    printf '[bash]\nallow = .\n' >"$SCRATCH/loose.ini"
    run -125 join 'touch b' --config "$SCRATCH/loose.ini"
    assert_contains "$output" "loose.ini:2: allow cannot apply"
    run -125 join 'touch b' --discard
    assert_contains "$output" "--discard would drop the work"
    leave first true
    assert_equal "$(changes)" a
}

@test "if the first command ends first, view and network go on, and the last one prints the summary" {
    serve_on_host
    mkdir "$SCRATCH/shown"
    stay_in_session first 'touch a' --allow-host "localhost:$PORT" --bind-ro "$SCRATCH/shown:$PROJECT/in"
    stay_in_session second ''
    leave first '(exit 3)' 3
    assert_equal "$(errors_of first)" "Session work goes on: another command is still running in it."
    run -0 join "curl -fs localhost:$PORT/x; ls -d in"
    leave second "touch b; curl -fs --noproxy '' localhost:$PORT/y"
    assert_contains "$(errors_of second)" "gym merge -n work"
    is_stopped_session
    assert_equal "$(changes)" "a b"
    assert_missing "$SESSIONS/work/upper/in"
}

@test "the summary tells of what happened before the last command joined" {
    echo secret >.env
    stay_in_session first 'ls; head -c 2M /dev/zero >big' --max-file-size 1M
    join true
    leave first true
    assert_contains "$(errors_of first)" "Hid as secrets: .env"
    assert_contains "$(errors_of first)" "refused a write to big"
}

@test "a merge, a discard and gym gc leave both commands of a session at work" {
    stay_in_session first 'touch merged'
    stay_in_session second ''
    gym merge -n work
    leave first 'touch dropped'
    gym discard -y -n work
    gym gc
    leave second 'test ! -e dropped && touch kept'
    assert_equal "$(changes)" kept
    assert_equal "$(ls)" merged
}

@test "the last command to end does not keep the session from a merge that it waits for" {
    stay_in_session first 'touch a'
    # As a merge has its turn, and then amends the session.
    exec {turn}<"$SESSIONS/work/work"
    flock "$turn"
    echo exit >"$SCRATCH/first.in"
    wait_until grep -q "waiting for another" "$SCRATCH/first.err"
    gym limit -n work --max-files 9
    exec {turn}<&-
    assert_exits first 0
    assert_contains "$(errors_of first)" "gym merge -n work"
}

@test "a reader of the first command's output does not wait for the second command" {
    { gym run -n work -- sh -c 'echo ready; until test -e go; do sleep 0.05; done' 2>&1 |
        cat >"$SCRATCH/out"; } 3>&- &
    PIDS[first]=$!
    wait_until said ready
    stay_in_session second 'touch go'
    wait_until is_gone "${PIDS[first]}"
}

@test "a session's summary is printed once, by its last command" {
    stay_in_session first ''
    stay_in_session second ''
    leave first true
    test -d "$SESSIONS/work"
    leave second true
    assert_equal "$(errors_of second)" $'Joining the running session work.\nSession work has no changes.'
    refute_contains "$(errors_of first)" "no changes"
}

@test "--discard spares a session that another command has joined" {
    stay_in_session first 'touch a' --discard
    join 'touch b'
    leave first true
    assert_contains "$(errors_of first)" "kept in spite of --discard"
    assert_equal "$(changes)" "a b"
}

@test "either of two commands can be killed or suspended, and the other works on" {
    serve_on_host
    stay_in_session first 'touch a' --allow-host "localhost:$PORT"
    kill -STOP "${PIDS[first]}"
    stay_in_session second 'touch b'
    stay_in_session third 'touch c'
    kill -KILL "${PIDS[first]}" "${PIDS[third]}"
    assert_exits first 137
    assert_exits third 137
    leave second "touch d; curl -fs localhost:$PORT/x"
    assert_contains "$(errors_of second)" "gym merge -n work"
    assert_equal "$(changes)" "a b c d"
}

@test "when all its commands are killed, the session is free and whole" {
    stay_in_session first 'touch a'
    stay_in_session second 'touch b'
    kill -KILL "${PIDS[@]}"
    run -0 gym run -n work -- ls
    refute_contains "$output" Joining
    assert_equal "$(changes)" "a b"
}

@test "the death of the daemon ends every command in the session" {
    stay_in_session first 'touch a'
    stay_in_session second ''
    pkill -KILL -P "${PIDS[first]}" -x gymfs
    assert_exits first 125
    assert_exits second 125
    assert_equal "$(changes)" a
}

@test "commands that start at the same instant all run, in one session" {
    local i
    for script in true 'touch $0'; do
        for i in 1 2 3 4 5 6; do
            gym run -n work -- sh -c "$script" $i 2>"$SCRATCH/$i.err" 3>&- &
            PIDS[$i]=$!
        done
        for i in 1 2 3 4 5 6; do assert_exits $i 0; done
        refute grep gym: "$SCRATCH"/?.err
        gym status -n work
        [[ $script != true ]] || gym discard -y -n work
    done
    assert_equal "$(changes)" "1 2 3 4 5 6"
}

@test "commands in one session share a linked work tree's git directory" {
    git_init
    git worktree add -q "$SCRATCH/linked"
    cd "$SCRATCH/linked"
    stay_in_session first 'git commit -q --allow-empty -m one'
    stay_in_session second ''
    leave first true
    leave second 'git commit -q --allow-empty -m two; git log -2 --format=%s'
    assert_file "$SCRATCH/second.out" $'ready\ntwo\none'
    assert_equal "$(git log --format=%s)" "First commit"
}

@test "a session that gymfs mount serves is joined, and never removed" {
    gymfs mount . "$SCRATCH/view" -n work >/dev/null 3>&-
    gym run -n work -- true
    echo host >"$SCRATCH/view/a"
    stay_in_session first 'cat a >b; touch /tmp/note'
    join 'test -e /tmp/note'
    leave first true
    assert_contains "$(errors_of first)" "gym merge -n work"
    assert_file "$SCRATCH/view/b" host
    for option in --discard --hide=x --max-disk=1M --mode=directory; do
        run -125 join 'touch c' "$option"
    done
    stay_in_session second ''
    gymfs unmount "$SCRATCH/view" 2>"$SCRATCH/unmount.err" 3>&- &
    PIDS[unmount]=$!
    wait_until grep -q "has joined it" "$SCRATCH/unmount.err"
    leave second 'touch c'
    assert_exits unmount 0
    is_stopped_session
    assert_equal "$(changes)" "a b c"
}

@test "what a bind must not show stays blank for a command that joins" {
    for place in /tmp/a "$PROJECT/a" "$HOME/a"; do
        rm -f "$SCRATCH"/first.*
        stay_in_session first 'touch /tmp/note' --bind-ro "$HOME:$place/home"
        run -0 join "test -e /tmp/note; ls -A $place/home/.local/state/gym"
        assert_equal "$output" ""
        leave first true
    done
}

@test "directory mode is joined from a sandbox, which keeps the views when the first has ended" {
    serve_on_host
    git_init
    git worktree add -q "$SCRATCH/linked"
    cd "$SCRATCH/linked"
    printf '[bash]\nblock = ^make\n' >"$SCRATCH/strict.ini"
    stay_in_session first 'touch a; git commit -q --allow-empty -m one' --mode directory \
        --config "$SCRATCH/strict.ini"
    run -126 gym run -n work -- make
    run -125 join true --mode directory
    [[ $output =~ \`cd\ ([^\`]*) ]]
    test -e "${BASH_REMATCH[1]}/a"
    stay_in_session second "ls; hostname; curl -fso /dev/null localhost:$PORT/x && echo reached"
    leave first true
    assert_contains "$(errors_of first)" "Session work goes on"
    run -125 join 'touch lost'
    assert_contains "$output" "can no longer be joined"
    leave second 'touch b; git commit -q --allow-empty -m two; git log -2 --format=%s'
    assert_file "$SCRATCH/second.out" $'a\ngym\nreached\nready\ntwo\none'
    assert_contains "$(errors_of second)" "gym merge -n work"
    is_stopped_session
    assert_equal "$(changes)" "a b"
    assert_equal "$(git log --format=%s)" "First commit"
    refute grep -F "$SESSIONS" /proc/self/mounts
}

@test "directory mode: a kill of the first command costs one that has joined nothing" {
    stay_in_session first 'touch a' --mode directory --discard
    stay_in_session second ''
    kill -KILL "${PIDS[first]}"
    assert_exits first 137
    wait_until refute grep -qF "$SESSIONS" /proc/self/mounts
    leave second 'touch b'
    assert_equal "$(changes)" "a b"
    is_stopped_session
}

@test "the mode none has no view to join, and gym says where its files are" {
    stay_in_session first '' --mode none
    run -125 join true
    assert_contains "$output" "cd $PROJECT"
    leave first true
}

@test "a sandbox that is shown another session's folder cannot join that session" {
    cat >knock.py <<'END'
import socket, sys
server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
server.connect(sys.argv[1] + "/usher")
print("descriptors:", len(socket.recv_fds(server, 64, 1)[1]))
END
    start_run 'echo ready; sleep 600' --session-dir "$SCRATCH/other"
    PIDS[other]=$GYM_PID
    assert_equal "$(python3 knock.py "$SCRATCH/other")" "descriptors: 1"
    run -0 inside 'python3 knock.py /other' --bind-ro "$SCRATCH/other:/other"
    assert_equal "$output" "descriptors: 0"
}

@test "the first command's --sync goes on for the command that stays" {
    git_init
    stay_in_session first 'touch a' --sync
    stay_in_session second ''
    leave first true
    assert_equal "$(git ls-tree --name-only gym/work)" a
    leave second 'touch b'
    assert_equal "$(git ls-tree --name-only gym/work)" $'a\nb'
    refute grep gym: "$SCRATCH"/*.err
}
