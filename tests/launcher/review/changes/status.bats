#!/usr/bin/env bats
# gym status and gym list: what counts as a change, and which session is meant.

bats_load_library common.bash
bats_load_library review.bash

@test "each kind of change is listed, on a running and on a stopped session" {
    for name in edited gone moved script typed dir/kept; do put $name; done
    start_session
    agent 'put edited new; rm gone; mv moved there; chmod +x script; chmod 700 dir
           rm typed; ln -s edited typed; put new/file; mkdir empty'
    local changes=("mode dir" "modified edited" "added empty" "deleted gone" "added new/file"
        "mode script" "renamed moved>there" "type typed")
    assert_changes "${changes[@]}"
    stop_session
    assert_changes "${changes[@]}"

    run -0 gym status
    assert_contains "$output" "Session work has 8 changes."
    assert_contains "$output" "renamed   moved -> there"
    assert_contains "$output" "mode      script  (644 -> 755)"
    assert_contains "$output" "gym merge -n work"
}

@test "the JSON has the session's facts, and exact names" {
    start_session
    agent $'put \xff.txt'
    run -0 gym status --json
    assert_json '[.name, .project, .dir, .running, .usage.max_bytes, .usage.bytes > 0]' \
        "[\"work\",\"$PROJECT\",\"$XDG_STATE_HOME/gym/sessions/work\",true,524288000,true]"
    assert_json '.changes[0].path_base64' "$(printf '\xff.txt' | base64)"
    stop_session
    run -0 gym list --json
    assert_json '.[0] | [.name, .running, has("changes")]' '["work",false,false]'
}

@test "touching, rewriting the same bytes, and undoing are no change" {
    for name in touched same replaced back; do put $name; done
    session 'touch touched; put same; put tmp replaced; mv tmp replaced; mv back b; mv b back
             put scrap; rm scrap'
    assert_changes
    assert_spent true
}

@test "the host's edits are never the session's" {
    for name in untouched touched same; do put $name; done
    session 'touch touched; put same'
    for name in untouched touched same added; do put $name host; done
    assert_changes
}

@test "what the project already holds is no change" {
    put edited
    put gone
    session 'put edited new; put added; rm gone'
    put edited new
    put added
    rm gone
    assert_changes
}

@test "a directory removed and made again lists its old children as deleted, and they go" {
    put dir/old
    put dir/same
    session 'rm -r dir; put dir/same; put dir/new'
    assert_changes "added dir/new" "deleted dir/old"
    gym merge
    assert_equal "$(echo dir/*)" "dir/new dir/same"
}

@test "the summary at exit is short, but 300 additions do not bury a deletion" {
    need_fuse
    put zebra
    run -0 gym run -- bash -c 'touch {1..300}; rm zebra'
    assert_contains "$output" "deleted   zebra"
    assert_contains "$output" "and 295 more"
}

@test "nothing named .git is listed" {
    put file
    git_init
    session 'git config user.name Agent; put sub/.GIT/config; put sub/file; put other/.git; put other/.gitx
             put GIT~1/hooks/pre-commit; put "sub/.git. /config"'
    assert_changes "added other/.gitx" "added sub/file"
}

@test "a FIFO is a change, and a socket is not" {
    session 'mkfifo pipe; python3 -c "import socket; socket.socket(socket.AF_UNIX).bind(\"sock\")"'
    assert_changes "added pipe"
    gym diff
    gym merge
    [[ -p pipe ]]
    assert_missing sock
    assert_spent true
}

@test "names cannot act on the terminal" {
    session $'put "a\nb"; put "c\e[2J"; ln -s "d\e[2J" link'
    run -0 gym status
    assert_contains "$output" '"a\nb"'
    assert_contains "$output" '"c\033[2J"'
    refute_contains "$output" $'\e'
}

