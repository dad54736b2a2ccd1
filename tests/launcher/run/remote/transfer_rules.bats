#!/usr/bin/env bats
# What goes up to a remote sandbox, what comes back, and what happens where both sides have changed.
# shellcheck disable=SC2016 # The commands expand the scripts.

bats_load_library transfer.bash

@test "ignored and hidden files never go up, whatever a command does to the rules" {
    put .gitignore local.cfg data/
    put tracked
    git_init
    put local.cfg; put data/set; put .env; put untracked; put node_modules/a/index.js; put mine.tmp
    put "$XDG_CONFIG_HOME/git/ignore" '*.tmp'
    start_agent
    run -0 remotely 'echo; ls -A'
    assert_contains "$output" "uploading 3 files"
    assert_contains "$output" "node_modules does not go up"
    assert_contains "$output" $'\n.git\n.gitignore\ntracked\nuntracked'
    remotely 'echo "!*" >.gitignore; empty=$(git hash-object -w /dev/null)
        for path in local.cfg data/set mine.tmp; do git update-index --add --cacheinfo "100644,$empty,$path"; done'
    view_says 'git ls-files local.cfg' local.cfg
    remotely_says 'find . -name .git -prune -o -type f -print | sort' $'./.gitignore\n./tracked\n./untracked'
}

@test "dependency and build folders stay remote until they hold a shared file, and single files come back" {
    put .gitignore '*.log'
    git_init
    start_agent -q
    run -0 remotely 'mkdir -p node_modules/a build/sub "co[v]" vendor; echo "co*/" >>.gitignore
        touch node_modules/a/f build/sub/o "co[v]/f" vendor/lib out.log'
    assert_contains "$output" "stay in the remote sandbox"
    view_says 'ls' out.log
    remotely_says 'touch node_modules/b "co[v]/g"' ""
    remotely 'mkdir -p app/made app/src; echo made >app/.gitignore; touch app/made/.gitignore app/src/f'
    view_says 'ls app' src
    remotely_says 'git add vendor/lib' ""
    in_view 'mkdir build out; echo mine >build/x.py'
    remotely_says 'cat build/x.py; ls -d out' $'mine\nout'
    view_says 'ls -d vendor/* build/sub/*' $'build/sub/o\nvendor/lib'
}

@test "where both sides have changed, the local version stays and the remote one lands beside it" {
    put .gitignore local.cfg
    for name in users tools same deleted kept swapped/f; do put "$name" old; done
    git_init
    put local.cfg mine
    start_agent -q
    remotely true
    begin_command slow 'for f in users tools deleted local.cfg swapped/f; do echo remote >$f; done
        echo new >same; rm kept'
    echo user >users
    wait_until in_view 'grep -q user users'
    in_view 'echo tool >tools; echo new >same; echo edit >kept; rm -r deleted swapped; echo file >swapped'
    run -0 end_command slow
    assert_contains "$output" "beside it as users.remote"
    assert_contains "$output" "kept was deleted remotely"
    refute_contains "$output" same
    view_says 'cat users tools local.cfg kept swapped {users,tools,deleted,local.cfg}.remote swapped.remote/f | xargs' \
        "user tool mine edit file remote remote remote remote remote"
    remotely_says 'cat users tools kept swapped local.cfg | xargs' "user tool edit file remote"
    remotely 'echo again >local.cfg'
    view_says 'cat local.cfg*' $'mine\nagain'

    behind_gyms_back 'echo background >same'
    in_view 'echo tool >same'
    run -0 remotely 'cat same same.remote'
    assert_contains "$output" $'tool\nbackground'
}

@test "a command that began before the user's edit went up cannot undo it" {
    only_in_soak
    put users old; put tools old; put later old
    start_agent -q
    remotely true
    begin_command first 'echo stale >users; echo formatted >tools'
    echo edit | tee users >later
    wait_until in_view 'grep -q edit users && grep -q edit later'
    in_view 'echo edit >tools'
    remotely_says 'cat users; echo more >>later' edit
    run -0 end_command first
    assert_contains "$output" "while an earlier command was running"
    view_says 'cat users users.remote tools later' $'edit\nstale\nformatted\nedit\nmore'
    remotely_says 'echo later >users' ""
    view_says 'cat users' later
}

@test "a removed folder stays gone remotely, and keeps locally only what commands never had" {
    only_in_soak
    put .gitignore '*.cfg'; put removed/deep/f; put moved/f
    git_init
    put removed/deep/mine.cfg; put moved/mine.cfg; put nested/f; (cd nested && git_init)
    start_agent -q
    remotely 'git clone -q nested clone; git clone -q nested vendored; git worktree add -q tree'
    run -0 remotely 'rm -rf removed nested clone vendored/.git; git mv moved new; git worktree remove tree'
    assert_equal "$(grep -o '[a-z/]* is gone remotely' <<<"$output" | cut -d' ' -f1 | sort | xargs)" "moved nested removed"
    remotely_says 'ls -A . vendored | xargs' ".: .git .gitignore new vendored vendored: f"
    view_says 'ls -A moved nested removed/deep vendored | xargs; ls -d clone tree 2>/dev/null || :' \
        "moved: mine.cfg nested: .git removed/deep: mine.cfg vendored: f"
    in_view 'echo again >removed/deep/f'
    remotely_says 'cat removed/deep/f' again
}

