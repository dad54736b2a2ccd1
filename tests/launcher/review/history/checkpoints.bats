#!/usr/bin/env bats
# Taking checkpoints, listing them, and reading one.

bats_load_library run.bash
bats_load_library review.bash

# assert_history FILTER EXPECTED...: one line for each checkpoint.
assert_history() {
    assert_equal "$(gym history --json | jq -r ".[] | $1")" "$(printf '%s\n' "${@:2}")"
}

has_checkpoints() {
    [[ $(gym history --json | jq length) == "$1" ]]
}

@test "each command that changes something gets a checkpoint, with its files and lines" {
    numbers a
    put .gitignore out/
    git_init
    gym run -q -n work -- sh -c 'sed -i 1d a; echo 11 >>a; seq 3 >b; mkdir out; touch out/x'
    gym run -q -n work -- sh -c 'cat a; touch a; echo x >temp; rm temp'
    gym run -q -n work -- git commit -qam Two
    gym run -q -n work -- mv b c
    assert_history '"\(.number) \(.files) +\(.added) -\(.removed) \(.ignored_files) \(.git)"' \
        '1 2 +4 -1 1 false' '2 0 +0 -0 0 true' '3 1 +0 -0 0 false'
    run -0 gym history
    [[ ${lines[4]} =~ ^\ +3\ .*\ 1\ file\ \+0\ -0\ +\$\ mv\ b\ c$ ]]
}

@test "an agent's prompts and commands each mark off what was written" {
    as_opencode 'sh=/.gym/gymsh
        $sh --prompt "Fix it"; echo 1 >edited; $sh -c "echo 2 >built"; $sh -c true
        echo 3 >edited; $sh --prompt "More"; echo 4 >edited' -n work
    assert_history '"\(.prompt): \(.command)"' \
        'Fix it: null' 'Fix it: echo 2 >built' 'Fix it: null' 'More: null'
}

@test "a command that joins gets its own checkpoint" {
    start_run 'echo 1 >first; echo ready; until [ -e done ]; do sleep 0.05; done' -n work
    gym run -q -n work -- touch 'done'
    finish 0
    assert_equal "$(gym diff --from 1 --name-status)" $'A\tdone'
    assert_equal "$(gym history --json | jq -r '.[1].command')" 'touch done'
}

@test "writes that go quiet get a checkpoint" {
    start_session
    agent 'put a'
    wait_until has_checkpoints 1
    assert_equal "$(gym checkpoint)" 1
}

@test "checkpoint prints a number, and a label stands for it" {
    start_session
    assert_equal "$(gym checkpoint)" 0
    agent 'put a one'
    assert_equal "$(gym checkpoint -m $'first\e[2J')" 1
    agent 'put a two'
    assert_equal "$(gym checkpoint)" 2
    assert_equal "$(gym checkpoint -m last)" 3
    assert_equal "$(gym cat --at $'first\e[2J' a)" one
    refute_contains "$(gym history)" $'\e'
    run -1 gym checkpoint -m 12
    assert_contains "$output" "would be taken for a checkpoint's number"
    run -1 gym diff --from 9
    assert_contains "$output" "has no checkpoint 9; \`gym history\`"
    run -1 gym rewind frist
    assert_contains "$output" "has no checkpoint 'frist'"
    run -2 gym rewind
    assert_contains "$output" "CHECKPOINT is missing"
}

@test "a diff between checkpoints leads from the one to the other, without the user's edits" {
    numbers edited
    numbers later
    put gone
    put old/a
    start_session
    agent 'echo 11 >>edited; put new; put temp; ln -s new link'
    gym checkpoint
    cp -a "$VIEW" "$SCRATCH/first"
    agent 'echo 12 >>edited; sed -i 2d later; rm gone temp; mv old moved; chmod +x new
           ln -sf edited link'
    gym checkpoint
    cp -a "$VIEW" "$SCRATCH/second"
    agent 'put edited other; rm later'
    echo host >>later
    gym diff --from 1 --to 2 >"$SCRATCH/patch"
    refute grep host "$SCRATCH/patch"
    (cd "$SCRATCH/first" && git apply "$SCRATCH/patch")
    assert_tree "$SCRATCH/first" "$(tree_state "$SCRATCH/second")"
    assert_equal "$(gym status --from 2 --json | jq -c '[.changes[] | .kind + " " + .path]')" \
        '["modified edited","deleted later"]'
    assert_equal "$(gym diff --from 0 --name-status)" "$(gym diff --name-status 2>/dev/null)"
    assert_equal "$(gym diff --from 2 --to 2)" ""
}