@test "ignored: the rules of the project, the view, info/exclude and the user" {
    put .gitignore $'*.o\n!keep.o\nbuild/'
    put sub/.gitignore /local
    git_init
    put .git/info/exclude '*.excluded'
    put "$HOME/ignore" '*.mine'
    git config --global core.excludesFile "$HOME/ignore"
    session 'put .gitignore "*.new"
             for name in a.o keep.o build/x/y sub/local local a.excluded a.mine a.new; do put $name; done'
    assert_changes "modified .gitignore" "added keep.o" "added local" "added a.excluded ignored" \
        "added a.mine ignored" "added a.new ignored" "added a.o ignored" "added build/x/y ignored" \
        "added sub/local ignored"
}

@test "ignored: never a tracked file, nor one that moves out of sight" {
    put build/tracked
    put source
    git_init
    put .gitignore build/
    put build/untracked
    session 'put build/tracked new; put build/untracked new; mv source build/source'
    assert_changes "renamed source>build/source" "modified build/tracked" \
        "modified build/untracked ignored"
}

@test "ignored: listed by top directory, also without a repository" {
    put .gitignore node_modules/
    session 'for n in 1 2 3; do put node_modules/p$n/index.js; done'
    run -0 gym status
    assert_contains "$output" "added     node_modules/  (3 files)"
    refute_contains "$output" index.js
    assert_spent true
}

@test "ignored: a project that is a folder of a repository follows the rules above it" {
    put .gitignore $'/app/out\n/scratch'
    mkdir app scratch
    git_init
    cd app
    session 'put out/a; put src'
    assert_changes "added src" "added out/a ignored"
    cd ../scratch
    start_session other
    agent 'put src'
    assert_changes "added src"
}

@test "sensitive: patterns at any depth, the user's own, and core.hooksPath" {
    put .gitignore .envrc
    git_init
    git config core.hooksPath tools/hooks
    put "$XDG_CONFIG_HOME/gym/gym.ini" $'[merge]\nsensitive = deploy.sh'
    session 'for name in a/.envrc .github/workflows/ci.yml .github/README deploy.sh \
                 tools/hooks/pre-commit tools/other .Claude/x; do put $name; done'
    assert_changes "added .Claude/x sensitive" "added .github/workflows/ci.yml sensitive" \
        "added a/.envrc sensitive" "added deploy.sh sensitive" \
        "added tools/hooks/pre-commit sensitive" "added .github/README" "added tools/other"
}

@test "sensitive: what hooks lead to" {
    for name in tools/check tools/other shared/hooks/pre-push lint sub/hook; do put $name; done
    git_init
    ln -s tools bin
    ln -s ../../bin/check .git/hooks/pre-commit
    ln -s ../../missing .git/hooks/post-merge
    git init -q sub
    ln -s ../../hook sub/.git/hooks/pre-commit
    session 'for name in tools/* missing lint shared/hooks/new sub/hook; do put $name new; done
             ln -sfn shared bin'
    assert_changes "modified bin sensitive" "added missing sensitive" "modified sub/hook sensitive" \
        "modified tools/check sensitive" "modified lint" "added shared/hooks/new" \
        "modified tools/other"

    rm -r .git/hooks
    ln -s ../shared/hooks .git/hooks
    ln -s ../../lint shared/hooks/pre-commit
    assert_changes "modified lint sensitive" "added shared/hooks/new sensitive" \
        "modified sub/hook sensitive" "modified bin" "added missing" "modified tools/check" \
        "modified tools/other"
}

@test "sensitive: what git's config includes, or is a symlink to" {
    put conf/shared.cfg $'[include]\npath = nested.cfg'
    mv "$HOME/.gitconfig" dotfile
    ln -s "$PROJECT/dotfile" "$HOME/.gitconfig"
    git_init
    git config include.path ../conf/shared.cfg
    git config includeIf.onbranch:other.path "$PROJECT/branch.cfg"
    session 'for name in conf/{shared,nested,other}.cfg branch.cfg dotfile; do put $name; done'
    assert_changes "added branch.cfg sensitive" "added conf/nested.cfg sensitive" \
        "modified conf/shared.cfg sensitive" "modified dotfile sensitive" "added conf/other.cfg"
}

