#!/usr/bin/env bats
# Random changes on both sides of a transfer, against a plain folder that gets the same ones.
# for each IMAGE: gnu busybox

bats_load_library transfer.bash

NAMES=(a b 'c d' -e $'f\ng' 'h\i' $'\xff')

# Sets $path, quoted for any shell.
random_path() {
    path=./${NAMES[RANDOM % ${#NAMES[@]}]}
    while ((RANDOM % 5 < 2)); do path+=/${NAMES[RANDOM % 3]}; done
    path="'$path'"
}

# Sets $script. Its steps mean the same to GNU's utilities and to busybox, and any may fail.
random_script() {
    local path other step
    script='plain() { [ -f "$1" ] && [ ! -L "$1" ]; }; free() { [ ! -e "$1" ] && [ ! -L "$1" ]; }; {'
    for _ in 1 2 3 4 5 6; do
        random_path && other=$path && random_path
        case $((RANDOM % 10)) in
        0 | 1) step="echo $((RANDOM % 10)) >$path" ;;
        2) step="rm -rf $path; echo $RANDOM >$path" ;;
        3 | 4) step="plain $path && rm $path; mkdir -p $path" ;;
        5) step="rm -rf $path" ;;
        6) step="free $other && mv $path $other" ;;
        7) step="rm -rf $path; ln -s missing/$RANDOM $path" ;;
        8) step="[ -L $path ] || chmod 7$((RANDOM % 8))$((RANDOM % 8)) $path" ;;
        9) step="plain $path && plain $other && cp -p $path $other" ;;
        esac
        script+=" $step;"
    done
    script="set +e; umask 022; $script } 2>/dev/null; true"
}

@test "both trees follow the model, also when streams break" {
    only_in_soak
    local said seed script steps
    [[ $IMAGE == gnu ]] || cloud_use_busybox
    mkdir "$SCRATCH/model"
    start_agent -q
    for seed in $(seeds 1 8); do
        echo "seed $seed"
        RANDOM=$seed
        for _ in $(seq 25); do
            random_script
            (cd "$SCRATCH/model" && bash -c "$script")
            in_view "$script"
            steps="in the view: $script"
            random_script
            (cd "$SCRATCH/model" && bash -c "$script")
            ((RANDOM % 8)) || cloud_drop_streams >/dev/null
            said=$(remotely "$script") && assert_equal "$said" "" && assert_trees_alike &&
                (cd "$SCRATCH/model" && bash -c "$TREE_STATE") | diff -a - "$SCRATCH/view-tree" ||
                fail "$said" "$steps" "remotely: $script"
        done
    done
}
