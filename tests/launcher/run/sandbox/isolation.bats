#!/usr/bin/env bats
# What the sandbox shows, and what it keeps out.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

bats_load_library run.bash

@test "a sandbox has namespaces of its own, and --network shares the host's network" {
    for name in user mnt pid ipc uts net; do
        run -0 inside "readlink /proc/self/ns/$name"
        refute assert_equal "$output" "$(readlink "/proc/self/ns/$name")"
    done
    run -0 inside 'readlink /proc/self/ns/net' --network
    assert_equal "$output" "$(readlink /proc/self/ns/net)"
}

@test "the view is at the project's own path, and /workspace leads there" {
    run -0 inside 'pwd; realpath /workspace; grep -F " $PWD " /proc/mounts'
    assert_equal "${lines[0]} ${lines[1]}" "$PROJECT $PROJECT"
    assert_contains "${lines[2]}" "fuse.gymfs rw,nosuid,nodev"
}

@test "a project and a HOME behind symlinks work under both spellings" {
    ln -s "$SCRATCH" "$SCRATCH/alias"
    cd "$SCRATCH/alias/project"
    HOME=$SCRATCH/alias/home inside "touch '$PWD/a' '$SCRATCH/alias/home/b' ~/c" -n work
    cd "$PROJECT"
    inside 'test -f a' -n work
    assert_missing "$HOME/b"
}

@test "a project inside HOME shows nothing else of it" {
    mkdir -p "$HOME/src/app, v1:x" "$HOME/src/other"
    run -0 inside 'cd; find . -mindepth 1' -C "$HOME/src/app, v1:x"
    assert_equal "$output" $'./src\n./src/app, v1:x'
}

@test "the user keeps their ids, and has an account" {
    run -0 inside 'id -u; id -g; getent passwd $UID | cut -d: -f6; wc -l </proc/self/uid_map'
    assert_equal "${lines[*]}" "$(id -u) $(id -g) $HOME 1"
}

@test "no process has a capability or can gain one" {
    run -0 inside 'grep -hE "^(Cap|NoNewPrivs)" /proc/{1,self}/status | cut -f2 | sort -u'
    assert_equal "$output" $'0000000000000000\n1'
}

@test "the seccomp filter denies what no tool needs, and lets a debugger work" {
    cp "$GYM_BUILD/tests/probe_calls" calls
    run -0 inside ./calls
    assert_equal "$output" "keyctl ENOSYS
bpf ENOSYS
perf_event_open ENOSYS
userfaultfd ENOSYS
io_uring_setup ENOSYS
clone3 ENOSYS
setns EPERM
unshare EPERM
TIOCSTI EPERM
vsock EAFNOSUPPORT
vsock pair EAFNOSUPPORT
unix pair ok
netlink ok
thread ok
personality ok
ptrace ok"
}

