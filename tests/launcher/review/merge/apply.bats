#!/usr/bin/env bats
# gym merge: what lands, and what is held back.

bats_load_library common.bash
bats_load_library review.bash

# make_entry TYPE PATH CONTENT
make_entry() {
    case $1 in
    file) put "$2" "$3" ;;
    dir) put "$2/$3/child" ;;
    link) ln -s "$3" "$2" ;;
    esac
}

@test "an entry of any type can replace one of any type" {
    local old new types=(absent file dir link)
    for old in "${types[@]}"; do
        for new in "${types[@]}"; do make_entry "$old" "$old-$new" old; done
    done
    start_session
    for old in "${types[@]}"; do
        for new in "${types[@]}"; do
            rm -rf "${VIEW:?}/$old-$new"
            make_entry "$new" "$VIEW/$old-$new" new
        done
    done
    assert_merges
}

@test "a stopped session is merged, and is then spent and small" {
    put edited
    put gone
    session 'put edited new; rm gone; put dir/added'
    run -0 gym merge
    assert_contains "$output" "Merged 3 changes"
    assert_file edited new
    assert_file dir/added dir/added
    assert_missing gone
    run -0 gym status --json
    assert_json '[.spent, .usage.bytes]' '[true,0]'
    run -0 gym merge
    assert_equal "$output" "Nothing to merge."
}

@test "a merge lands a renamed directory with an edited file in it, and its old name used again" {
    put lib/a
    put lib/b
    put lib/deep/c
    start_session
    agent 'mv lib lib2; put lib2/a edited; put lib/b again'
    assert_merges
    assert_file lib2/b lib/b
}

@test "a merge lands two files that swapped names" {
    put a
    put b
    start_session
    agent 'mv a x; mv b a; mv x b'
    assert_merges
    assert_file a b
}

@test "a merge lands a change of mode alone, on a file and on a directory" {
    put dir/file
    start_session
    agent 'chmod 750 dir; chmod 600 dir/file'
    assert_merges
}

@test "a merge lands odd names, long names, and paths deeper than PATH_MAX" {
    start_session
    agent $'for name in "a\nb" "c\\\\d" -e "f\e[m" \xff "$(printf %0255d 0)"; do put "./$name"; done'
    assert_merges
    agent 'for n in {1..30}; do mkdir "$(printf %0200d 1)"; cd "$(printf %0200d 1)"; done; echo deep >z'
    gym merge
    assert_equal "$(find . -name z -execdir cat {} \;)" deep
    assert_spent true
}

@test "read-only files and directories land" {
    put old/gone/file
    put kept/edited
    chmod 555 old/gone old kept
    start_session
    agent 'put new/deep/file; chmod 444 new/deep/file; chmod 555 new/deep new
           chmod -R u+w old; rm -r old; put kept/edited new'
    gym merge new/deep/file
    agent 'chmod u+w new; put new/more; chmod u-w new'
    assert_merges
}

@test "holes are kept, and memory does not grow with the file" {
    start_session work --max-file-size 0 --max-disk 0
    agent 'truncate -s 200M sparse; echo end >>sparse'
    (
        ulimit -v 100000
        gym merge
    )
    cmp sparse "$VIEW/sparse"
    (($(stat -c %b sparse) < 1000))
}

@test "a replaced file keeps its extended attributes and its ACL" {
    put file
    python3 - <<'PYTHON' || cannot_run "this file system has no xattrs or ACLs"
import os, struct
entries = [(1, 6, -1), (2, 4, 4242), (4, 4, -1), (16, 4, -1), (32, 4, -1)]
acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
os.setxattr("file", "system.posix_acl_access", acl)
os.setxattr("file", "user.note", b"kept")
PYTHON
    local before dump='import os; print(sorted((n, os.getxattr("file", n)) for n in os.listxattr("file")))'
    before=$(python3 -c "$dump")
    session 'put tmp new; mv tmp file'
    gym merge
    assert_file file new
    assert_equal "$(python3 -c "$dump")" "$before"
}

@test "a replaced file keeps its owner" {
    only_as_root
    put file
    chown 4242:4243 file
    session 'put tmp new; mv tmp file'
    gym merge
    assert_equal "$(stat -c %u:%g file)" 4242:4243
}

@test "a hard link from elsewhere is untouched" {
    put edited
    put chmodded
    ln edited chmodded "$SCRATCH/run"
    start_session
    agent 'put edited new; chmod +x chmodded'
    assert_merges
    assert_file "$SCRATCH/run/edited" edited
    [[ ! -x $SCRATCH/run/chmodded ]]
}

