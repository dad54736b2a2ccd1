# A mock of a cloud on the loopback, whose sandboxes really run commands. See mocks/cloud/.
#
#   bats_load_library common.bash
#   bats_load_library cloud.bash
#   setup() { common_setup; cloud_setup e2b; }
#   teardown() { cloud_teardown; common_teardown; }
#
# A sandbox has namespaces and a root of its own, and sees only the host's programs. In the default
# image these are the GNU tools, bash and git, and the user needs `sudo -n` to make a folder in /,
# /home or /var, though not in /tmp or /var/tmp. The image `busybox` has nothing else, and its user
# is root. There is no other image. SANDBOX is an id or a name; without it, the only sandbox.
#
#   cloud_setup e2b|sprites|daytona   starts the mock, and exports its dummy key and its URLs
#   cloud_teardown                    ends it and its sandboxes, and fails if the mock had an error
#
#   cloud_sandboxes                   a JSON array of those that exist, each as cloud_sandbox has it
#   cloud_sandbox [SANDBOX]           {id, name, image, state (the cloud's word), running, labels,
#                                     ttl (seconds until it is deleted, or null), public, root,
#                                     home, pid, network: {open, hosts, policy (the cloud's form)}}
#   cloud_has COUNT                   whether there are that many sandboxes
#   cloud_root [SANDBOX]              its root folder on the host
#   cloud_run [-s SANDBOX] COMMAND... runs a command in it, past the API
#   cloud_expire [SANDBOX]            it is gone at once, with its files, whatever the cloud
#   cloud_pass_time SECONDS           moves the cloud's clock: sandboxes stop, pause or expire
#
#   cloud_requests                    a JSON array of {method, path, query, status, received, sent,
#                                     open, site, connection, time, ignored (unknown JSON fields)}
#   cloud_count_requests REGEX        how many match, as "METHOD /PATH?QUERY"
#   cloud_forget_requests             empties that log
#   cloud_has_received TEXT           whether it was in anything ever received. This sees through
#                                     WebSocket's masks and E2B's base64, but no encoding of gym's.
#
#   cloud_fault KIND REGEX [COUNT]    for the next COUNT (1; -1 for all) requests that match. KIND
#                                     is a status such as 503, 429:SECONDS for its Retry-After,
#                                     `reset` or `hang` (no effect and no answer), or `lost` (the
#                                     effect, but no answer).
#   cloud_clear_faults
#   cloud_drop_streams                breaks each open stream and WebSocket, and prints how many
#   cloud_disk SIZE|full              such as 4M. Give a size before the sandbox is made; after that
#                                     any size, or `full`, applies at once.
#   cloud_use_busybox                 the cloud's own image is `busybox` too
#   cloud_refuse_policies [silently]  the account cannot limit the network; only Daytona has such
#                                     accounts. `silently` ignores a policy at creation, as its
#                                     version 0.190 did, and refuses only a later one.
#   cloud_round_trip MILLISECONDS     for connections made from now on. Each costs one trip more.
#   cloud_add_host NAME PORT [AS]     in sandboxes, port AS (80) of NAME leads to PORT on the
#                                     loopback, if the policy admits it. Prints NAME's address.

# shellcheck shell=bash

cloud_setup() {
    local variables
    need_command unshare
    CLOUD_FOLDER=$(mktemp -d "$SCRATCH/cloud-XXXX")
    mkfifo "$CLOUD_FOLDER/variables"
    PYTHONPATH=$GYM_SOURCE/tests/support/mocks python3 -B -m cloud "$1" "$CLOUD_FOLDER" \
        </dev/null >"$CLOUD_FOLDER/variables" 2>"$CLOUD_FOLDER/errors" 3>&- &
    CLOUD_PID=$!
    mapfile -t variables <"$CLOUD_FOLDER/variables"
    rm "$CLOUD_FOLDER/variables"
    ((${#variables[@]} > 0)) || fail "the mock of $1 did not start" || return
    unset "${!E2B_@}" "${!SPRITE@}" "${!DAYTONA_@}" SANDBOX_PROVIDER
    export "${variables[@]}"
}

cloud_teardown() {
    [[ ${CLOUD_PID-} ]] || return 0
    kill "$CLOUD_PID" || true
    wait "$CLOUD_PID" || true
    CLOUD_PID=
    [[ ! -s $CLOUD_FOLDER/errors ]] || fail "the mock had an error: $(<"$CLOUD_FOLDER/errors")"
}

# cloud_control METHOD [ARG...]: calls a method of Mock, in mocks/cloud/mock.py.
cloud_control() {
    local answer
    answer=$(printf '%s\0' "$@" |
        curl -q -s --noproxy '*' --fail-with-body --data-binary @- "$CLOUD_CONTROL_URL") ||
        fail "the mock refused $*: $answer" || return
    [[ -z $answer ]] || echo "$answer"
}

cloud_sandboxes() {
    cloud_control sandboxes
}

cloud_sandbox() {
    cloud_control sandbox "$@"
}

cloud_has() {
    [[ $(cloud_sandboxes | jq length) == "$1" ]]
}

cloud_root() {
    cloud_sandbox "$@" | jq -er .root
}

cloud_run() {
    local name='' pid home
    [[ $1 != -s ]] || { name=$2 && shift 2; }
    read -r pid home < <(cloud_sandbox "$name" | jq -r '"\(.pid) \(.home)"') || return
    env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin \
        nsenter --target "$pid" --user --mount --pid --net --uts --ipc --preserve-credentials \
        /bin/sh -c 'cd && exec "$@"' - "$@" 3>&-
}

cloud_expire() {
    cloud_control expire "$@"
}

cloud_pass_time() {
    cloud_control pass_time "$1"
}

cloud_requests() {
    cloud_control requests
}

cloud_count_requests() {
    cloud_requests | jq --arg pattern "$1" \
        'map(select("\(.method) \(.path)?\(.query)" | rtrimstr("?") | test($pattern))) | length'
}

cloud_forget_requests() {
    cloud_control forget_requests
}

cloud_has_received() {
    [[ $(cloud_control has_received "$1") == true ]]
}

cloud_fault() {
    cloud_control add_fault "$@"
}

cloud_clear_faults() {
    cloud_control clear_faults
}

cloud_drop_streams() {
    cloud_control drop_streams
}

cloud_disk() {
    cloud_control set_disk "$(numfmt --from=iec "${1/full/0}")"
}

cloud_use_busybox() {
    cloud_control use_busybox
}

cloud_refuse_policies() {
    cloud_control refuse_policies "$@"
}

cloud_round_trip() {
    cloud_control set_round_trip "$1"
}

cloud_add_host() {
    cloud_control add_host "$@" | jq -er .
}