@test "node and python run their threads and children" {
    need_command node
    run -0 inside 'node -e "fs.promises.readdir(\".\").then(() =>
            console.log(child_process.execSync(\"echo node\").toString()))"
        python3 -c "import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))"'
    assert_equal "${lines[*]}" "node [1]"
}

@test "a bind into the project leaves no mount point behind" {
    echo KEY=host >.env
    echo given >"$SCRATCH/file"
    mkdir "$SCRATCH/folder"
    binds=(--bind-ro "$SCRATCH/file:$PWD/.env" --bind-ro "$SCRATCH/file:$PWD/a/b/file"
        --bind-ro "$SCRATCH/folder:$PWD/a/c")
    run -0 inside 'cat .env a/b/file' "${binds[@]}"
    assert_equal "${lines[*]}" "given given"
    assert_no_session
    inside 'touch a/mine' "${binds[@]}" -n work
    gym options -n work --forget bind-ro
    run -0 inside 'find a' -n work
    assert_equal "${lines[*]}" "a a/mine"
}

@test "the environment is cleared, and gym's own cannot be read" {
    run -0 env -i PATH="$PATH" HOME="$HOME" TOKEN=secret LC_TIME=C TERM=dumb NO_COLOR=1 \
        https_proxy=p gym run -q --network -- env
    assert_equal "$(cut -d= -f1 <<<"$output" | sort | xargs)" "EDITOR GIT_CONFIG_SYSTEM HOME LC_TIME LOGNAME NO_COLOR PATH SHELL TERM \
TMPDIR USER XDG_RUNTIME_DIR https_proxy"
    run -1 inside 'cat /proc/1/environ'
    assert_contains "$output" "Permission denied"
}

@test "the machine's private files and processes are absent" {
    touch "$SCRATCH/beside" "$HOME/private"
    for path in "$SCRATCH/beside" "$HOME/private" "$HOME/.gitconfig" "$SESSIONS" /etc/shadow \
        /etc/ssl/private /etc/ssh /dev/fuse /sys/class /sys/firmware /var/lib/private /var/log /mnt; do
        inside "test ! -e '$path'"
    done
    run -0 inside 'echo /proc/[0-9]*'
    assert_equal "$output" "/proc/1 /proc/2"
}

@test "the system is read-only" {
    inside 'for path in / /usr /usr/bin /etc /etc/passwd /dev; do test ! -w $path; done'
    run -0 inside 'findmnt -no OPTIONS /dev/null'
    assert_equal "${output%%,*}" ro
}

@test "root cannot write the machine's settings in /proc" {
    only_as_root
    inside 'for path in sys/kernel/core_pattern sys/vm/swappiness sysrq-trigger irq; do
        test ! -w /proc/$path; done; echo name >/proc/self/comm'
}

@test "the scratch folders are private, bounded, and can hold programs" {
    run -0 inside 'for dir in /tmp /var/tmp /run /dev/shm $XDG_RUNTIME_DIR; do
        cp /bin/true $dir/gym-marker; $dir/gym-marker; df --output=fstype,size -h $dir | tail -1
    done | xargs -L1 | uniq'
    assert_equal "$output" "tmpfs 2.0G"
    assert_missing /tmp/gym-marker
}

@test "compilers, awk, devices and pseudo-terminals work" {
    echo 'int main(void) { return 0; }' >main.c
    inside 'cc main.c; ./a.out; awk "BEGIN {}"; head -c1 /dev/urandom >/dev/null; cat <(true)
        python3 -c "import os; os.openpty()"'
}

@test "the network is a loopback, on which its own name resolves" {
    run -0 inside 'tail -n+3 /proc/net/dev | cut -d: -f1 | grep -w lo; getent hosts $(uname -n)'
    assert_contains "$output" 127.0.0.1
}

@test "--network has name servers and certificates, but not the rest of /run" {
    run -0 in_namespace '
        mount -t tmpfs none /run; mkdir /run/dns; touch /run/dns/other
        echo "nameserver 127.0.0.53" >/run/dns/real; ln -s dns/real /run/stub
        mount -t tmpfs none /etc; ln -s ../run/stub /etc/resolv.conf
        mkdir -p /etc/pki/tls/{certs,private}; echo cert >/etc/pki/tls/certs/ca.crt' \
        gym run -q --network -- sh -c \
        'cat /etc/resolv.conf /etc/pki/tls/certs/ca.crt; ls /run/dns; ls /etc/pki/tls'
    assert_equal "${lines[*]}" "nameserver 127.0.0.53 cert real certs"
}

@test "git commit has the user's name and e-mail, and nothing else of their config" {
    git_init
    git config --global "includeIf.gitdir:$PROJECT/.path" "$HOME/work.inc"
    git config --file "$HOME/work.inc" user.name 'Ann "A" \ Ö; #1'
    git config --global credential.helper 'store-secret'
    git config --global commit.gpgsign true
    before=$(tree_state .)
    run -0 inside 'git commit -q --allow-empty -m Inside; git log -1 --format="%an|%ae"
        git config --list' -n work
    assert_equal "${lines[0]}" 'Ann "A" \ Ö; #1|tester@example.org'
    refute_contains "$output" store-secret
    assert_equal "$(tree_state .)" "$before"
    assert_equal "$(ls "$SESSIONS")" work
    GIT_AUTHOR_EMAIL=ci@example.org run -0 inside 'git config user.email'
    assert_equal "$output" ci@example.org
}

@test "without user namespaces, gym gives the cause and the fix" {
    # The limit belongs to the test's own user namespace.
    run -125 in_namespace 'echo 0 >/proc/sys/user/max_user_namespaces' gym run -- touch ran
    assert_contains "$output" "needs user namespaces"
    assert_contains "$output" "sysctl user.max_user_namespaces"
    assert_missing ran
    assert_no_session
}

@test "without /dev/fuse, gym gives the cause and the fix" {
    run -125 in_namespace 'mount -t tmpfs none /dev' gym run --persist -- touch ran
    assert_contains "$output" "modprobe fuse"
    run -125 in_namespace 'mount --bind /dev/fuse /dev/fuse; mount -o remount,bind,nodev /dev/fuse' \
        gym run -- touch ran
    assert_contains "$output" "chmod 666 /dev/fuse"
    assert_missing ran
    assert_no_session
}