@test "sensitive: what a symlink with a sensitive name leads to" {
    mkdir -p deep/er editor ci
    ln -s ../../env.sh deep/er/.envrc
    ln -s editor .vscode
    ln -s ../tasks editor/tasks.json
    ln -s ci .github
    ln -s plain harmless
    ln -s .exrc .exrc
    session 'for name in env.sh editor/a tasks ci/workflows/a ci/README plain mcp; do put $name; done
             ln -s mcp .mcp.json'
    assert_changes "added .mcp.json sensitive" "added ci/workflows/a sensitive" \
        "added editor/a sensitive" "added env.sh sensitive" "added mcp sensitive" \
        "added tasks sensitive" "added ci/README" "added plain"
}

@test "sensitive: a new symlink on the way to a sensitive file" {
    ln -s tools/env .envrc
    session 'put elsewhere/env; put elsewhere/other; ln -s elsewhere tools'
    assert_changes "added elsewhere/env sensitive" "added tools sensitive" "added elsewhere/other"
}

@test "sensitive: set-id files, bare repositories, and symlinks that leave" {
    put dir/file
    session 'put suid; chmod u+s suid; put bare/HEAD; put bare/objects/x; put bare/refs/y; put c/HEAD
             ln -s /etc abs; ln -s ../.. dir/up; ln -s .. dir/top; ln -s dir/top/.. chain
             ln -s .git/hooks hooks; ln -s dir .github; ln -s "$PROJECT/dir" inside'
    assert_changes "added .github sensitive" "added abs sensitive" "added bare/HEAD sensitive" \
        "added bare/objects/x sensitive" "added bare/refs/y sensitive" "added chain sensitive" \
        "added dir/up sensitive" "added hooks sensitive" "added suid sensitive" "added c/HEAD" \
        "added dir/top" "added inside"
}

@test "sensitive wins over ignored, except in dependency folders" {
    put .gitignore $'node_modules/\nout/'
    session 'put node_modules/p/.envrc; put out/.envrc; put .opencode/node_modules/p/x
             put .opencode/package.json "{}"; put vendor/.envrc'
    assert_changes "added .opencode/node_modules/p/x sensitive" \
        "added .opencode/package.json sensitive" "added out/.envrc sensitive" \
        "added vendor/.envrc sensitive" "added node_modules/p/.envrc ignored"
}

@test "opencode's housekeeping is no change, but an edit beside it is" {
    put opencode.json '{"model": "a"}'
    put .opencode/agent.md
    put windows/opencode.json $'\357\273\277{\r\n}'
    start_session
    put "$VIEW/windows/opencode.json" $'{\n  "$schema": "https://opencode.ai/config.json",\r\n}'
    put "$VIEW/opencode.json" $'{\n  "$schema": "https://opencode.ai/config.json","model": "a"}'
    put "$VIEW/.opencode/.gitignore" $'node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore'
    put "$VIEW/.opencode/package.json" '{"dependencies": {"@opencode-ai/plugin": "1.19.5"}}'
    agent 'put .opencode/package-lock.json; put .opencode/node_modules/zod/index.js'
    assert_spent true

    agent 'sed -i "s/\"a\"/\"b\"/" opencode.json; rm -r .opencode/node_modules
           sed -i "s/}}/, \"more\": \"1\"}}/" .opencode/package.json'
    assert_changes "added .opencode/package-lock.json sensitive" \
        "added .opencode/package.json sensitive" "modified opencode.json sensitive"
}

@test "a change that only looks like opencode's housekeeping is listed" {
    put opencode.json '{"model": "a"}'
    put sub/.opencode/agent.md
    start_session
    put "$VIEW/opencode.json" $'{\n  "$schema": "https://opencode.ai/config.json","model": "a"}'
    agent 'chmod +x opencode.json; put .opencode/.gitignore "$(printf "node_modules\nplugin")"
           ln -s agent.md sub/.opencode/.gitignore'
    assert_changes "added .opencode/.gitignore sensitive" "modified opencode.json sensitive" \
        "added sub/.opencode/.gitignore sensitive"
}

