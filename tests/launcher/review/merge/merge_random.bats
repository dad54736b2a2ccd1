#!/usr/bin/env bats
# Seeded random projects and sessions. SEEDS="17 18" picks other seeds.

bats_load_library common.bash
bats_load_library review.bash

# scramble DIR SEED COUNT
scramble() {
    (cd "$1" && python3 "$BATS_TEST_DIRNAME/random_edits.py" "$2" "$3")
}

start_random() {
    echo "seed $1"
    mkdir "$PROJECT/$1"
    cd "$PROJECT/$1" || return
    scramble . "project $1" 60
    start "seed$1"
    scramble "$VIEW" "session $1" 30
}

# A patch knows nothing of empty directories.
prune() {
    find "$1" -mindepth 1 -type d -empty -delete
}

@test "a full merge gives the view, and so does the patch" {
    local seed view
    for seed in $(seeds 8 100); do
        start_random "$seed"
        view=$(tree_state "$VIEW")
        ((seed % 2)) || stop

        cp -a . "$SCRATCH/copy$seed"
        gym diff | git -C "$SCRATCH/copy$seed" apply --allow-empty
        gym merge --sensitive
        assert_tree . "$view"
        assert_spent true
        ((seed % 2)) || start "seed$seed"
        assert_tree "$VIEW" "$view"
        stop

        prune .
        prune "$SCRATCH/copy$seed"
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
        scramble "$VIEW" "again $seed" 20
        assert_merges --sensitive
        stop
    done
}

@test "with the host's edits: the model's tree or a conflict, and undo restores everything" {
    need_fuse
    # shellcheck disable=SC2046 # One word for each seed.
    python3 -B "$BATS_TEST_DIRNAME/merge_property.py" $(seeds 10 1000) 3>&-
}
