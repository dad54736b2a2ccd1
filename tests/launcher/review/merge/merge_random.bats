#!/usr/bin/env bats
# Seeded random projects and sessions. SEEDS="17 18" picks other seeds.

bats_load_library common.bash
bats_load_library review.bash

# edit_at_random DIR SEED COUNT
edit_at_random() {
    (cd "$1" && python3 "$BATS_TEST_DIRNAME/random_edits.py" "$2" "$3")
}

start_random() {
    echo "seed $1"
    mkdir "$PROJECT/$1"
    cd "$PROJECT/$1" || return
    edit_at_random . "project $1" 60
    start_session "seed$1"
    edit_at_random "$VIEW" "session $1" 30
}

# A patch knows nothing of empty directories.
remove_empty_dirs() {
    find "$1" -mindepth 1 -type d -empty -delete
}

@test "a full merge gives the view, and so does the patch" {
    local seed view
    for seed in $(seeds 8 100); do
        start_random "$seed"
        view=$(tree_state "$VIEW")
        ((seed % 2)) || stop_session

        cp -a . "$SCRATCH/copy$seed"
        gym diff | git -C "$SCRATCH/copy$seed" apply --allow-empty
        gym merge --sensitive
        assert_tree . "$view"
        assert_spent true
        ((seed % 2)) || start_session "seed$seed"
        assert_tree "$VIEW" "$view"
        stop_session

        remove_empty_dirs .
        remove_empty_dirs "$SCRATCH/copy$seed"
        assert_tree "$SCRATCH/copy$seed" "$(tree_state .)"
    done
}

@test "merging path by path never changes the view, and ends in the same tree" {
    local seed view path
    for seed in $(seeds 8 100); do
        start_random "$seed"
        view=$(tree_state "$VIEW")
        for step in 1 2 3; do
            path=$(gym status --json | jq -r ".changes | .[$seed * $step % ([length, 1] | max)].path // empty")
            [[ $path ]] || break
            gym merge -- "$path"
            assert_tree "$VIEW" "$view"
        done
        assert_merges --sensitive
        edit_at_random "$VIEW" "again $seed" 20
        assert_merges --sensitive
        stop_session
    done
}

@test "with the host's edits: the model's tree or a conflict, and undo restores everything" {
    need_fuse
    # shellcheck disable=SC2046 # One word for each seed.
    python3 -B "$BATS_TEST_DIRNAME/merge_property.py" $(seeds 10 1000) 3>&-
}
