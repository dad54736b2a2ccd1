#!/usr/bin/env bats
# --help, the man pages and docs/, against the programs and one another.

# shellcheck disable=SC2046,SC2086 # Commands and flags are split into words.

bats_load_library help.bash

DOCS=$GYM_SOURCE/docs

# page NAME: a man page's text, without its markup.
page() {
    scdoc <"$DOCS/man/$1.scd" | sed -E 's/\\f[BIR]|\\&//g; s/\\-/-/g'
}

# part PAGE HEADING: the text under the headings that begin so, with them.
part() {
    page "$1" | sed -nE "/^\.S[HS] /h; G; /\n\.S[HS] $2/P"
}

# slipped WORD: with its last letter doubled.
slipped() {
    echo "$1${1: -1}"
}

@test "every command has --help and -h, with examples of itself" {
    local command
    while read -r command; do
        run -0 --separate-stderr $command --help
        assert_contains "${lines[0]}" "Usage: $command"
        assert_contains "${output#*$'\nExamples:\n'}" "$command"
        assert_contains "$output" $'\nExamples:\n'
        assert_equal "$($command -h)" "$output"
        assert_equal "$(${command%% *} help ${command#"${command%% *}"})" "$output"
    done < <(all_commands && printf '%s\n' gym gymfs)
    assert_missing "$XDG_STATE_HOME"
}

@test "both programs tell the project's version" {
    local version
    version=$(jq -r .version "$GYM_BUILD/meson-info/intro-projectinfo.json")
    assert_equal "$(gym --version)" "gym $version"
    assert_equal "$(gymfs --version)" "gymfs $version"
}

@test "a slip in any command gets a suggestion" {
    local program command
    while read -r program command; do
        run ! $program "$(slipped "$command")"
        assert_has_words "${output#*did you mean}" "the suggestion" "$command"
        assert_contains "$output" "did you mean"
    done < <(all_commands)
    run -125 gym mount . view
    assert_contains "$output" "did you mean \`gymfs mount\`?"
}

@test "a slip in a long option gets a suggestion, unless opencode might know the option" {
    local command flag
    while read -r command; do
        for flag in $(flags_of $command | grep -- '^--'); do
            run ! $command "$(slipped "$flag")"
            assert_contains "$output" "did you mean $flag?"
        done
    done < <(all_commands | grep -vxE 'gym (run|resume|acp|auth)')
    run -125 gym run --persits -- true
    assert_contains "$output" "did you mean --persist?"
}

# script waits two seconds for input that nobody reads.
answer_to() {
    [[ $1 != "merge -p" && $1 != discard ]] || echo y
}

@test "with NO_COLOR, no command sends an escape sequence to a terminal" {
    need_fuse
    local typed
    echo old >a.txt
    git_init
    export TERM=xterm PAGER=cat GIT_PAGER=cat
    for typed in "run -- cp .git/HEAD a.txt" list status diff "diff --stat" log limit config \
        doctor "check sudo" branch "merge -p" undo merge discard gc; do
        run env NO_COLOR=1 script -qec "gym $typed" /dev/null < <(answer_to "$typed")
        ((status < 2))
        refute_contains "${output//$'\e[K'/}" $'\e'
        [[ $typed != diff ]] || script -qec "gym diff" /dev/null </dev/null | grep -qF $'\e[32m'
    done
}

@test "the man pages have every command, with all its flags" {
    local program command text
    while read -r program command; do
        text=$(part "$program.1" "$program $command( |$)")
        [[ $text ]] || fail "$program.1 lacks the command $command"
        case $program:$command in
        gym:run | gym:try | gym:shell | gym:resume | gym:acp | gym:config)
            text+=$(part gym.1 "OPTIONS FOR RUNNING")
            ;;
        gym:*) text+=$(part gym.1 "OPTIONS FOR REVIEWING") ;;
        esac
        assert_has_words "$text" "$program.1, for $command," $(flags_of $program $command)
    done < <(all_commands)
    assert_has_words "$(page gym.1)" gym.1 $(flags_of gym)
    assert_has_words "$(page gymfs.1)" gymfs.1 $(flags_of gymfs)
}

