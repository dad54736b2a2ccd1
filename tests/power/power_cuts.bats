#!/usr/bin/env bats
# What a power cut could keep of the view's work, a merge and an undo. See tests/power/history.py.

bats_load_library common.bash

# cut_power SCRIPT [ARG...]: it mounts its disks in namespaces of its own.
cut_power() {
    need_fuse
    unshare -Urm true || cannot_run "user namespaces are denied"
    PYTHONDONTWRITEBYTECODE=1 unshare -Urm "$GYM_SOURCE/tests/power/$1.py" "${@:2}" \
        >"$SCRATCH/count"
    echo "# $(<"$SCRATCH/count")" >&3
}

@test "a power cut keeps what was synced in the view" {
    cut_power cut_view everyday --cuts "$(quick_or_soak 12 0)"
}

@test "a power cut amid random work keeps what was synced" {
    for seed in $(seeds 1 10); do
        cut_power cut_view improvised --seed "$seed" --cuts "$(quick_or_soak 6 100)"
    done
}

@test "a power cut while the journal is compacted keeps what was synced" {
    [[ ${SOAK-} ]] || skip "in the soak only"
    cut_power cut_view compaction --cuts 60
}

@test "a power cut leaves a large git directory pinned with all its bytes" {
    cut_power cut_view git --cuts "$(quick_or_soak 5 100)"
}

@test "a power cut in a merge leaves the old tree or the new one, and a finished merge stays" {
    cut_power cut_merge merge --cuts "$(quick_or_soak 4 0)"
}

@test "a power cut in an undo leaves the merged tree or the old one" {
    cut_power cut_merge undo --cuts "$(quick_or_soak 3 0)"
}

@test "a power cut in a merge of a running, unsynced session, across disks, leaves the old tree or the new one" {
    cut_power cut_merge merge --running --unsynced --disks 2 --cuts "$(quick_or_soak 2 200)"
}

@test "a power cut in a large merge or undo, or in the undo of a running session, leaves one of the two trees" {
    [[ ${SOAK-} ]] || skip "in the soak only"
    cut_power cut_merge undo --running --disks 2 --cuts 100
    cut_power cut_merge merge --large --unsynced --disks 2 --cuts 40
    cut_power cut_merge merge --large --running --cuts 40
    cut_power cut_merge undo --large --cuts 40
}

@test "a power cut in a rewind or a fork leaves the old state or the new one" {
    cut_power cut_history rewind --cuts "$(quick_or_soak 3 150)"
    cut_power cut_history fork --cuts "$(quick_or_soak 2 40)"
}

@test "a power cut never makes a labelled checkpoint read as something else" {
    cut_power cut_history write --cuts "$(quick_or_soak 4 150)"
}
