# What the view leaves out, and that nothing done in the view brings it back.

# shellcheck disable=SC2154,SC2016 # bats's `run` sets $stderr; the sandbox's shell expands the rest.

bats_load_library common.bash
bats_load_library gymfs.bash

write_key() {
    printf -- '-----BEGIN %s-----\nAAAA\n' "PRIVATE KEY" >"$1"
}

@test "untracked secrets are neither listed nor readable, and gym says so" {
    mkdir -p deploy/.aws
    echo code >main.c
    git_init
    echo marker | tee .env .env.local deploy/id_ed25519 deploy/.aws/credentials .npmrc >/dev/null
    write_key deploy/tls.pem

    run -1 --separate-stderr gym run -- sh -c \
        'find . -name .git -prune -o -type f -print; cat .env deploy/tls.pem'
    assert_equal "$output" ./main.c
    assert_contains "$stderr" ".env: No such file"
    assert_contains "$stderr" "Hid as secrets: .env, .env.local, .npmrc, deploy/.aws/credentials"
    assert_contains "$stderr" "--show .env"
}

@test "templates, tracked files, certificates and a Python environment are shown, and git status is clean" {
    mkdir -p api/.env .venv
    echo 'KEY=' >.env.example
    echo tracked >.env.test
    write_key fixture.key
    printf '.env\n.venv\n' >.gitignore
    git_init
    echo marker >.env
    echo home >api/.env/pyvenv.cfg
    echo '-----BEGIN CERTIFICATE-----' >.venv/cacert.pem

    run -0 gym run -q -- sh -c 'git status --porcelain &&
        cat .env.example .env.test fixture.key api/.env/pyvenv.cfg .venv/cacert.pem >/dev/null &&
        ! test -e .env'
    assert_equal "$output" ""
}

@test "keys under other names, and editors' copies of .env, are hidden" {
    local name
    for name in id_rsa_github deploy_key AuthKey_X.p8 key.pem.bak service-account.json; do
        write_key "$name"
    done
    echo marker | tee .env~ '#.env#' .env-prod .env_local >/dev/null
    echo public | tee id_rsa_github.pub sort_key .env-example >/dev/null
    mount_view
    assert_equal "$(ls -A "$VIEW")" $'.env-example\nid_rsa_github.pub\nsort_key'
}

@test "a path works as a pattern, and hiding a tracked file is pointed out" {
    touch tracked
    git_init
    touch a b .env
    run -0 --separate-stderr gym run -q --hide ./a --hide "$PROJECT/b" --hide tracked \
        --show ./.env -- ls -A
    assert_equal "$(xargs <<<"$output")" ".env .git tracked"
    assert_contains "$stderr" "--hide tracked: what git tracks stays visible"
}

@test "a nested repository's own index says what it tracks" {
    git_init
    mkdir inner
    (cd inner && echo tracked >.env.test && git_init && echo marker >.env)
    mount_view
    assert_file "$VIEW/inner/.env.test" tracked
    assert_missing "$VIEW/inner/.env"
}

@test "no rename, link, edited .gitignore or git add uncovers a hidden file" {
    mkdir config
    echo code >config/app.ini
    echo private.txt >.gitignore
    git_init
    echo marker | tee config/.env config/private.txt >/dev/null
    mount_view --hide-ignored
    cd "$VIEW"
    mv config settings
    : >.gitignore
    git update-index --add --cacheinfo "100644,$(git hash-object -w .gitignore),settings/.env"
    refute mv settings/.env copy
    refute ln settings/.env copy
    refute grep -r marker .
    cd "$PROJECT"
    gymfs unmount "$VIEW"
    mount_view
    refute grep -r marker "$VIEW"
}

