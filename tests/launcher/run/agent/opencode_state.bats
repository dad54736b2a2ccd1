#!/usr/bin/env bats
# opencode's files and history. A script that runs its prompt as shell code stands in for opencode.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the scripts; bats sets $stderr.

bats_load_library run.bash

setup() {
    common_setup
    need_fuse
    mkdir -p "$SCRATCH/bin"
    export OPENCODE_BIN=$SCRATCH/bin/opencode
    cat >"$OPENCODE_BIN" <<'END'
#!/bin/bash
mkdir -p "$XDG_DATA_HOME/opencode"
cd "$XDG_DATA_HOME/opencode" || exit
eval "$2"
END
    chmod +x "$OPENCODE_BIN"
}

# run_opencode SCRIPT [OPTION...]
run_opencode() {
    gym run -q --network "$@" </dev/null
}

@test "-c continues the conversation that was used last" {
    run_opencode 'echo ses_1 >opencode.db' -n older
    run_opencode 'echo ses_2 >opencode.db' -n newer
    run_opencode 'echo more >>opencode.db' -n older
    run -0 run_opencode 'head -1 opencode.db' -c
    assert_equal "$output" ses_1
}

@test "linked skills and the config's instructions are there, and nothing beside them" {
    cd "$HOME"
    mkdir -p .claude/skills .agents/skills .config/opencode/skills/c kept/{a,b} rules
    for file in kept/{a/SKILL.md,b/SKILL.md,c.md,private} rules/{style.md,private}; do
        echo "$file" >"$file"
    done
    ln -s ../../kept/a .claude/skills
    ln -s "$HOME/kept/b" .agents/skills
    ln -s "$HOME" .agents/skills/home
    ln -s "$HOME/kept/c.md" .config/opencode/skills/c/SKILL.md
    echo '{"instructions": ["~/rules/*.md"]}' >.config/opencode/opencode.json
    cd "$PROJECT"
    run -0 run_opencode 'cd; cat {.claude,.agents,.config/opencode}/skills/?/SKILL.md {rules,kept}/p* \
        rules/style.md 2>/dev/null | xargs'
    assert_equal "$output" "kept/a/SKILL.md kept/b/SKILL.md kept/c.md rules/style.md"
}

@test "what OPENCODE_CONFIG and OPENCODE_CONFIG_DIR name is there, and stays as it is" {
    local own=$SCRATCH/own before
    mkdir -p "$own/dir"
    echo "{\"instructions\": [\"$own/style.md\"]}" >"$own/config.json"
    for file in style.md private dir/agent.md; do echo "$file" >"$own/$file"; done
    before=$(tree_state "$own")
    export OPENCODE_CONFIG=$own/config.json OPENCODE_CONFIG_DIR=$own/dir
    run -0 run_opencode 'set -e; cd "${OPENCODE_CONFIG%/*}"; test -s "$OPENCODE_CONFIG"
        test ! -w "$OPENCODE_CONFIG"; test ! -e private
        cat style.md "$OPENCODE_CONFIG_DIR/agent.md"; echo lost >"$OPENCODE_CONFIG_DIR/agent.md"'
    assert_equal "$output" $'style.md\ndir/agent.md'
    assert_equal "$(tree_state "$own")" "$before"
}

@test "a history that outgrows its bound ends the run, and is kept" {
    run -125 run_opencode 'echo ses_1 >opencode.db; mkdir more; head -c 65M /dev/zero >more/big
        chmod 0 more; exec sleep 600' -n work --max-disk 1M
    assert_contains "$output" "history has grown past 64 MiB"
    assert_contains "$output" "gym limit -n work --max-disk"
    run -125 run_opencode 'echo ran' -n work
    refute_contains "$output" $'\nran'
    inside true -n work
    gym limit -n work --max-disk 100M
    run -0 run_opencode 'cat opencode.db; stat -c %s more/big' -n work
    assert_equal "$output" $'ses_1\n68157440'
}

@test "an opencode that ignores TERM is killed once its history is too large" {
    run -137 run_opencode 'trap "" TERM; head -c 65M /dev/zero >big; sleep 600' -n work --max-disk 1M
    assert_contains "$output" "gym limit -n work --max-disk"
    test -s "$SESSIONS/work/opencode/big"
}

@test "opencode does not start without gymsh, or with a malformed OPENCODE_CONFIG_CONTENT" {
    OPENCODE_CONFIG_CONTENT='{"a"' refused "OPENCODE_CONFIG_CONTENT is not JSON" hello
    refused "not a JSON object" --env 'OPENCODE_CONFIG_CONTENT=[]' hello
    cp "$GYM" "$GYMFS" "$SCRATCH/bin"
    PATH=$SCRATCH/bin:/usr/bin:/bin refused gymsh hello
}