@test "the man pages list no flag under a command that its table of options lacks" {
    local program command text count=0
    while read -r program command; do
        text=$(part "$program.1" "$program $command( |$)")
        case $program:$command in
        gym:run) text+=$'\n'$(part gym.1 "OPTIONS FOR RUNNING") ;;
        gym:status) text+=$'\n'$(part gym.1 "OPTIONS FOR REVIEWING") ;;
        esac
        # A flag is listed in a heading, or on the line before an indented block.
        text=$(sed -n '/^\.SS/p; /^\.RS/{g;p}; h' <<<"$text" | grep -oE '(^|[[ ])--?[a-zA-Z][-a-z]*' |
            tr -d '[ ' || true)
        assert_has_words "--help $(flags_of $program $command)" "$program $command --help" $text
        count=$((count + $(wc -w <<<"$text")))
    done < <(all_commands)
    ((count > 70))
}

@test "the man pages have no command that the programs lack" {
    assert_equal "$(sed -nE 's/^## (gym(fs)? [a-z]+).*/\1/p' "$DOCS"/man/*.1.scd | sort -u)" \
        "$(all_commands | sort)"
}

@test "gym.ini's page has every key in its section, with its default" {
    local section keys key value count=0
    for section in $(gym config | sed -n 's/^\[\(.*\)\]$/\1/p'); do
        # An unknown key is answered with all of the section's, which include the empty lists.
        printf '[%s]\nqqqqqqqqqqqq = 1\n' "$section" >wrong.ini
        keys=$(gym config --config wrong.ini 2>&1 | sed -n 's/.*its keys are //p' | grep .)
        for key in ${keys//,/}; do
            run -0 grep "^$key = " <(part gym.ini.5 "\[$section\]")
            value=$(gym config | sed -n "/^\[$section\]/,/^$/s/^$key = \([^ ]*\).*/\1/p")
            [[ $output == *"(a list)" ]] || assert_contains "$output" "($value)"
            count=$((count + 1))
        done
    done
    ((count > 0))
}

# anchors FILE: as GitHub makes them of the headings.
anchors() {
    sed -nE 's/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

@test "every link between the pages leads to a file, and to a heading in it" {
    local from link to count=0
    for from in "$GYM_SOURCE"/*.md "$DOCS"/*/*.md; do
        while read -r link; do
            to=${from%/*}/${link%%#*}
            [[ $link != '#'* ]] || to=$from
            [[ -e $to ]] || fail "$from: there is no $link"
            [[ $link != *#* ]] || grep -qxF -- "${link#*#}" <(anchors "$to") ||
                fail "$from: there is no heading $link"
            count=$((count + 1))
        done < <(sed -nE '/^    /d; s/`[^`]*`//g; p' "$from" | grep -oP '\]\(\K(?!https?:)[^)]+')
    done
    ((count > 0))
}

@test "the README links to every page of the guide and the internals" {
    local file
    for file in "$DOCS"/*/*.md; do
        grep -qF "](docs/${file#"$DOCS"/})" "$GYM_SOURCE/README.md" || fail "not listed: $file"
    done
}

@test "gym(1) names every other man page" {
    local file name
    for file in "$DOCS"/man/*.scd; do
        name=$(head -n 1 "$file")
        [[ $name == "gym(1)" ]] || assert_contains "$(part gym.1 "SEE ALSO")" "$name"
    done
}

@test "every man page that the docs or the source refer to exists" {
    local name count=0
    cd "$GYM_SOURCE"
    while read -r name; do
        compgen -G "docs/man/$name.[0-9].scd" >/dev/null || fail "there is no man page $name"
        count=$((count + 1))
    done < <(grep -rohP '\bgym[-.a-z]*(?=\*?\([157]\))|\bman \Kgym[-.a-z]*[a-z]' \
        ./*.md conf docs gymfs launcher | sort -u)
    ((count > 0))
}

@test "the architecture shows every source directory" {
    local dir
    cd "$GYM_SOURCE"
    while read -r dir; do
        grep -qE "^ +([a-z]+/)*${dir##*/}/" docs/internals/architecture.md || fail "not shown: $dir"
    done < <(find gymfs launcher -type d)
}

@test "every source file that the internals name exists" {
    local file count=0
    cd "$GYM_SOURCE"
    while read -r file; do
        [[ $(find gymfs launcher tests -path "*/$file" -o -path "$file") ]] || fail "there is no $file"
        count=$((count + 1))
    done < <(grep -ohP '`\K[\w/]+\.(c|h|py|sh|bash|bats)(?=`)' docs/internals/*.md | sort -u)
    ((count > 0))
}
