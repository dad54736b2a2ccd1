# Secrets that no name gives away: credentials in any file, and the copies that git makes.

# shellcheck disable=SC2154,SC2016 # bats's `run` sets $stderr; the sandbox's shell expands the rest.

bats_load_library common.bash
bats_load_library gymfs.bash

# dummy PREFIX LENGTH [FILLER]: a credential's shape, made here so that no scanner finds one in the
# source.
dummy() {
    local filler=${3-dummy}
    while ((${#filler} < $2)); do filler+=$filler; done
    printf '%s%s\n' "$1" "${filler:0:$2}"
}

token() {
    dummy ghp_ 36
}

caught_up() {
    gymfs status "$VIEW" >/dev/null
}

# The contents of every object that git in the current folder can list.
ALL_OBJECTS='git cat-file --batch-all-objects --batch'
# Fails if an object is missing that something leads to.
USE_GIT='echo new >mine && git stash -qu && git stash pop >/dev/null && git add mine &&
    git commit -qm Mine && git log --all -p >/dev/null && git fsck --no-dangling && git gc -q'

@test "an untracked file that holds a credential is hidden, whatever its name" {
    token >fixture.txt
    echo prod.tfvars >.gitignore
    git_init
    put .envrc "export GITHUB_TOKEN=$(token)"
    put prod.tfvars "key = \"$(dummy AKIA 16 DUMMY)\""
    put config/local.yml "key: $(dummy sk-ant-api03- 90)"
    put notes.txt "Remember" "$(dummy glpat- 20)"
    put build/account "$(printf '{"key": "-----BEGIN %s-----\\nAAAA"}' 'PRIVATE KEY')"
    token | iconv -t UTF-16 >windows.txt
    put config.h '#define HAVE_TOKEN 1' '#define PASSWORD "password"' '#define PREFIX "ghp_"' \
        '#define HEADER "-----BEGIN PRIVATE KEY-----"'
    put node_modules/lib/test.js "$(token)"
    { token && head -c 70000 /dev/zero; } >large.bin

    run -1 --separate-stderr gym run -- sh -c \
        'find . -name .git -prune -o -type f -print | sort | xargs; cat notes.txt'
    assert_equal "$output" "./.gitignore ./config.h ./fixture.txt ./large.bin ./node_modules/lib/test.js"
    assert_contains "$stderr" "Hid as secrets: .envrc, build/account, config/local.yml"
    run -0 gym run -q --show notes.txt -- cat notes.txt
    assert_contains "$output" Remember
}

@test "the patterns for credentials are settings, and need no git" {
    echo 'key: acme-1234' >ours
    token >theirs
    echo plain >plain
    settings '[read]' 'hide_content = acme-\d{4}'
    run -0 gym run -q -- ls
    assert_equal "$output" plain
}

@test "an untracked credential is hidden among hundreds of tracked files" {
    mkdir -p src inner/z
    seq 400 | (cd src && split -l 1)
    git_init
    (cd inner && token >z/committed && git_init && token >z/untracked)
    token | tee src/untracked >src/staged
    git add src/staged
    run -0 gym run -q -- sh -c 'ls -l src >/dev/null; grep -rl ghp_ src inner/z'
    assert_equal "$output" inner/z/committed
}

@test "a file leaves the view when it gains a token, and returns without it or once committed" {
    git_init
    echo plain >notes.txt
    mount_view
    exec 5<"$VIEW/notes.txt"
    assert_equal "$(cat <&5)" plain
    token >>notes.txt
    caught_up
    refute_contains "$(cat <&5 2>&1)" ghp_
    exec 5<&-
    assert_missing "$VIEW/notes.txt"
    assert_equal "$(ls "$VIEW")" ""

    echo clean >notes.txt
    caught_up
    assert_file "$VIEW/notes.txt" clean

    token >fixture
    git add fixture
    caught_up
    assert_missing "$VIEW/fixture"
    assert_equal "$(git -C "$VIEW" ls-files)" ""
    git commit -qm Fixture
    caught_up
    assert_file "$VIEW/fixture" "$(token)"
    assert_equal "$(git -C "$VIEW" status --porcelain)" "?? notes.txt"
}

@test "a merge neither overwrites nor deletes a file hidden for its contents, and review does not show it" {
    git_init
    seq 20 | tee edited >deleted
    token >made
    gym run -q -- sh -c 'sed -i 1s/^/agent/ edited && rm deleted && echo agent >made'
    token | tee -a edited >>deleted
    before=$(cat edited deleted made)
    run -0 gym diff
    refute_contains "$output" ghp_
    run -1 gym merge
    assert_contains "$output" "hidden file"
    assert_equal "$(cat edited deleted made)" "$before"
}

@test "the agent's own file with a token is merged and undone, and stays in its view" {
    git_init
    gym run -q -n work -- sh -c "echo $(token) >fixture"
    gym merge
    assert_file fixture "$(token)"
    run -0 gym run -q -n work -- cat fixture
    gym undo
    assert_missing fixture
    run -0 gym run -q -n work -- cat fixture
}

@test "the agent's later edits of its own file with a token merge, until the user has edited it" {
    git_init
    gym run -q -n work -- sh -c "echo $(token) >fixture"
    gym merge
    gym run -q -n work -- sh -c 'echo two >>fixture'
    gym merge
    assert_equal "$(tail -1 fixture)" two
    echo marker >>fixture
    gym run -q -n work -- sh -c 'echo three >>fixture'
    run -1 gym merge --prefer session
    assert_equal "$(tail -1 fixture)" marker
}

@test "a staged secret stays hidden, and the agent can commit" {
    echo code >main.c
    git_init
    echo marker >.env.local
    put notes.txt "marker $(token)"
    echo staged >new.c
    git add -A
    index=$(sha256sum .git/index)

    run -0 --separate-stderr gym run -- sh -c "git status --porcelain; ls -A | xargs; ! $ALL_OBJECTS |
        grep -a marker && ! git cat-file -p $(git rev-parse :.env.local)"
    assert_equal "$output" $'A  new.c\n.git main.c new.c'
    assert_contains "$stderr" "No changes"
    run -0 gym run -q -- sh -c 'git commit -qm Work && git fsck && git ls-tree --name-only HEAD | xargs'
    assert_equal "$output" "main.c new.c"
    assert_equal "$(sha256sum .git/index)" "$index"
    run -0 gym run -q --show .env.local -- git show :.env.local
    assert_equal "$output" marker
}

@test "a staged secret stays hidden before the first commit, and in a linked work tree" {
    git init -q
    echo marker >.env
    git add .env
    run -0 gym run -q -- sh -c "! test -e .env && ! $ALL_OBJECTS | grep -a marker"
    git rm -q --cached .env
    git commit -q --allow-empty -m First
    git worktree add -q ../linked
    cd ../linked
    echo marker two >.env
    git add .env
    run -0 gym run -q -- sh -c "git status --porcelain && ! test -e .env && ! $ALL_OBJECTS | grep -a marker"
    assert_equal "$output" ""
}

@test "what a merge or a rename has staged is committed already, and shows" {
    echo tracked >.env.test
    git_init
    git switch -qc other
    echo theirs >.env.ci
    git add .env.ci
    git commit -qm Theirs
    git switch -q -
    git merge -q --no-ff --no-commit other
    git mv .env.test .env.unit
    run -0 gym run -q -- sh -c 'cat .env.ci .env.unit; git status --porcelain'
    assert_equal "$output" $'theirs\ntracked\nA  .env.ci\nR  .env.test -> .env.unit'
}

@test "a stash, a dropped stash and an undone git add leave no readable copy" {
    echo one >main.c
    git_init
    echo 'marker popped' >.env.local
    git stash -qu
    git stash pop -q
    echo 'marker reset' >.env.local
    git add -A
    git reset -q
    echo 'marker stashed' >.env.local
    put notes.txt "marker $(token)"
    echo kept >draft.txt
    echo two >main.c
    git stash -qu
    ids=$({ git hash-object --stdin <<<'marker popped' && git rev-parse stash^3:notes.txt; } | xargs)

    run -0 --separate-stderr gym run -q -- sh -c "! $ALL_OBJECTS | grep -a marker &&
        for id in $ids; do ! git cat-file -p \$id || exit; done &&
        git stash list && git show HEAD:main.c && git clone -q . /tmp/clone && $USE_GIT"
    assert_equal "$output" one
}

@test "a pack that the host's git gc has made of stashed secrets holds no readable copy" {
    seq 300 >.env.example
    echo same >template
    git_init
    { seq 300 && echo marker; } >.env
    cp template .env.copy
    put notes.txt "marker $(token)"
    git stash -qu
    echo 'marker dropped' >.env.old
    git stash -qu
    git stash drop -q
    echo 'marker staged' >.env.local
    git add .env.local
    git -c repack.writeBitmaps=true gc -q --cruft
    git multi-pack-index write
    before=$(find .git -type f -exec sha256sum {} +)

    run -0 --separate-stderr gym run -- sh -c "git status --porcelain && ! $ALL_OBJECTS | grep -a marker"
    assert_contains "$stderr" "No changes"
    run -0 --separate-stderr gym run -q -n work -- sh -c "git stash list && git show HEAD:template &&
        git show HEAD:.env.example | tail -1 && $USE_GIT && ! $ALL_OBJECTS | grep -a marker"
    assert_equal "$output" $'same\n300'
    assert_equal "$(find .git -type f -exec sha256sum {} +)" "$before"
    gym branch -n work
    assert_equal "$(git diff --name-only HEAD gym/work)" mine
    run -0 gym run -q --show '.env*' --show notes.txt -- git show stash^3:.env
    assert_contains "$output" marker
}

@test "the view follows the host as it stashes, packs and commits a secret" {
    echo one >main.c
    git_init
    echo two >main.c
    git stash -q
    mount_view
    assert_equal "$(git -C "$VIEW" show stash:main.c)" two
    echo marker >.env
    git stash -qu
    git gc -q
    caught_up
    assert_equal "$(git -C "$VIEW" stash list)" ""
    git stash pop -q
    caught_up
    assert_equal "$(git -C "$VIEW" show stash:main.c)" two
    refute_contains "$(cd "$VIEW" && $ALL_OBJECTS | tr -d '\0')" marker
    git add .env
    git commit -qm Fixture
    caught_up
    assert_equal "$(git -C "$VIEW" show HEAD:.env)" marker
}

@test "a version that the host has staged over is still there for the session's index" {
    echo one >main.c
    git_init
    echo two >main.c
    git add main.c
    gym run -q -n work --persist -- git status >/dev/null
    echo three >main.c
    git add main.c
    run -0 gym run -q -n work -- git show :main.c
    assert_equal "$output" two
}

@test "no credential shows in git's config, in what it includes, or in a URL's query" {
    git_init
    git remote add origin 'https://example.org/app.git?private_token=marker&a=b'
    git config 'url.https://example.org/?access_token=marker.insteadOf' work:
    for key in openai.apikey openai.api-key aws.secretAccessKey gitlab.pat jira.pass my.secret; do
        git config "$key" marker
    done
    git config http.proxy me:marker@proxy.example.org:3128
    git config alias.deploy '!API_KEY=marker ./deploy'
    git config any.name "$(dummy ghp_marker 36)"
    git config user.signingKey ABCD
    echo '# token = marker' >>.git/config
    git config include.path private/more
    git config includeIf.onbranch:none.path ../local.inc
    put .git/private/more '[github]' 'token = marker' 'user = me'
    put local.inc '[include]' 'path = deep.inc' '[a]' 'password = marker'
    put deep.inc '# Mine' '[remote "up"]' 'url = https://me:marker@example.org/'
    put .git/FETCH_HEAD "branch 'main' of https://example.org/app?private_token=marker"
    put .git/hooks/pre-push '#!/bin/sh' "notify $(dummy ghp_marker 36)"
    put .git/logins https://me:marker@example.org
    put logins https://me:marker@example.org%3a8443
    put app.ini '[db]' 'password = example'

    run -0 gym run -q -- sh -c '! grep -r marker . && git remote get-url origin &&
        git config github.user && git config user.signingKey && git config http.proxy && tail -1 app.ini'
    assert_equal "$(xargs <<<"$output")" \
        "https://example.org/app.git me ABCD proxy.example.org:3128 password = example"
}

@test "a merge does not replace an included file with its censored copy" {
    git_init
    git config include.path ../local.inc
    put local.inc '[a]' 'password = marker'
    gym run -q -- sh -c 'echo "b = c" >>local.inc'
    run -1 gym merge --sensitive
    assert_contains "$(<local.inc)" marker
}
