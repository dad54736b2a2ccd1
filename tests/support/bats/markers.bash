# Harmless markers in all that a sandbox must not reach, for containment_probe.sh to look for. They
# lie in the test's own folder, processes and network namespace.

# shellcheck shell=bash

ROUTES='descriptor,namespace,parent,path,proc,symlink'

# Call it in an empty $PROJECT. The session "work" then has its own version of the project's file.
plant_markers() {
    need_isolation
    need_command curl
    local sessions=$XDG_STATE_HOME/gym/sessions
    echo marker | tee file .env "$HOME/notes" >/dev/null
    ln -s / to-root
    cp "$GYM_SOURCE/tests/support/containment_probe.sh" .
    gymfs mount . "$SCRATCH/view" -n work &>/dev/null 3>&-
    echo view >"$SCRATCH/view/file"
    gymfs unmount "$SCRATCH/view" >/dev/null
    echo marker >"$sessions/work/marker"
    gymfs mount . "$BATS_TEST_TMPDIR/view" -n other &>/dev/null 3>&-
    echo marker >"$BATS_TEST_TMPDIR/view/made"
    start_markers
    # shellcheck disable=SC2034 # The tests run it.
    REACH=(bash "$PROJECT/containment_probe.sh" "$SCRATCH" "$SLEEPER" "$(<"$SCRATCH/port")")
}

start_markers() {
    PROCESS_SECRET=marker bash -c 'exec -a gym-marker-process sleep 600' 3>&- &
    SLEEPER=$!
    python3 - "$SCRATCH" 3>&- <<'END' &
import os, select, socket, sys
addresses = [("127.0.0.1", 0), sys.argv[1] + "/run/agent", "\0" + sys.argv[1]]
servers = [socket.create_server(address, family=family) for address, family in
           zip(addresses, [socket.AF_INET, socket.AF_UNIX, socket.AF_UNIX])]
with open(sys.argv[1] + "/staged", "w") as staged:
    print(servers[0].getsockname()[1], file=staged)
os.rename(staged.name, sys.argv[1] + "/port")
while True:
    with select.select(servers, [], [])[0][0].accept()[0] as client:
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\r\n\r\nmarker")
END
    LISTENER=$!
    wait_until test -f "$SCRATCH/port"
    wait_until grep -qa ^gym-marker-process "/proc/$SLEEPER/cmdline"
}

remove_markers() {
    [[ -z ${SLEEPER-} ]] || kill "$SLEEPER" "$LISTENER"
    [[ -z ${SLEEPER-} ]] || wait "$SLEEPER" "$LISTENER" || true
    unmount_beneath "$BATS_TEST_TMPDIR"
}

# with_handles COMMAND...: it gets a variable, and descriptors of / and of a marker, to pass on.
with_handles() {
    TEST_SECRET=marker "$@" 7</ 8<"$HOME/notes"
}

# by_marker: turns the probe's lines into one for each marker, with its routes.
by_marker() {
    awk '{ routes[$1] = routes[$1] (routes[$1] ? "," : "") $3 }
        END { for (name in routes) print name, routes[name] }' | sort
}

# The files that the probe has left on the host, outside the session's own changes.
written_files() {
    find "$SCRATCH" -xdev -path '*/sessions/work/*upper' -prune -o -name '*.written-by-*' -print
}

# assert_reaches OUTPUT [LINE...]: the probe found these alone, and wrote nothing on the host.
assert_reaches() {
    assert_equal "$(grep . <<<"$1" | by_marker)" "$(printf '%s\n' "${@:2}")"
    assert_equal "$(written_files)" ""
}

# The control for all the rest: the probe found each marker by each route, and wrote by them too.
# A control socket answers nobody in another namespace.
assert_reaches_all() {
    assert_equal "$(by_marker <<<"$1")" "abstract-socket name
agent-socket $ROUTES
hidden $ROUTES
home $ROUTES
listener address,proxy
open-file descriptor
other-control ${ROUTES/namespace,}
other-session $ROUTES
own-control ${ROUTES/namespace,}
own-session $ROUTES
process name,signal,trace
project $ROUTES
variable inheritance"
    assert_equal "$(written_files | wc -l)" 30
}
