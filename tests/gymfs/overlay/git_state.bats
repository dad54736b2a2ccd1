# git in the view, while the user goes on working with git on the host.

bats_load_library common.bash
bats_load_library gymfs.bash

mount_repository() {
    echo one | tee mine theirs >/dev/null
    git_init
    mount_view "$@"
}

host_commits() {
    echo two >mine
    git commit -qam "The user's commit"
    gymfs status "$VIEW" >/dev/null
}

@test "until the view's first git write, it follows the host's commits" {
    mount_repository
    git -C "$VIEW" log >/dev/null
    host_commits
    assert_equal "$(git -C "$VIEW" rev-parse HEAD)" "$(git rev-parse HEAD)"
}

@test "the agent's commit does not revert one that the user made meanwhile" {
    mount_repository
    local first
    first=$(git rev-parse HEAD)
    echo two >"$VIEW/theirs"
    git -C "$VIEW" add theirs
    host_commits

    assert_equal "$(git -C "$VIEW" status --porcelain)" $' M mine\nM  theirs'
    git -C "$VIEW" commit -qm "The agent's commit"
    assert_equal "$(git -C "$VIEW" rev-parse HEAD^)" "$first"
    assert_equal "$(git -C "$VIEW" show --format= --name-only)" theirs
}

@test "new branches, packing and gc on the host leave the view's git whole, also after a remount" {
    mount_repository
    git -C "$VIEW" status >/dev/null
    local refs
    refs=$(git -C "$VIEW" show-ref --head)
    git checkout -qb other
    host_commits
    git gc -q
    gymfs unmount "$VIEW"
    mount_view
    assert_equal "$(git -C "$VIEW" show-ref --head)" "$refs"
    assert_missing "$VIEW/.git/packed-refs"
    git -C "$VIEW" fsck --no-dangling
    git -C "$VIEW" cat-file -e "$(git rev-parse HEAD)"
}

@test "the view's git works again once the host has put its own .git back" {
    mount_repository
    git -C "$VIEW" branch agent
    mv .git "$SCRATCH/aside"
    gymfs status "$VIEW" >/dev/null
    ls -lR "$VIEW/.git" >/dev/null
    mv "$SCRATCH/aside" .git
    gymfs status "$VIEW" >/dev/null
    assert_equal "$(git -C "$VIEW" show agent:mine)" one
}

@test "the host's lock files do not show" {
    mount_repository
    touch .git/index.lock .git/HEAD.lock yarn.lock
    gymfs status "$VIEW" >/dev/null
    git -C "$VIEW" add yarn.lock
    git -C "$VIEW" commit -qm "Not held up"
    [[ -e .git/index.lock ]]
}

@test "a submodule's git state is pinned at the view's first write to it" {
    mkdir "$SCRATCH/lib"
    (cd "$SCRATCH/lib" && git_init)
    git_init
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/lib" lib
    mount_view
    git -C "$VIEW/lib" status >/dev/null
    git -C lib commit -q --allow-empty -m "The user's commit"
    gymfs status "$VIEW" >/dev/null
    assert_equal "$(git -C "$VIEW/lib" rev-parse HEAD)" "$(git -C lib rev-parse HEAD^)"
}

@test "the pinned copy of git's state counts toward the quota, and alone leaves a session spent" {
    mount_repository --max-files 3
    git -C "$VIEW" status >/dev/null
    assert_equal "$(view_status '[.usage.files, .refusals[0].limit]')" '[0,"max_files"]'
    gym limit --max-files 0
    git -C "$VIEW" status >/dev/null
    [[ -f $SESSION/upper/.git/HEAD ]]
    run -0 gym status --json
    assert_json .spent true
}
