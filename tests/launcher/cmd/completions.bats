#!/usr/bin/env bats
# conf/completions, typed into the real shells.

# shellcheck disable=SC2016,SC2046 # Dollars are text here, and flags are split into words.

bats_load_library help.bash

# offered SHELL LINE...
offered() {
    need_command "$1"
    run -0 --keep-empty-lines "$GYM_SOURCE/tests/launcher/cmd/complete.py" "$1" list "${@:2}"
}

offers_every_command_and_flag() {
    local commands i
    mapfile -t commands < <(all_commands)
    offered "$1" "${commands[@]/%/ -}" "gym " "gymfs " "gym -" "gymfs -" "gym . -"
    for i in "${!commands[@]}"; do
        # shellcheck disable=SC2086
        assert_has_words "${lines[i]}" "${commands[i]}" --help $(flags_of ${commands[i]})
    done
    assert_has_words "${lines[i + 1]}" gym $(commands_of gym)
    assert_has_words "${lines[i + 2]}" gymfs $(commands_of gymfs)
    assert_has_words "${lines[i + 3]}" gym --version $(flags_of gym run)
    assert_has_words "${lines[i + 4]}" gymfs --version
    assert_has_words "${lines[i + 5]}" "gym DIR" $(flags_of gym run)
    refute_contains "${lines[i + 4]}" --mode
}

offers_values() {
    local modes
    modes=$(gym config --mode '?' 2>&1 | sed -E 's/.* takes (.*), not .*/\1/; s/,| or / /g')
    mkdir folder
    touch plain
    offered "$1" "gym run --mode " "gym auth " "gym diff -C " "gym merge --prefer "
    # shellcheck disable=SC2086
    assert_has_words "${lines[0]}" --mode $modes
    assert_has_words "${lines[1]}" auth login list logout
    assert_has_words "${lines[2]}" -C folder
    refute_contains "${lines[2]}" plain
    assert_has_words "${lines[3]}" --prefer host session
}

# completes SHELL LINE ARGUMENT [LINE ARGUMENT...]
completes() {
    local shell=$1 typed=() expected=()
    need_command "$shell"
    for ((i = 2; i < $#; i += 2)); do
        typed+=("${@:i:1}") expected+=("${@:i+1:1}")
    done
    run -0 "$GYM_SOURCE/tests/launcher/cmd/complete.py" "$shell" press "${typed[@]}"
    assert_equal "$(printf '%s\n' "${lines[@]%/}")" "$(printf '%s\n' "${expected[@]}")"
}

completes_names() {
    need_fuse
    export XDG_STATE_HOME="$SCRATCH/my state" SOME_SETTING=1
    gym run -q --persist -n fix-login.2 -- true
    cp -r "$XDG_STATE_HOME"/gym/sessions/{fix-login.2,'fix$(touch ran)'}
    local file='odd $(touch ran) `touch ran` "*'"'" folder='a folder; touch ran'
    touch "$file"
    mkdir "$folder"

    completes "$1" \
        "gym mer" merge \
        "gym cla" claude \
        "gym run --agent cod" codex \
        "gym merge --dry" --dry-run \
        "gym diff -n fi" fix-login.2 \
        "gym status --name=fi" --name=fix-login.2 \
        "gym resume fi" fix-login.2 \
        "gymfs fsck -n " fix-login.2 \
        "gym --mode=dir" --mode=directory \
        "gym shell --env SOME_S" SOME_SETTING \
        "gym run --allow-host n" npm \
        "gym run -- sha256s" sha256sum \
        "gym run -- cat od" "$file" \
        "gym merge od" "$file" \
        "gym config --config od" "$file" \
        "gym diff -C a" "$folder" \
        "gym diff --session-dir=a" "--session-dir=$folder" \
        'gym a\ f' "$folder" \
        "gymfs mount a" "$folder"
    assert_missing ran
}

@test "bash offers every command and flag that --help has" {
    offers_every_command_and_flag bash
}

@test "zsh offers every command and flag that --help has" {
    offers_every_command_and_flag zsh
}

@test "fish offers every command and flag that --help has" {
    offers_every_command_and_flag fish
}

@test "bash offers the values of flags" {
    offers_values bash
}

@test "zsh offers the values of flags" {
    offers_values zsh
}

@test "fish offers the values of flags" {
    offers_values fish
}

@test "bash completes sessions and paths, and odd names stay text" {
    completes_names bash
}

@test "zsh completes sessions and paths, and odd names stay text" {
    completes_names zsh
}

@test "fish completes sessions and paths, and odd names stay text" {
    completes_names fish
}