@test "looking at a repository leaves the session spent" {
    put file
    git_init
    session 'touch file; git status; git log; git diff; git pack-refs --all'
    git commit -q --allow-empty -m Later
    assert_spent true
}

@test "a commit on a branch keeps the session, and is mentioned" {
    git_init
    session 'git switch -qc fix; put new; git add new; git commit -qm Fix; git switch -q main'
    assert_changes
    assert_spent false
    for command in status merge; do
        run -0 gym $command
        assert_contains "$output" refs/heads/fix
    done
    run -0 gym status
    assert_contains "$output" $'Next:\n  gym branch -n work '
    run -0 gym list
    assert_contains "$output" "0 +commits"
}

@test "a detached HEAD, a packed ref and a buried stash each keep the session" {
    put file
    git_init
    put file host
    git stash -q
    start_session detached
    agent 'git checkout -q --detach; git commit -q --allow-empty -m Detached'
    start_session packed
    agent 'git commit -q --allow-empty -m Packed; git gc -q'
    start_session stashed
    agent 'old=$(git rev-parse stash); put file new; git stash -q; git stash store $old'
    run -0 gym list --json
    assert_json 'map(.commits[].ref)' '["refs/stash","refs/heads/main","HEAD"]'
}

@test "commits in a nested repository and in a submodule keep the session" {
    git init -q "$SCRATCH/lib"
    git -C "$SCRATCH/lib" commit -q --allow-empty -m Library
    git_init
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/lib" lib
    start_session
    agent 'git -C lib status; git -C lib log'
    assert_spent true
    agent 'git -C lib commit -q --allow-empty -m More
           git init -q new; git -C new commit -q --allow-empty -m New'
    run -0 gym status --json
    assert_json '[.commits[].git_dir]' '[".git/modules/lib","new/.git"]'
}

@test "a commit that the project has fetched no longer waits" {
    git_init
    start_session
    agent 'git commit -q --allow-empty -m Work'
    assert_spent false
    git fetch -q "$VIEW" main:fetched
    assert_spent true
}

