# shellcheck shell=sh
# Sends what a fetch asks for; see files/download.h.

# A listing can miss an entry, so each deletion is confirmed: 1 if the path is gone, else 0.
gone() {
    for path; do
        if [ -e "$path" ] || [ -L "$path" ] || [ ! -x "${path%/*}" ]; then printf 0; else printf 1; fi
    done
}

# Only GNU's tar completes an archive after an error. After any other's, nothing may follow.
pack() {
    TAR_OPTIONS='--no-unquote --format=gnu -b1' tar cf - --no-recursion "$@" ||
        tar --version 2>/dev/null | grep -q GNU
}

pack_unreadable() {
    if [ -r "$1" ] || [ -L "$1" ]; then
        pack "$1"
    elif chmod u+r "$1"; then
        pack "$1"
        chmod u-r "$1"
    fi
}
