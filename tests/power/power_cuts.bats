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

@test "what was synced in the view is kept" {
    cut_power cut_view everyday --cuts "$(quick_or_soak 12 0)"
}

@test "so it is amid random work" {
    for seed in $(seeds 1 10); do
        cut_power cut_view improvised --seed "$seed" --cuts "$(quick_or_soak 6 100)"
    done
}

@test "so it is while the journal is compacted" {
    [[ ${SOAK-} ]] || skip "in the soak only"
    cut_power cut_view compaction --cuts 60
}

@test "a large git directory is pinned with all its bytes" {
    cut_power cut_view git --cuts "$(quick_or_soak 5 100)"
}

@test "a merge ends in the old tree or the new one, and stays once it has ended" {
    cut_power cut_merge merge --cuts "$(quick_or_soak 4 0)"
}

@test "so does an undo" {
    cut_power cut_merge undo --cuts "$(quick_or_soak 3 0)"
}

@test "so does a merge of a running session that has synced nothing, across disks" {
    cut_power cut_merge merge --running --unsynced --disks 2 --cuts "$(quick_or_soak 2 200)"
}

@test "so do the other kinds" {
    [[ ${SOAK-} ]] || skip "in the soak only"
    cut_power cut_merge undo --running --disks 2 --cuts 100
    cut_power cut_merge merge --large --unsynced --disks 2 --cuts 40
    cut_power cut_merge merge --large --running --cuts 40
    cut_power cut_merge undo --large --cuts 40
}
