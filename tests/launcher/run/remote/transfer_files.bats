#!/usr/bin/env bats
# The view and the remote tree stay alike, with GNU's utilities and with busybox alone.
# for each IMAGE: gnu busybox
# shellcheck disable=SC2016 # The commands expand the scripts.

bats_load_library transfer.bash

only_in_soak_with_busybox() {
    [[ $IMAGE == gnu ]] || only_in_soak
}

start() {
    [[ $IMAGE == gnu ]] || cloud_use_busybox
    start_agent
    remotely true
}

# Makes odd entries of every kind in the folder $1.
ODD_TREE='odd_tree() {
    mkdir "$1"; cd "$1"
    long=$(printf %0250d 0)
    for name in -rf "a b" "tab	bed" "back\\slash\\n" "per%0Acent%" "pi|pe|." "*" "q'\''uo\"te" "é" \
        "$(printf "new\nline")" "$(printf "bad\377\376")" "$(printf "end\n.")" "$long"; do
        mkdir "./$name"
        printf %s "$name" >"./$name/$name"
        ln -s "./$name" "./$name/link"
    done
    mkdir -p "$(printf "a\n/\nb")" empty/deep locked
    head -c 300000 /dev/urandom >binary
    ln binary hard
    : >nothing
    echo >locked/file; chmod 555 locked
    echo >tool; chmod 751 tool
    echo >private; chmod 400 private
    ln -s /etc/passwd absolute; ln -s ../../.. up; ln -s nowhere dangling
    echo >old; TZ=UTC0 touch -t 200102030405.06 old
    cd ..
}'

@test "odd names, modes, times, links and swaps of type survive both ways" {
    start
    in_view "$ODD_TREE; odd_tree up"
    remotely_says "$ODD_TREE; odd_tree down; stat -c %Y up/old" 981173106
    view_says 'stat -c %Y down/old' 981173106
    assert_trees_alike

    local swaps='swaps() {
        cd "$1"
        rm tool; mkdir tool; echo in >tool/file
        rm -r empty; echo now >empty
        rm -r ./-rf; ln -s "a b" ./-rf
        rm dangling; mkdir dangling
        rm up; echo file >up
        mv é moved; chmod 700 moved; chmod 755 nothing; rm -r ./new*
        echo more >>locked/file; chmod u+w locked; echo >locked/new; chmod u-w locked
        cd ..
    }'
    in_view "$swaps; swaps down"
    remotely_says "$swaps; swaps up" ""
    assert_trees_alike
}

@test "every remote change is noticed, however little of it shows in a file's status" {
    put a aaaa; put b bbbb; put c cccc; put one/f 1111; put two/f 2222; put secret
    touch -r a b c one/f two/f
    start
    remotely 'cp -p a b; mv one x; mv two one; mv x two; echo CCCC >c; touch -r a c'
    view_says 'cat b c one/f two/f' $'aaaa\nCCCC\n2222\n1111'
    remotely 'TZ=UTC0 touch -t 200102030405.06 a; echo shut >secret; chmod 0 secret; chmod 4755 c; mkfifo pipe'
    view_says 'stat -c "%Y" a; stat -c %a c secret; ls pipe 2>/dev/null || :' $'981173106\n755\n0'
    remotely_says 'mkdir closed; echo inside >closed/f; chmod 0 closed' ""
    stop_agent
    run -0 gym cat -n work closed/f
    assert_equal "$output" inside
    cloud_has 0
}

@test "an edit is newer for make than what was built without it" {
    only_in_soak_with_busybox
    put source
    start
    begin_command build 'echo >built'
    in_view 'echo edit >source'
    end_command build
    remotely_says 'stat -c "%y %n" source built | sort | sed -n "2s/.* //p"' source
}

@test "what is sent follows the change" {
    only_in_soak_with_busybox
    mkdir many
    (cd many && seq 2000 | xargs touch)
    head -c 2000000 /dev/urandom >large
    git_init
    start
    remotely 'mkdir -p many/node_modules; cd many/node_modules; seq 500 | xargs touch'
    remotely 'git status >/dev/null 2>&1 || :'
    cloud_forget_requests
    remotely true
    local idle
    idle=$(traffic)
    ((idle < 20000)) || fail "$idle bytes"
    assert_equal "$(cloud_count_requests /SendInput)" 2 # the command, and one listing
    cloud_forget_requests
    in_view 'echo up >many/1'
    remotely_says 'cat many/1; echo down >many/2' up
    (($(traffic) < 4 * idle)) || fail "$(traffic) bytes"
}

@test "a lost state or folder deletes nothing" {
    only_in_soak_with_busybox
    put a; put dir/b
    start
    remotely_says 'for f in /var/tmp/gym/transfer/list.*/entries; do echo junk >$f; done; echo one >a' ""
    run -0 remotely 'rm -rf /var/tmp/gym/transfer dir; echo two >>a'
    assert_contains "$output" "has lost gym's state"
    view_says 'cat a dir/b' $'one\ntwo\ndir/b'
    remotely_says 'cat dir/b; rm dir/b' dir/b
    view_says 'ls dir' ""
    cloud_run mv "$PROJECT" "$PROJECT.lost"
    in_view 'echo three >>a'
    run -0 remotely true
    assert_contains "$output" "has lost the project's folder"
    remotely 'test -d dir; test -f a'
    assert_trees_alike
}

@test "a listing that loses its last one midway starts again" {
    only_in_soak
    start
    program "$(cloud_root)/usr/local/bin/mkdir" 'case $1 in */new.*) rm -rf "${1%/*}"/list.* ;; esac
        exec /bin/mkdir "$@"'
    # The shells that were opened ahead have already found the real mkdir.
    for name in a b c; do remotely_says "echo >$name" ""; done
    view_says 'ls | xargs' "a b c"
}

@test "on a full disk an upload changes nothing, and a command can make room" {
    only_in_soak_with_busybox
    put kept old
    cloud_disk 4M
    start
    remotely 'mkdir node_modules; head -c 9000000 /dev/zero >node_modules/fill || :'
    in_view 'echo new >kept; head -c 500000 /dev/urandom >added'
    run -0 remotely 'cat kept; ls'
    assert_contains "$output" "disk is full"
    assert_contains "$output" $'old\nkept\nnode_modules'
    view_says 'cat kept; ls' $'new\nadded\nkept'
    remotely 'rm -r node_modules'
    remotely_says 'cat kept' new
    assert_trees_alike
}