@test ".git is never merged" {
    put file
    git_init
    local before
    before=$(tree_state .git)
    session 'put file new; git commit -qam Work; git init -q sub; put sub/file'
    gym merge --sensitive --ignored
    assert_file sub/file sub/file
    assert_missing sub/.git
    assert_tree .git "$before"
}

@test "--dry-run says what would land, and writes nothing" {
    session 'put file'
    run -0 gym merge --dry-run
    assert_contains "$output" "Would merge 1 change"
    assert_equal "$(ls -A)" ""
    assert_changes "added file"
}

@test "sensitive and ignored changes are held back, by name" {
    put .gitignore out/
    session 'put src; put .vscode/tasks.json; put .envrc; put out/a; put out/b'
    run -0 gym merge
    assert_contains "$output" $'--sensitive, or by exact path):\n  added     .envrc\n  added     .vscode/tasks.json'
    assert_contains "$output" "added     out/  (2 files)"
    gym merge . .vscode
    assert_equal "$(ls -A)" $'.gitignore\nsrc'

    gym merge .vscode/tasks.json out/a
    assert_changes "added .envrc sensitive" "added out/b ignored"
    gym merge --ignored
    assert_changes "added .envrc sensitive"
    gym merge --sensitive
    assert_changes
}

@test "by path: the rest stays, and a later merge takes it" {
    for name in a old/1 old/2 lib/1 lib/2; do put $name; done
    start_session
    agent 'put a new; put new/1; put new/2; rm -r old; mv lib lib2'
    local view
    view=$(tree_state "$VIEW")
    gym merge new/1 old/1 lib2/1
    assert_tree "$VIEW" "$view"
    assert_changes "modified a" "renamed lib/2>lib2/2" "added new/2" "deleted old/2"
    assert_merges
}

@test "half of a rename brings the other half" {
    for name in a b c; do put $name; done
    session 'mv a a2; mv b b2; mv c c2; put c again; put other'
    gym merge a b2 c
    assert_equal "$(cat a2 b2 c2 c)" $'a\nb\nc\nagain'
    assert_changes "added other"
}

@test "a rename to a sensitive name is held back whole" {
    put notes
    session 'mv notes .envrc'
    run -0 gym merge notes
    assert_contains "$output" "notes -> .envrc"
    assert_equal "$(ls -A)" notes
    gym merge .envrc
    assert_equal "$(ls -A)" .envrc
}

@test "a held-back file keeps its deleted directory, and stops a file from replacing it" {
    for name in gone/a gone/.envrc replaced/a replaced/.envrc; do put $name; done
    start_session
    agent 'rm -r gone replaced; put replaced'
    run -0 gym merge
    assert_contains "$output" $'held back:\n  type      replaced'
    assert_equal "$(find . -type f | sort)" $'./gone/.envrc\n./replaced/.envrc'
    assert_merges --sensitive
}

@test "the session goes on after a merge, through descriptors that were open" {
    put file
    start_session
    local fd
    exec {fd}>>"$VIEW/file"
    echo one >&"$fd"
    gym merge
    echo two >&"$fd"
    exec {fd}>&-
    assert_file file $'file\none'
    assert_changes "modified file"
    assert_merges
    agent 'rm file'
    assert_merges
}

@test "both names of a linked file are replaced, one merge after the other, with no old file kept" {
    printf '\0old' >a
    ln a b
    session 'printf "\0one" >a; printf "\0two" >b'
    gym merge --no-undo a
    assert_changes "modified b"
    gym merge --no-undo
    assert_equal "$(cat a b | tr -d '\0')" onetwo
}

@test "a file and a directory that their owner cannot read are merged and undone" {
    only_as_user
    put file
    put dir/old
    session 'put dir/new; chmod 0 file; chmod 300 dir'
    gym merge
    assert_equal "$(stat -c %a file dir | xargs)" "0 300"
    assert_file dir/new dir/new
    gym undo
    assert_equal "$(stat -c %a file dir | xargs) $(ls dir)" "644 755 old"
}

@test "a file of another user's becomes yours, with a warning" {
    only_as_user
    need_isolation
    need_command newuidmap
    put file
    unshare --map-auto --map-root-user chown 1:1 file
    session 'rm -f file; put file new'
    run -0 gym merge
    assert_contains "$output" "file cannot keep its owner and group"
    assert_equal "$(stat -c %u file) $(<file)" "$EUID new"
}
