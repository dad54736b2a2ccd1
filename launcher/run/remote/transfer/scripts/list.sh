# shellcheck shell=sh disable=SC2119,SC2120,SC2154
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

# Of the entries that are gone, only the topmost are printed. Each repository is printed, since an
# upload changes those after its listing.
compare() {
    awk -v last="$1" '
    function path(line) {
        sub(/^[^ ]* [^ ]* [^ ]* [^ ]* [^ ]* /, "", line)
        return line
    }
    BEGIN {
        while ((got = (getline line < last)) > 0) old[line]
        if (got < 0) exit 1
        dirs[""]
    }
    /^4/ { dirs[path($0)] }
    !/^e000/ && $0 in old { delete old[$0]; next }
    { print "+" $0; changed[path($0)] }
    END {
        for (line in old) {
            name = parent = path(line)
            sub("/?[^/]*$", "", parent)
            if (!(name in changed) && parent in dirs) print "-" name
        }
    }'
}

# A saved listing is a directory that is named after its checksum, and never changes. So a script
# that is still running from a broken connection cannot mix its listing with another's.
list_checksum() {
    cat "$1/folders" "$1/entries" 2>/dev/null | checksum
}

# The caller's listing stays too, in case it never learns of the new one.
save() {
    [ -f "$new/entries" ] && printf %s "$folders" >"$new/folders" || return
    sum=$(list_checksum "$new")
    [ "$sum" = "$known" ] && [ "$last" != /dev/null ] ||
        { rm -rf "$state/list.$sum" && mv "$new" "$state/list.$sum"; } || return
    echo "$sum"
}

# A full disk keeps the listing from being saved, but not from being printed.
list() {
    last=$state/list.$known/entries
    new=$state/new.$$
    if [ "$(list_checksum "$state/list.$known")" = "$known" ] &&
        { [ -n "$folders" ] || folders=$(cat "$state/list.$known/folders"); }; then
        echo changes
    elif [ -n "$folders" ]; then
        last=/dev/null
        echo all
    else
        echo unknown
        return
    fi
    [ -d "$state/made" ] || echo unmarked
    for old in "$state"/list.* "$state"/new.*; do
        [ "$old" = "$state/list.$known" ] || [ ! -e "$old" ] || rm -rf "$old"
    done
    mkdir "$new" 2>/dev/null
    # A script from a broken connection may have removed the last listing by now.
    walk | describe | { tee "$new/entries" 2>/dev/null || rm -rf "$new"; } | compare "$last" ||
        { echo unknown; return; }
    echo "clock $(date +%s)"
    echo "end $(save 2>/dev/null)"
}