@test "no command runs what the session put into git's config" {
    put file
    git_init
    session 'for key in core.fsmonitor filter.x.clean diff.x.textconv diff.external core.pager; do
                 git config $key "touch $SCRATCH/ran"
             done
             put .gitattributes "* filter=x diff=x"; put file new; put .gitignore "*.o"; put a.o
             put .git/hooks/post-index-change "touch $SCRATCH/ran"; chmod +x .git/hooks/*'
    gym list
    gym status
    gym diff
    gym merge --ignored
    gym discard -y
    assert_missing "$SCRATCH/ran"
}

@test "a session that touched nothing is judged without git" {
    git_init
    session true
    put "$SCRATCH/bin/git" "#!/bin/sh"$'\n'": >$SCRATCH/ran"
    chmod +x "$SCRATCH/bin/git"
    run -0 env PATH="$SCRATCH/bin" "$GYM" status
    assert_contains "$output" "no changes"
    assert_missing "$SCRATCH/ran"
}

@test "without -n: the project's newest session, those with changes first" {
    mkdir sub "$SCRATCH/other"
    start_session old
    agent 'put old'
    start_session new
    agent 'put new'
    start_session idle
    cd "$SCRATCH/other"
    start_session elsewhere
    agent 'put elsewhere'

    cd "$PROJECT/sub"
    assert_changes "added new"
    run -0 gym status --json -C ../../other
    assert_json .name elsewhere
    run -0 gym status --json --session-dir "$XDG_STATE_HOME/gym/sessions/old"
    assert_json .name old
    for command in merge "discard -y"; do
        # shellcheck disable=SC2086
        run -1 gym $command
        assert_contains "$output" $'-n new\n  -n old'
    done
}

@test "in a mounted view: that view's session, and paths start at the current folder" {
    start_session work
    agent 'put sub/file; put file'
    start_session newer
    agent 'put other'
    cd "$SCRATCH/view-work/sub"
    assert_changes "added file" "added sub/file"
    gym merge file
    assert_file "$PROJECT/sub/file" sub/file
    assert_missing "$PROJECT/file"
    gym undo
    assert_missing "$PROJECT/sub"
    cd "$PROJECT"
}

@test "a session's name in place of a path gets a hint" {
    session 'put file'
    run -1 gym discard -y work
    assert_contains "$output" "for the session of that name, write -n work"
    assert_changes "added file"
}

@test "a long prompt is cut short in the choice of sessions" {
    need_fuse
    gym run -q -n a -- touch a "$(printf '%0200d' 1)"
    gym run -q -n b -- touch b
    run -1 gym merge
    assert_equal "${lines[2]}" "  -n a    touch a $(printf '%042d' 0)..."
}

@test "a repository inside a project is not that project" {
    git init -q inner
    session 'put file'
    run -1 gym discard -y -C inner
    assert_contains "$output" "no session belongs to $PROJECT/inner"
}

@test "gym list leaves out spent sessions, unless they run or with --all" {
    run -0 gym list --json
    assert_json . '[]'
    session 'put file'
    start_session spent
    stop_session
    start_session running
    run -0 gym list --json
    assert_json 'map(.name)' '["running","work"]'
    run -0 gym list --all
    [[ ${lines[2]} =~ ^spent\ +spent\ +[0-9]+s\ +0\ .*$PROJECT$ ]]
}

@test "a session whose project is gone from its place is listed as unavailable" {
    session 'put file'
    mv "$PROJECT" "$SCRATCH/moved"
    cd "$SCRATCH"
    run -0 --separate-stderr gym list
    [[ ${lines[1]} =~ ^work\ +unavailable\ .*$PROJECT$ ]]
    # shellcheck disable=SC2154
    refute_contains "$stderr" "No session"
    run -0 --separate-stderr gym list --json
    assert_json 'map([.name, .project, .available, .spent])' "[[\"work\",\"$PROJECT\",false,false]]"
}

@test "a damaged session does not hide the others" {
    session 'put file'
    start_session broken
    stop_session
    find "$XDG_STATE_HOME/gym/sessions/broken" -maxdepth 1 -type f -exec sh -c 'echo junk >"$1"' _ {} \;
    run -0 --separate-stderr gym list --json
    assert_json 'map([.name, .available, .spent])' '[["work",true,false],["broken",false,false]]'
    # shellcheck disable=SC2154
    assert_contains "$stderr" broken
    assert_changes "added file"
    run -1 gym status -n broken
}

@test "a session from a newer gym does not hide the others, and is left as it is" {
    session 'put file'
    start_session newer
    stop_session
    local dir=$XDG_STATE_HOME/gym/sessions/newer before
    sed -i -E 's/("format": ?)[0-9]+/\199/' "$dir/session.json"
    before=$(tree_state "$dir")
    run -0 --separate-stderr gym list --all --json
    assert_json 'map([.name, .available])' '[["work",true],["newer",false]]'
    assert_contains "$stderr" "newer gym"
    run -1 gym discard -y -n newer
    assert_tree "$dir" "$before"
}

@test "wrong usage is status 2, and a missing session 1" {
    local line
    for line in "list -n x" "status x" "status -n" "status -n a/b" "status --js" "status -p" \
        "merge --prefer" "merge --prefer host --markers" "diff --stat --name-status" "undo x" \
        "discard --json" "status -n a --session-dir b"; do
        # shellcheck disable=SC2086
        run -2 gym $line
        assert_contains "$output" --help
    done
    run -2 gym discard -y ""
    run -1 gym status
    run -1 gym status -n missing
    assert_contains "$output" missing
}

@test "each command has help with examples" {
    for command in list status diff merge discard; do
        run -0 gym $command --help
        assert_contains "$output" "Usage: gym $command"
        assert_contains "$output" "Examples:"
    done
}
