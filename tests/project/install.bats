#!/usr/bin/env bats
# What `meson install` and `./dev package` deliver from a fresh clone, which is then removed. They
# share one build. Started by root, the tests act as the ordinary user themselves.

# shellcheck disable=SC2016 # The scripts are for another shell.

bats_load_library common.bash

PROFILE=/etc/apparmor.d/gym

is_user_run_started_by_root() {
    [[ $EUID != 0 && ${TEST_ISOLATED-} ]]
}

is_debian() {
    dpkg-query -W libc6 &>/dev/null
}

setup_file() {
    ! is_user_run_started_by_root || return 0
    export DELIVERED=$TMPDIR/delivered
    export PREFIX="$DELIVERED/my tools" PACKAGE=$DELIVERED/gym.deb
    local clone=$DELIVERED/clone
    clone_source "$clone"
    cd "$clone" || return
    if is_debian; then
        cp "$(DEB_BUILD_OPTIONS=noopt ./dev package)" "$PACKAGE"
    else
        meson setup --buildtype plain build-package
    fi
    meson configure --prefix "$PREFIX" build-package
    meson compile -C build-package gym gymfs man
    meson install -C build-package --no-rebuild
    mv conf/completions "$DELIVERED"
    cd / && rm -rf "$clone"
}

setup() {
    ! is_user_run_started_by_root || skip "root's run does this as an ordinary user"
    common_setup
}

# --- The main job ---

main_job() {
    cd "$TMPDIR" && mkdir project && cd project || return
    ((EUID != 0))
    [[ $(command -v gym) == "$1/gym" ]]
    echo old >a.txt
    git init -q
    git add a.txt
    git commit -qm "First commit"

    gym run -q -- sh -c 'echo new >a.txt'
    cat a.txt
    gym diff | grep '^[-+][a-z]'
    gym merge >/dev/null
    cat a.txt

    gymfs mount . ../view -n mounted >/dev/null
    echo more >../view/b.txt
    gymfs unmount ../view
    gym diff -n mounted --name-status
}

# assert_main_job BINDIR [WRAPPER...]
assert_main_job() {
    local as_user=()
    need_fuse
    ((EUID != 0)) || as_user=("$GYM_SOURCE/tests/run" --as user --)
    run -0 --separate-stderr "${@:2}" "${as_user[@]}" env PATH="$1:/usr/bin:/bin" \
        bash -ec "$(declare -f main_job); main_job \"\$0\"" "$1" 3>&-
    assert_equal "$output" $'old\n-old\n+new\nnew\nA\tb.txt'
}