@test "cat prints bytes, keeps them from a terminal, and shows nothing that the view hides" {
    put .env SECRET=1
    put dir/plain
    git init -q
    session 'printf "\0\1\377" >dir/shot.png; printf "a\e[2J\n" >text; ln -s /etc/passwd link'
    cmp <(cd dir && gym cat shot.png) <(printf '\0\1\377')
    assert_equal "$(gym cat --at 0 dir/plain)" dir/plain
    refute_contains "$(on_terminal 'gym cat text')" $'\e'
    run -1 on_terminal 'gym cat dir/shot.png'
    assert_contains "$output" "send it to a file"
    for path in .env link dir ../outside missing; do run -1 gym cat "$path"; done
    run -1 gym cat --at 0 text
}

@test "over its budget, history drops the oldest automatic checkpoints, and no write fails" {
    start_session work --max-history 1M
    for i in {1..12}; do
        agent "head -c 200K /dev/urandom >big; put count $i"
        if ((i == 2)); then gym checkpoint -m kept && cp "$VIEW/big" "$SCRATCH"; else gym checkpoint; fi
    done
    run -0 gym history --json
    assert_json '.[0].label' kept
    assert_json '[.[-2:][].number]' '[11,12]'
    assert_json '.[1].number > 3' true
    (($(find "$SESSIONS/work/history" -type f -exec cat {} + | wc -c) <= 1 << 20))
    for number in $(json '.[].number'); do assert_equal "$(gym cat --at "$number" count)" "$number"; done
    run -1 gym rewind 3
    assert_contains "$output" "was dropped to make room"

    agent 'head -c 3M /dev/urandom >big'
    gym checkpoint
    agent 'put big small; put count 14'
    assert_equal "$(gym checkpoint)" 14
    gym rewind kept
    cmp "$VIEW/big" "$SCRATCH/big"
    gym rewind 14
    assert_file "$VIEW/big" small
}

@test "a command that removes more than the budget can still be taken back, less the largest files" {
    start_session work --max-history 1M
    agent 'put tests/a; mkdir .venv; for i in 1 2 3 4 5; do head -c 400K /dev/urandom >.venv/$i; done'
    gym checkpoint
    agent 'rm -rf tests .venv'
    gym checkpoint
    (($(find "$SESSIONS/work/history" -type f -exec cat {} + | wc -c) <= 1 << 20))
    run -1 gym rewind 1
    assert_contains "$output" "has lost .venv/"
    gym rewind 1 ':!.venv'
    assert_file "$VIEW/tests/a" tests/a
}

@test "labelled checkpoints above the budget leave room for automatic ones" {
    start_session work --max-history 1M
    agent 'head -c 2M /dev/urandom >big'
    gym checkpoint -m big
    for i in 2 3 4 5; do agent "rm -f big; put count $i" && gym checkpoint; done
    assert_equal "$(gym cat --at 2 count)" 2
    assert_equal "$(gym cat --at big big | wc -c)" $((2 << 20))
}

@test "a restore has a row of its own" {
    inside 'echo 1 >a; echo 2 >b' -n work
    gym discard -y a
    gym restore
    run -0 gym history --json
    assert_json '.[-1] | [.command, .files]' '["gym restore",1]'
}

@test "on a full disk, history gives way to a write" {
    mkdir "$SCRATCH/small"
    in_namespace "mount -t tmpfs -o size=24M none '$SCRATCH/small'" \
        env XDG_STATE_HOME="$SCRATCH/small" VIEW="$SCRATCH/view" bash -ec '
        gymfs mount . "$VIEW" -n work --max-file-size 0 >/dev/null 3>&-
        trap "gymfs unmount $VIEW" EXIT
        head -c 4M /dev/zero >"$VIEW/old"; gym checkpoint; rm "$VIEW/old"; gym checkpoint
        gym cat --at 1 old >/dev/null
        head -c 21M /dev/zero >"$VIEW/new"
        gym status --json | jq -e ".changes == [{path: \"new\", kind: \"added\", group: \"source\", conflict: false}]"'
}

@test "a damaged history costs no file, and the checkpoints before the damage stay" {
    session 'put a one'
    session 'put a two'
    log=$SESSIONS/work/history/log
    printf XXXX | dd of="$log" bs=1 seek=$(($(stat -c %s "$log") - 6)) conv=notrunc status=none
    run -0 gym checkpoint
    assert_contains "$output" "its history is damaged"
    assert_equal "$(gym cat a)" two
    assert_equal "$(gym cat --at 1 a)" one
}
