# shellcheck shell=sh disable=SC2154
# Lists the project, and prints how that differs from the last listing; see files/listing.h.
# The caller sets $state, $common (the text of common.sh), $known (the checksum of its listing)
# and $folders (the tests of find for those that stay remote, or "" if they are as last time).

walk() {
    eval "set -- $folders"
    find . -mindepth 1 -name .git -prune -exec sh -c "$common"'
        repo=${1%/*}
        snapshot=$(git_snapshot 2>/dev/null) || exit 0
        printf "//e000|0x%s|0|0||0||%s\n" "$(printf "%s\n" "$snapshot" | checksum)" "$1"
        ' sh {} \; -o \( -type d \( ! -perm -500 -o "$@" \) -prune -o ! -name .git \) \
        -exec stat -c "$stat_format" {} +
}

# Of the entries that are gone, only the topmost are printed.
compare() {
    awk -v last="$1" '
    function path(line) {
        sub(/^[^ ]* [^ ]* [^ ]* [^ ]* [^ ]* /, "", line)
        return line
    }
    BEGIN { while ((getline line < last) > 0) old[line]; dirs[""] }
    /^4/ { dirs[path($0)] }
    $0 in old { delete old[$0]; next }
    { print "+" $0; changed[path($0)] }
    END {
        for (line in old) {
            name = parent = path(line)
            sub(/\/?[^\/]*$/, "", parent)
            if (!(name in changed) && parent in dirs) print "-" name
        }
    }'
}

list_checksum() {
    cat "$state/folders" "$state/list" 2>/dev/null | checksum
}

# A full disk keeps the listing from being saved, but not from being printed.
list() {
    last=$state/list
    if [ "$(list_checksum)" != "$known" ]; then
        [ -n "$folders" ] || { echo unknown; return; }
        last=/dev/null
        echo all
    fi
    [ -d "$state/made" ] || echo unmarked
    [ -n "$folders" ] || folders=$(cat "$state/folders")
    walk | describe | { tee "$state/new" 2>/dev/null || rm -f "$state/new"; } | compare "$last" ||
        exit
    echo "clock $(date +%s)"
    if { mv -f "$state/new" "$state/list" && printf %s "$folders" >"$state/folders"; } 2>/dev/null; then
        echo "end $(list_checksum)"
    else
        echo "end "
    fi
}