# assert_delivered SHARE ZSH_FOLDER
assert_delivered() {
    local program page
    for program in gym gymfs; do
        cmp "$1/bash-completion/completions/$program" "$DELIVERED/completions/gym.bash"
        cmp "$1/fish/vendor_completions.d/$program.fish" "$DELIVERED/completions/gym.fish"
    done
    cmp "$1/zsh/$2/_gym" "$DELIVERED/completions/gym.zsh"
    for page in "$GYM_SOURCE"/docs/man/*.scd; do
        page=$(basename "$page" .scd)
        assert_contains "$(zcat -f "$1/man/man${page##*.}/$page"*)" ".SH NAME"
    done
    test -s "$1/doc/gym/docs/guide/settings.md"
}

@test "meson install delivers the man pages, the completions and the profile" {
    assert_delivered "$PREFIX/share" site-functions
    assert_contains "$(<"$PREFIX/share/gym/apparmor/gym.profile")" "\"$PREFIX/bin/gym\""
}

@test "an ordinary user runs, reviews, merges and mounts, from any prefix" {
    assert_main_job "$PREFIX/bin"
}

# --- The package ---

need_package() {
    is_debian || cannot_run "this system's libraries do not come from dpkg"
}

# Prepares on_copy, as a machine without AppArmor, whose man-db does not index each new page.
need_copy() {
    need_package
    only_as_root
    need_isolation
    COPY=$(mktemp -d /mnt/XXXX)
    mkdir "$COPY"/{usr,etc,var}{,.work}
    on_copy sh -ec 'rm -f /usr/sbin/apparmor_parser /usr/bin/aa-enabled "$0"
        rm -f /var/lib/man-db/auto-update
        mkdir -p /etc/apparmor.d' "$PROFILE"
}

# on_copy COMMAND...: all that it writes in /usr, /etc and /var goes to this test's overlays, and it
# cannot reach the kernel's AppArmor.
on_copy() {
    PATH=/usr/sbin:/usr/bin:/sbin:/bin unshare --mount bash -ec '
        for dir in usr etc var; do
            mount -n -t overlay -o "lowerdir=/$dir,upperdir=$0/$dir,workdir=$0/$dir.work" copy /$dir
        done
        [[ ! -d /sys/kernel/security ]] || mount -n -t tmpfs none /sys/kernel/security
        exec "$@"' "$COPY" "$@"
}

# pretend_apparmor STATUS: a parser that exits so, and takes notes.
pretend_apparmor() {
    printf '#!/bin/sh\necho "$*" >>%s\nexit %s\n' "$SCRATCH/parsed" "$1" >"$SCRATCH/parser"
    on_copy install "$SCRATCH/parser" /usr/sbin/apparmor_parser
    on_copy install /bin/true /usr/bin/aa-enabled
}

@test "the package holds what meson install delivers, and depends on each library and program that gym uses" {
    need_package
    dpkg-deb --extract "$PACKAGE" .
    assert_delivered usr/share vendor-completions
    assert_equal "gym $(dpkg-deb --field "$PACKAGE" Version)" "$(usr/bin/gym --version)"

    local depends library owner
    depends=", $(dpkg-deb --field "$PACKAGE" Depends | sed 's/ ([^)]*)//g'),"
    for library in $(readelf -d usr/bin/* | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | sort -u); do
        owner=$(dpkg-query --search "*/$(cc -print-multiarch)/$library")
        assert_contains "$depends" ", ${owner%%:*},"
    done
    assert_contains "$depends" ", git,"
    assert_contains "$depends" ", fuse3,"
}

@test "the package installs without AppArmor, serves an ordinary user, and goes without a trace" {
    need_copy
    on_copy dpkg --install "$PACKAGE"
    run -0 on_copy dpkg --verify gym
    refute_contains "$output" /usr/bin
    on_copy test ! -e "$PROFILE"
    assert_main_job /usr/bin on_copy

    on_copy dpkg --purge gym
    assert_equal "$(find "$COPY"/{usr,etc} -name '*gym*' ! -type c)" ""
}

@test "the profile is placed and loaded once AppArmor can parse it, and removed again" {
    need_copy
    pretend_apparmor 1
    on_copy dpkg --install "$PACKAGE"
    on_copy test ! -e "$PROFILE"

    pretend_apparmor 0
    on_copy dpkg-trigger --by-package dpkg /etc/apparmor.d/abi
    on_copy dpkg --triggers-only gym
    assert_contains "$(on_copy cat "$PROFILE")" '"/usr/bin/gym"'
    grep -q -- "^--replace .*$PROFILE" "$SCRATCH/parsed"

    on_copy dpkg --install "$PACKAGE"
    on_copy test -e "$PROFILE"
    refute grep -- --remove "$SCRATCH/parsed"
    on_copy dpkg --remove gym
    on_copy test ! -e "$PROFILE"
    grep -q -- "^--remove $PROFILE" "$SCRATCH/parsed"
}

@test "a profile of the administrator's own is left alone" {
    need_copy
    pretend_apparmor 0
    on_copy sh -c 'echo mine >"$0"' "$PROFILE"
    run -0 on_copy dpkg --install "$PACKAGE"
    assert_contains "$output" "keeping your $PROFILE"
    on_copy dpkg --purge gym
    assert_equal "$(on_copy cat "$PROFILE")" mine
}