@test "--hide, --show and --hide-ignored choose what is hidden" {
    mkdir build notes
    echo tracked >build/keep
    git_init
    echo build/ >.git/info/exclude
    echo '*.log' >.gitignore
    touch build/out a.log b.log notes/plan .env
    run -0 gymfs mount . "$VIEW" --hide notes/ --hide-ignored --show b.log --show .env 3>&-
    assert_contains "$output" "Hidden from the view: a.log, notes."
    assert_equal "$(cd "$VIEW" && find . -name .git -prune -o -type f -print | sort | xargs)" \
        "./.env ./.gitignore ./b.log ./build/keep"
    assert_equal "$(view_status '[.hidden[].path] | unique')" '["a.log","build/out","notes"]'
}

@test "a secret that the host adds or ignores after the mount is hidden" {
    touch draft.txt
    git_init
    echo data >dump.sql
    mount_view --hide-ignored
    assert_file "$VIEW/dump.sql" data
    echo marker >.env
    write_key new.pem
    echo '*.sql' >.gitignore
    gymfs status "$VIEW" >/dev/null
    assert_equal "$(ls -A "$VIEW")" $'.git\n.gitignore\ndraft.txt'
    assert_missing "$VIEW/dump.sql"
}

@test "a hidden name can be made in the view, and is a conflict at merge" {
    echo 'KEY=' >.env.example
    git_init
    echo marker >.env
    run -0 gym run -q -n work -- sh -c 'cp .env.example .env && cat .env'
    assert_equal "$output" KEY=
    run -0 gym diff
    refute_contains "$output" marker
    run -1 gym merge
    assert_file .env marker
}

@test "a hidden name that was merged may then get the user's secrets" {
    git_init
    gym run -q -n work -- sh -c 'echo KEY= >.env'
    gym merge
    echo KEY=marker >.env
    run -0 gym status -n work --json
    assert_json .changes '[]'
    run -0 gym run -q -n work -- cat .env
    assert_equal "$output" KEY=
}

@test "hidden files go along with a renamed directory, and stay in a deleted one" {
    mkdir moved gone
    echo code | tee moved/a gone/b >/dev/null
    git_init
    echo marker | tee moved/.env gone/.env >/dev/null
    gym run -q -- sh -c 'mv moved there && rm -r gone'
    run -0 gym merge
    assert_contains "$output" gone
    assert_file there/.env marker
    assert_file gone/.env marker
    run -0 gym run -q -- ls -A there
    assert_equal "$output" a
    assert_missing gone/b
}

@test "git's config shows no token" {
    git_init
    git remote add origin https://me:marker@example.org/app.git
    git remote add bare https://marker@example.org/app.git
    git remote add ssh ssh://git@example.org/app.git
    git config http.extraHeader 'Authorization: Bearer marker'
    git config url.https://marker@example.org/.insteadOf work:
    git config credential.helper '!f() { echo password=marker; }; f'
    git update-ref -m 'pull https://me:marker@example.org/app.git: Fast-forward' refs/heads/up HEAD
    echo https://me:marker@example.org >.git/credentials

    run -0 --separate-stderr gym run -- sh -c 'git config core.abbrev 9 && ! grep -r marker .git &&
        git remote get-url origin && git remote get-url bare && git remote get-url ssh'
    assert_equal "$(xargs <<<"$output")" \
        "https://example.org/app.git https://example.org/app.git ssh://git@example.org/app.git"
    assert_contains "$stderr" "--show .git/config"
    run -0 gym run -q --show .git/config -- git remote get-url bare
    assert_equal "$output" https://marker@example.org/app.git
}

@test "a token that the host writes into the config in place stays out" {
    git_init
    mount_view
    cat "$VIEW/.git/config" >/dev/null
    printf '[remote "origin"]\n\turl = https://marker@example.org/app.git\n' >>.git/config
    gymfs status "$VIEW" >/dev/null
    assert_equal "$(git -C "$VIEW" remote get-url origin)" https://example.org/app.git
}

@test "the other work trees inside a bare repository keep their secrets" {
    git_init
    git clone -q --bare . "$SCRATCH/app.git"
    cd "$SCRATCH/app.git"
    git worktree add -q mine
    git worktree add -q other
    echo marker >other/.env
    cd mine
    run -0 gym run -q -- ls -A ../other
    assert_equal "$output" .git
}