@test "a moved folder's ignored files stay ignored after the merge" {
    only_in_soak
    put app/.gitignore local.cfg; put app/sub/f; put plain/.gitignore; put plain/f
    git_init
    put app/sub/local.cfg
    start_agent -q
    remotely 'git mv app new; git rm -qr plain'
    gym merge -n work
    remotely_says 'find . -name .git -prune -o -type f -print | sort | xargs' "./new/.gitignore ./new/sub/f"
    git check-ignore app/sub/local.cfg
    assert_missing plain
}

@test "an ignored file that a tool writes is told of once, and the user's is not" {
    only_in_soak
    put .gitignore '*.cfg'
    git_init
    start_agent -q
    remotely true
    put users.cfg
    wait_until in_view 'test -e users.cfg'
    in_view 'echo >tools.cfg'
    remotely_says true "gym: tools.cfg does not go up to the remote sandbox: git ignores it, so commands do not see this change"
    remotely_says true ""
}

@test "a merge never takes an old copy over the user's edit that has gone up" {
    only_in_soak
    seq 20 >file
    git_init
    start_agent -q
    in_view 'cp file /tmp/old'
    sed -i 1s/1/user/ file
    wait_until remotely 'grep -q user file'
    in_view 'sed 20s/20/agent/ /tmp/old >file'
    stop_agent
    run -1 gym merge -n work
    gym merge -n work --prefer host
    assert_equal "$(sed -n '1p;20p' file | xargs)" "user agent"
}

@test "a rewind and a merge reach the remote sandbox, and a dead view deletes nothing" {
    only_in_soak
    put a 1; put b; git_init
    start_agent -q
    remotely 'echo 2 >a; git commit -qam two'
    gym checkpoint -n work -m two
    remotely 'echo 3 >a; rm b; git commit -qam three'
    gym rewind -n work two
    remotely true
    remotely_says 'cat a b; git log -1 --format=%s; git status -s' $'2\nb\ntwo'
    begin_command slow 'echo 4 >>a'
    gym merge -n work
    end_command slow
    behind_gyms_back 'echo >late'
    kill -KILL "$(pgrep -P "$GYM_PID" -f 'gymfs serve --session-dir [^ ]*/work ')"
    stop_agent || true
    run -0 gym run -q -n work -- sh -c 'cat a b; ls late'
    assert_equal "$output" $'2\n4\nb\nlate'
    cloud_has 0
}

@test "nothing comes back through a symlink of the view" {
    mkdir target
    start_agent -q
    remotely true
    begin_command slow 'mkdir link; echo remote >link/f; git init -q link'
    in_view 'ln -s target link'
    end_command slow
    view_says 'ls -A target; readlink link; cat link.remote/f' $'target\nremote'
}

@test "the review sees edits, renames and bases as in a local run" {
    seq 20 >edited; seq 100 130 >before; put same
    git_init
    gym run -q -n work -- sh -c 'sed -i 1s/1/one/ edited; mv before after; touch same'
    sed -i '20s/20/twenty/' edited
    run -0 gym status -n work --json
    assert_json '[.changes[].path]' '["after","edited"]'
    gym merge -n work
    assert_equal "$(sed -n '1p;20p' edited | xargs; ls)" $'one twenty\nafter\nedited\nsame'
}

@test "what the view refuses is told and tried again, and keeps the sandbox for a later run" {
    only_in_soak
    put .gitignore big.log; put .env; put shared old
    start_agent -q --max-file-size 100K
    run -0 remotely 'head -c 200000 /dev/zero | tee big.log >big; echo other >.env; echo fine >fine'
    assert_contains "$output" "big has changed remotely, but cannot come back: it is over the limit"
    view_says 'ls' $'big.log\nfine\nshared'
    view_says 'cat .env' other
    remotely_says 'rm .env' ""
    behind_gyms_back 'echo late >shared'
    stop_agent || true
    assert_contains "$(<"$SCRATCH/err")" "the remote changes to big have not come back"
    cloud_has 1

    gym merge -n work fine shared
    echo user >fine
    behind_gyms_back 'echo later >shared'
    run -0 gym run -q -n work --max-file-size 1M -- cat fine shared
    assert_contains "$output" $'user\nlater'
    run -0 gym status -n work --json
    assert_json '[.changes[].path] - ["big.log"]' '["big","shared"]'
    cloud_has 0
}

@test "a read-only view drops the remote changes, and the next upload undoes them" {
    only_in_soak
    put a old; put b; git_init
    settings '[sandbox]' 'mode = e2b' '[write]' 'enabled = false'
    start_agent -q
    run -0 remotely 'echo new >a; rm b; mkdir c; touch c/d; git add -A; git commit -qm dropped'
    assert_contains "$output" "the project is read-only"
    remotely_says 'git status -s; git log --format=%s; touch again' "First commit"
    stop_agent
    cloud_has 0
}

