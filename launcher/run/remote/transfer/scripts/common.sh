# shellcheck shell=sh
# What every script of gym-transfer can call. It must work with GNU's utilities and with busybox.

export LC_ALL=C TZ=UTC0 GIT_OPTIONAL_LOCKS=0
unset CDPATH GZIP TAR_OPTIONS GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

# No path has two slashes in a row, so they tell a new entry from the rest of a name with a newline.
# shellcheck disable=SC2034
stat_format='//%f|%i|%s|%Y|%y|%Z|%z|%n'

# Turns stat_format into lines of "MODE INODE SIZE MTIME CTIME PATH". Of a directory only the mode
# counts. An unreadable file has no ctime, since fetching it takes a chmod.
describe() {
    awk '
    function time(seconds, date) {
        return seconds "." (match(date, /\.[0-9]+/) ? substr(date, RSTART + 1, 9) : zero)
    }
    function escape(name,  part, count, i) {
        count = split(name, part, "%")
        for (i = 2; i <= count; i++) part[1] = part[1] "%25" part[i]
        return count > 1 ? part[1] : name
    }
    BEGIN { zero = "000000000" }
    !/^\/\// { line = line "%0A" escape($0); next }
    {
        if (line) print line
        split(substr($0, 3), f, "|")
        if (f[1] ~ /^4/) { f[2] = f[3] = f[4] = "0"; f[5] = "" }
        if (f[1] !~ /^[8a].*[13579bdf]..$/) { f[6] = "0"; f[7] = "" }
        line = f[1] " " f[2] " " f[3] " " time(f[4], f[5]) " " time(f[6], f[7]) " "
        line = line escape(substr($0, index($0, "|./") + 3))
    }
    END { if (line) print line }'
}

checksum() {
    { md5sum || sha1sum || sha256sum; } 2>/dev/null | cut -c1-15
}

# Returns once any further change gets a later ctime than all the changes so far.
await_tick() {
    before=$(touch -ac . && stat -c %z .) || { sleep 1; return; }
    tries=0
    while [ "$(touch -ac . && stat -c %z .)" = "$before" ]; do
        tries=$((tries + 1))
        [ $tries -lt 50 ] || { sleep 1; return; }
    done
}

# git in the work tree $repo. It looks for no repository above that, and runs no hook.
g() {
    git -C "${repo:?}" --git-dir=.git -c core.hooksPath=/dev/null -c core.fsmonitor= \
        -c core.quotePath=true -c log.showSignature=false "$@"
}

# GIT-DIR. What --autostash has put aside counts as a stash, or it would end with the sandbox.
show_unfinished() {
    if [ -f "$1/MERGE_HEAD" ]; then
        echo "MERGE_HEAD $(head -n 1 "$1/MERGE_HEAD")"
        printf 'MERGE_MSG %s\n' "$(head -n 1 "$1/MERGE_MSG")"
    fi
    [ ! -d "$1/rebase-merge" ] && [ ! -f "$1/rebase-apply/rebasing" ] || echo "rebasing yes"
    for file in "$1"/rebase-*/autostash "$1/MERGE_AUTOSTASH"; do
        [ -n "${is_view-}" ] || [ ! -f "$file" ] ||
            echo "stash $(cat "$file") remote@gym.invalid autostash"
    done
}

# Prints the repository as lines of "KEY VALUE"; see git/snapshot.h.
git_snapshot() {
    git_dir=$(g rev-parse --absolute-git-dir) || return
    if tree=$(g rev-parse -q --verify 'HEAD^{tree}'); then
        echo "HEAD $(g symbolic-ref -q HEAD || g rev-parse HEAD)"
    else
        tree=$(g hash-object -t tree /dev/null) && branch=$(g symbolic-ref HEAD) || return
        echo "HEAD $branch"
    fi
    g for-each-ref --format='%(if)%(symref)%(then)%(else)%(refname) %(objectname)%(end)' \
        refs/heads refs/tags refs/remotes refs/notes || return
    if g rev-parse -q --verify refs/stash >/dev/null; then
        g log -g --format='stash %H %ge %gs' refs/stash -- || return
    fi
    show_unfinished "$git_dir"
    ! g config --local gym.uploaded >/dev/null || echo "mark yes"
    echo "index $tree"
    staged=$(g diff-index --cached --ita-invisible-in-index --ignore-submodules=none "$tree") || return
    printf '%s\n' "$staged" | sed -n 's/^:[0-7]* \([0-7]*\) [^ ]* \([^ ]*\) [A-Z]/index \1 \2 0/p'
    g ls-files -u | sed 's/^/index /'
    echo end .
}
