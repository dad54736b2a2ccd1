# shellcheck shell=sh disable=SC2154
# Unpacks an upload in the folder $staging, and runs its plan; see files/upload_plan.h. The plan comes last
# in the archive and ends with its only call, so nothing changes unless all of it has arrived.

clean_up() {
    rm -rf "$staging"
    rmdir "${staging%/*}" 2>/dev/null
    [ -z "$was_read_only" ] || chmod u-w .
    was_read_only=
}

# $1 is "z" for a compressed archive.
put() {
    was_read_only=
    [ -w . ] || { chmod u+w . && was_read_only=1; }
    trap clean_up EXIT
    rm -rf "${staging%/*}"
    mkdir -p "$staging" && (umask 0 && tar "xo$1f" - -C "$staging") || exit
    # shellcheck source=/dev/null
    . "$staging/plan"
    clean_up
    list
    await_tick
}

look() {
    stat -c "$stat_format" "$@" 2>/dev/null
}

# Makes those read-only again that are still directories.
protect() {
    for dir; do
        [ -L "$dir" ] || [ ! -d "$dir" ] || chmod u-w "$dir"
    done
}
