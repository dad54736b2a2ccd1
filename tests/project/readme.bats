#!/usr/bin/env bats
# The examples of the README and the guide, as they are written there.

bats_load_library real_opencode.bash

README=$GYM_SOURCE/README.md
GUIDE=$GYM_SOURCE/docs/guide

teardown() {
    opencode_teardown
}

# fenced LANGUAGE FILE: the lines of its code blocks in that language.
fenced() {
    sed -n '/^```'"$1"'$/,/^```$/{/^```/!p}' "$2"
}

# commands [FILE]: the indented lines, without their comments.
commands() {
    sed -nE 's/ +#.*//; s/^    ([^ ])/\1/p' "$@"
}

# task HEADING: the commands under that heading of the everyday tasks.
task() {
    sed -n "/^## $1/,/^## /p" "$GUIDE/tasks.md" | commands | grep .
}

@test "the transcripts of getting started are what gym prints" {
    local line
    echo 'Run teh tests with make.' >README.md
    git_init
    fenced console "$GUIDE/getting-started.md" >"$SCRATCH/transcript"
    sed -n 's/^\$ //p' "$SCRATCH/transcript" >"$SCRATCH/typed"
    grep -qx 'gym merge' "$SCRATCH/typed"

    while IFS= read -r line; do
        echo "\$ $line"
        bash -c "$line" </dev/null 2>&1 || echo "(exit status $?)"
    done <"$SCRATCH/typed" >"$SCRATCH/printed"
    diff -u "$SCRATCH/transcript" <(sed "s|$PROJECT|/home/me/app|" "$SCRATCH/printed")
}

@test "the README's commands take opencode's work to the project" {
    opencode_setup
    as_if_never_run
    model_script '[["write", {filePath: "\($project)/fix.txt", content: "fixed\n"}]]'

    # gym alone needs a terminal: see tui.bats.
    run -0 bash -ec "$(commands "$README" | grep '^gym ')" </dev/null
    assert_contains "$(heard user)" "fix the failing test"
    assert_contains "$output" +fixed
    assert_file fix.txt fixed
}

@test "the guide's commands for CI make a patch of opencode's work" {
    opencode_setup
    printf 'check:\n\tgrep fixed fix.txt\n' >Makefile
    model_script '[["write", {filePath: "\($project)/fix.txt", content: "fixed\n"}]]'

    ANTHROPIC_API_KEY=dummy run -0 bash -ec "$(task "Use gym in CI")" </dev/null
    assert_missing fix.txt
    git apply fix.patch
    assert_file fix.txt fixed
}

@test "the guide's git commands bring the agent's work to the current branch" {
    echo old >a.txt
    git_init
    gym run -q -n login -- sh -c 'echo new >a.txt; git commit -qam First; echo more >b.txt'

    run -0 bash -ec "$(task "Keep the agent's commits")"
    assert_equal "$(git log -2 --format=%s)" $'Fix the login\nFirst'
    assert_file b.txt more
}

@test "the guide's gymfs commands keep a build's output in a session" {
    need_fuse
    mkdir ~/app
    printf 'built.txt:\n\techo built >$@\n' >~/app/Makefile

    run -0 bash -ec "$(task "Use the view without a sandbox")" 3>&-
    assert_contains "$output" +built
    assert_missing ~/app/built.txt
    assert_missing ~/app-view/Makefile
}

@test "the guide's settings file is valid, and its rule blocks" {
    mkdir -p "$XDG_CONFIG_HOME/gym" ~/.gradle ~/bin
    fenced ini "$GUIDE/settings.md" >"$XDG_CONFIG_HOME/gym/gym.ini"

    run -0 --separate-stderr gym config
    assert_equal "$stderr" ""
    assert_contains "$output" "max_disk_usage = 4G"
    run -1 gym check 'npm publish'
    assert_contains "$output" "no-publish: only the user makes releases"
}

# install.bats runs ./dev package, dpkg and meson install. The others would start the suite again.
@test "each ./dev command that the docs name exists" {
    local command
    run -0 "$GYM_SOURCE/dev" --help
    while read -r command; do
        assert_contains "$output" "  $command "
    done < <(grep -ohE '\./dev [a-z]+' "$GYM_SOURCE"/*.md "$GYM_SOURCE"/docs/*/*.md | sort -u)
}
