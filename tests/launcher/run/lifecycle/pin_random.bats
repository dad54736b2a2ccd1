#!/usr/bin/env bats
# A pinned view against a plain copy of the project, while the user and the agent work at random.

bats_load_library common.bash
bats_load_library review.bash

NAMES=(a b c d/a d/b d/e/a f/a f g/h/i d/e)

# Sets $EDIT to a command that changes the current folder.
choose_edit() {
    local path=${NAMES[RANDOM % ${#NAMES[@]}]} other=${NAMES[RANDOM % ${#NAMES[@]}]}
    local edits=(
        "put $path $RANDOM $RANDOM"
        "put $path $RANDOM $RANDOM"
        "test -f $path && ! test -L $path && echo $RANDOM >>$path"
        "test -f $path && ! test -L $path && chmod +x $path"
        "touch -hc $path"
        "rm -rf $path"
        "rm -rf ${path%%/*}"
        "test ! -e $other && mv $path $other"
        "ln -s nowhere/$RANDOM $path"
        "git add -A && git commit -qm $RANDOM"
    )
    EDIT="{ ${edits[RANDOM % ${#edits[@]}]}; } &>/dev/null || true"
}

users_step() {
    local steps=(
        "git checkout -qf b$((RANDOM % 3))"
        "git checkout -qf b$((RANDOM % 3)) && git clean -qfd"
        "git stash -qu"
        "git reflog expire --expire=now --all && git gc -q --prune=now"
    )
    choose_edit
    if ((RANDOM % 2)); then eval "$EDIT"; else eval "${steps[RANDOM % ${#steps[@]}]}" || true; fi
}

files_of() {
    tree_state "$1" | grep -av '\./\.git[/ ]'
}

state_of() {
    files_of "$1"
    git -C "$1" status --porcelain --branch
    git -C "$1" log --all --format='%s %T' | sort
}

make_project() {
    local name branch step
    for name in "${NAMES[@]::7}"; do put "$name"; done
    git_init
    git tag start
    for branch in 0 1 2; do
        git checkout -qb "b$branch" start
        for ((step = 0; step < 6; step++)); do
            choose_edit
            eval "$EDIT"
        done
        git add -A
        git commit -q --allow-empty -m "Branch $branch"
    done
    git checkout -qb work start
}

try_seed() {
    local model=$SCRATCH/model-$1 step
    RANDOM=$1
    mkdir "$SCRATCH/project-$1"
    cd "$SCRATCH/project-$1" || return
    make_project
    cp -a . "$model"
    gym run -q -n "s$1" --pin -- true
    start_session "s$1"
    for ((step = 0; step < $(quick_or_soak 12 40); step++)); do
        users_step
        choose_edit
        echo "seed $1, step $step: $EDIT"
        agent "$EDIT"
        (cd "$model" && eval "$EDIT")
        diff <(state_of "$model") <(state_of "$VIEW")
        ((RANDOM % 10)) || { stop_session && users_step && start_session "s$1"; }
    done
    git checkout -qf work
    git clean -qfd
    gym merge -n "s$1"
    diff <(files_of "$model" | grep -v ' d ') <(files_of . | grep -v ' d ')
    git checkout -qf b0
    diff <(state_of "$model") <(state_of "$VIEW")
    stop_session
}

@test "the view is the start and the agent's edits, whatever the user does, and it merges as that" {
    need_fuse
    for seed in $(seeds 1 40); do
        try_seed "$seed"
    done
}