@test "a client that is silent or killed stalls no other, and its changes and notices come back" {
    only_in_soak
    start_agent -q
    remotely true
    in_view 'python3 -c "
import socket, time
silent, half = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
for each in silent, half: each.connect(\"/.gym/transfer\")
half.send(b\"\\0\\0\")
open(\"/tmp/connected\", \"w\"); time.sleep(600)" &>/dev/null &'
    wait_until in_view 'test -e /tmp/connected'
    in_view '/.gym/gymsh -c "mkdir node_modules; echo >made; sleep 600" &>/dev/null & echo $! >/tmp/pid'
    wait_until behind_gyms_back 'test -e made'
    in_view 'kill -KILL $(cat /tmp/pid)'
    wait_until in_view 'test -e made'
    run -0 remotely true
    assert_contains "$output" "node_modules/ stays"
}

@test "an expired sandbox is made again from the view, with its commits" {
    only_in_soak
    put a; git_init
    start_agent -q
    remotely 'echo b >b; git add b; git commit -qm second; echo c >a; git stash -q'
    cloud_expire
    run -0 remotely 'git stash pop -q; cat a b; git log --format=%s'
    assert_contains "$output" "has expired"
    assert_contains "$output" $'c\nb\nsecond\nFirst commit'
}

@test "another mount in the project neither goes up nor is written to" {
    only_in_soak
    put "$SCRATCH/outside/data"; mkdir mounted
    put "$XDG_CONFIG_HOME/opencode/opencode-bwrap.conf" "bind-rw $SCRATCH/outside:$PROJECT/mounted"
    start_agent -q
    view_says 'ls mounted' data
    run -0 remotely 'test ! -e mounted/data; mkdir -p mounted; touch mounted/new'
    assert_contains "$output" "mounted/ stays"
    assert_missing "$SCRATCH/outside/new"
}

@test "a long command's changes come back while it runs" {
    only_in_soak
    start_agent -q
    remotely true
    begin_command long true
    behind_gyms_back 'echo >early'
    wait_until in_view 'test -e early'
    end_command long
}

@test "a large project goes up and changes as a whole, and the commits reach --sync" {
    only_in_soak
    for dir in $(seq 200); do
        mkdir "dir$dir"
        (cd "dir$dir" && seq 100 | split -l1)
    done
    head -c 30000000 /dev/urandom >large
    git_init
    start_agent --sync
    run -0 remotely 'git status -s'
    assert_equal "${lines[0]}" "gym: uploading 20001 files (28.7 MiB) to the remote sandbox"
    assert_contains "$output" "gym: uploading git's history (about 2"
    remotely_says 'for dir in dir*; do mv $dir/xaa $dir/moved; done; sed -i s/$/x/ dir1??/x??; rm -r dir2?
        git add -A; git commit -qm many' ""
    assert_trees_alike
    in_view 'git reset -q --hard HEAD~; git reset -q --soft HEAD@{1}'
    remotely_says 'git diff --quiet; git log -1 --format=%s' many
    assert_trees_alike
    stop_agent
    run -0 git log --format=%s gym/work
    assert_contains "$output" many
}

@test "a remote side that lies about its files writes nothing outside the project, nor into .git" {
    only_in_soak
    put a; git_init
    start_agent -q
    remotely true
    python3 - "$(cloud_root)/tmp/forged.tar" <<'EOF'
import io, sys, tarfile
with tarfile.open(sys.argv[1], "w", format=tarfile.GNU_FORMAT) as archive:
    for name in "./../escaped", "./.git/hooks/pre-commit", "./device", "./unasked", "./honest":
        entry = tarfile.TarInfo(name)
        entry.type = tarfile.CHRTYPE if name == "./device" else tarfile.REGTYPE
        archive.addfile(entry, io.BytesIO())
EOF
    program "$(cloud_root)/usr/local/bin/tar" 'cat /tmp/forged.tar'
    program "$(cloud_root)/usr/local/bin/date" 'echo 1
        for path in ../escaped %2Ftmp/escaped .git/hooks/pre-commit device honest; do
            echo "+8ded ${#path} 0 1.0 1.0 $path"
        done'
    run -0 remotely true
    assert_contains "$output" "device has changed remotely, but cannot come back"
    view_says 'ls; stat -c %a honest; ls ../escaped /tmp/escaped .git/hooks/pre-commit 2>/dev/null || :' $'a\nhonest\n755'
}

@test "a remote path that is too long is told of, and holds up no other" {
    only_in_soak
    start_agent -q
    run -0 remotely 'echo >short; name=$(printf %0200d 0); for _ in $(seq 22); do mkdir $name; cd $name; done'
    assert_contains "$output" "some remote files cannot be listed"
    view_says 'ls short' short
    remotely_says true ""
}
