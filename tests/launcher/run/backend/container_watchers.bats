# Watchers in a container get events too. Rootless Podman's views lie in its own user namespace.

bats_load_library podman.bash

setup_file() {
    engine_setup inotifywait
}

teardown_file() {
    engine_teardown
}

setup() {
    container_setup
}

@test "a watcher in a container sees the user's edit" {
    gym run -q -- inotifywait -q -e moved_to --format %f . >"$SCRATCH/out" 3>&- &
    save() {
        echo text >file.new
        mv file.new file
        grep -qx file "$SCRATCH/out"
    }
    wait_until save
    wait $!
    wait_until is_cleared
}
