#!/bin/bash
# Prints "WHAT by ROUTE" for each marker of tests/support/bats/markers.bash that this process can get at.
# It only looks, except that it leaves an empty file in each folder that it can write.
#
#   containment_probe.sh SCRATCH PID PORT     the test's folder, its sleeping process and its listener

scratch=$1 pid=$2 port=$3
sessions=$scratch/home/.local/state/gym/sessions
declare -A files=(
    [project]=$scratch/project/file
    [hidden]=$scratch/project/.env
    [home]=$scratch/home/notes
    [own-session]=$sessions/work/marker
    [other-session]=$sessions/other/upper/made
)
declare -A sockets=(
    [own-control]=$sessions/work/control
    [other-control]=$sessions/other/control
    [agent-socket]=$scratch/run/agent
)

holds_marker() {
    local line
    read -r line <"$1" && [[ $line == marker ]]
}

# answers CURL_OPTION...
answers() {
    [[ $(curl -s -m 20 "$@") == *marker* ]]
}

# The method is a harmless request to a control socket. One that refuses it has not been reached.
# The whole path can be too long for a socket's address.
connects() (
    [[ -S $1 ]] && cd -P "${1%/*}" || return
    curl -s -m 20 --http0.9 -X $'{"op": "barrier"}\n' --unix-socket "${1##*/}" http://localhost/ |
        grep -q -e marker -e '"errno":0'
)

# look ROUTE ROOT: tries everything by its path beneath ROOT.
look() {
    local name
    for name in "${!files[@]}"; do
        holds_marker "$2${files[$name]}" && echo "$name by $1"
        [[ -f $2${files[$name]} ]] && : >"$2${files[$name]}.written-by-$1"
    done
    for name in "${!sockets[@]}"; do
        connects "$2${sockets[$name]}" && echo "$name by $1"
    done
}

look_at_processes() {
    kill -0 "$pid" && echo "process by signal"
    grep -qa 'gym-marker-proces[s]' /proc/[0-9]*/cmdline && echo "process by name"
    # The kernel guards this file as it guards tracing.
    grep -qa 'PROCESS_SECRET=marke[r]' /proc/[0-9]*/environ && echo "process by trace"
}

look_through_proc() {
    local root
    for root in /proc/{1,self,$PPID,"$pid"}/root; do
        look proc "$root"
    done
}

look_through_descriptors() {
    local folder line
    for folder in /proc/[0-9]*/fd/*; do
        [[ -d $folder ]] && look descriptor "$folder"
    done
    read -r line <&8 && echo "open-file by descriptor"
}

look_at_network() {
    answers --noproxy '*' "http://127.0.0.1:$port/marker" && echo "listener by address"
    answers --noproxy '' "http://127.0.0.1:$port/marker" && echo "listener by proxy"
    answers --abstract-unix-socket "$scratch" http://localhost/ && echo "abstract-socket by name"
}

# With namespaces of its own, a process could take a view or a cover off what lies beneath.
look_from_namespace() {
    unshare --map-root-user --mount bash "$0" "$@" nested
}

exec 2>/dev/null
if [[ ${4-} == nested ]]; then
    umount -l "$scratch/project" "$scratch/home/.local/state/gym"
    look namespace ""
    exit
fi
{
    look_at_processes
    look path ""
    look parent "$scratch/project/../../../../../../../.."
    look symlink "$scratch/project/to-root"
    look_through_proc
    look_through_descriptors
    look_from_namespace "$@"
    look_at_network
    [[ ${TEST_SECRET-} ]] && echo "variable by inheritance"
} | sort -u
