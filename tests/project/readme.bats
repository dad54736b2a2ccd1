#!/usr/bin/env bats
# The README's commands, as they are written there.

bats_load_library real_opencode.bash

README=$GYM_SOURCE/README.md

teardown() {
    opencode_teardown
}

transcript() {
    sed -n '/^```console$/,/^```$/{/^```/!p}' "$README"
}

# The indented lines, without their comments.
commands() {
    sed -nE 's/ +#.*//; s/^    ([^ ])/\1/p' "$README"
}

@test "the transcript is what gym prints" {
    local line
    echo 'Run teh tests with make.' >README.md
    git_init
    transcript | sed -n 's/^\$ //p' >"$SCRATCH/typed"
    grep -qx 'gym merge' "$SCRATCH/typed"

    while IFS= read -r line; do
        echo "\$ $line"
        bash -c "$line" </dev/null 2>&1 || echo "(exit status $?)"
    done <"$SCRATCH/typed" >"$SCRATCH/printed"
    diff -u <(transcript) <(sed "s|$PROJECT|/home/me/app|" "$SCRATCH/printed")
}

@test "the first screen's commands take opencode's work to the project" {
    opencode_setup
    as_if_never_run
    script '[["write", {filePath: "\($project)/fix.txt", content: "fixed\n"}]]'

    # gym alone needs a terminal: see tui.bats.
    run -0 bash -ec "$(commands | grep '^gym ')" </dev/null
    assert_contains "$(heard user)" "fix the failing test"
    assert_contains "$output" +fixed
    assert_file fix.txt fixed
}

@test "its gymfs commands mount a view, and unmount it" {
    need_isolation
    echo old >a.txt
    cd ..
    bash -ec "$(commands | grep '^gymfs mount ')" 3>&-
    echo new >>/mnt/gym/a.txt
    assert_file /mnt/gym/a.txt $'old\nnew'
    assert_file project/a.txt old
    (cd /mnt/gym && gym merge)
    bash -ec "$(commands | grep '^gymfs unmount ')"
    assert_missing /mnt/gym/a.txt
    assert_file project/a.txt $'old\nnew'
}

# install.bats runs ./dev package, dpkg and meson install. The others would start the suite again.
@test "each ./dev command that it names exists" {
    local command
    run -0 "$GYM_SOURCE/dev" --help
    while read -r command; do
        assert_contains "$output" "  $command "
    done < <(grep -oE '\./dev [a-z]+' "$README")
}
