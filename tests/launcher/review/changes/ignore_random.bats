#!/usr/bin/env bats
# The group "ignored" against git check-ignore, with rules in several files. The patterns' own
# syntax is compared in tests/gymfs/lib/test_pattern.c. SEEDS="17 18" picks other seeds.

bats_load_library common.bash
bats_load_library review.bash

@test "what is ignored is what git check-ignore says" {
    local seed told=0
    git init -q
    mkdir -p "$XDG_CONFIG_HOME/git"
    # The rules are written first, or the session's own folders would keep the rules in them out of
    # the view.
    mkdir -p a/b/a b/b c.o
    session 'for path in {,a/,a/b/,a/b/a/,b/,b/b/,c.o/}{x,y.o,"z z"}; do put "$path"; done'
    (cd "$XDG_STATE_HOME/gym/sessions/work/upper" && find . -type f -printf '%P\n') | sort >../paths
    for seed in $(seeds 25 1000); do
        echo "seed $seed"
        python3 "$BATS_TEST_DIRNAME/ignore_random.py" "$seed" {.,a,a/b,b}/.gitignore \
            .git/info/exclude "$XDG_CONFIG_HOME/git/ignore"
        run git check-ignore --stdin <../paths
        assert_equal "$(gym status --json |
            jq -r '.changes[] | select(.group == "ignored").path' | sort)" "$output"
        told=$((told + ${#lines[@]}))
    done
    ((told > 0))
}
