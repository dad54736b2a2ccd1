# shellcheck shell=sh disable=SC2154,SC2034
# Changes the repository in $repo. The same steps serve the remote sandbox and the view. A step that
# fails does not stop the next, and the caller sees from a new snapshot what was done.

# Prints the checksum that the listing has for a snapshot, and then that.
show_snapshot() {
    snapshot=$(git_snapshot) || return
    echo "checksum $(printf '%s\n' "$snapshot" | checksum)"
    printf '%s\n' "$snapshot"
}

# $1 is the object format. Old versions of git know only SHA-1, and no option for it.
init() {
    if [ "$1" = sha1 ]; then
        GIT_DEFAULT_HASH=sha1 git init -q "$repo" >/dev/null
    else
        git init -q --object-format="$1" "$repo" >/dev/null
    fi
}

# The view takes no ref whose history it lacks. The remote side's is shallow by design.
is_whole() {
    [ -z "$is_view" ] || g rev-list --objects --quiet "$1" --not --all
}

# NAME NEW OLD MESSAGE
set_ref() {
    is_whole "$2" && g update-ref --no-deref --create-reflog -m "$4" "$1" "$2" "$3"
}

# NAME OLD
delete_ref() {
    g update-ref --no-deref -d "$1" "$2"
}

# BRANCH-OR-ID MESSAGE
set_head() {
    case $1 in
    refs/*) g symbolic-ref -m "$2" HEAD "$1" ;;
    *) is_whole "$1" && g update-ref --no-deref --create-reflog -m "$2" HEAD "$1" ;;
    esac
}

# ID MESSAGE of a merge that is under way, or two empty words.
set_merge() {
    git_dir=$(g rev-parse --absolute-git-dir) || return
    if [ -z "$1" ]; then
        rm -f "$git_dir/MERGE_HEAD" "$git_dir/MERGE_MSG" "$git_dir/MERGE_MODE"
    else
        is_whole "$1" && printf '%s\n' "$2" >"$git_dir/MERGE_MSG" &&
            echo "$1" >"$git_dir/MERGE_HEAD"
    fi
}

# ID EMAIL MESSAGE
add_stash() {
    is_whole "$1" && (
        export GIT_COMMITTER_EMAIL="$2"
        g update-ref --create-reflog -m "$3" refs/stash "$1"
    )
}

drop_stash() {
    number=$(g log -g --format=%H refs/stash -- | awk -v id="$1" '$0 == id { print NR - 1; exit }')
    [ -z "$number" ] || g stash drop -q "stash@{$number}"
}

# TREE LINES. The old index keeps the stat data of the files that stay as they are.
set_index() {
    index=$(g rev-parse --absolute-git-dir)/index || return
    rm -f "$index.gym" "$index.gym.lock"
    (
        [ ! -e "$index" ] || cp -p "$index" "$index.gym" || exit
        export GIT_INDEX_FILE="$index.gym"
        g read-tree -i --reset "$1" && printf %s "$2" | g update-index --index-info
    ) && mv -f "$index.gym" "$index" && return
    rm -f "$index.gym"
    return 1
}

add_shallow() {
    (cd "$repo" && printf '%s\n' "$@" >>"$(g_path shallow)")
}

g_path() {
    git --git-dir=.git rev-parse --git-path "$1"
}

# TEXT ID...: puts the text in place of these blobs. git reads it through the replace ref, and finds
# the blob present through the copy.
withhold() (
    text=$(printf %s "$1" | g hash-object -w --stdin) || exit
    shift
    objects=$(cd "$repo" && cd "$(g_path objects)" && pwd) || exit
    for id; do
        g cat-file -e "$id" 2>/dev/null && continue
        mkdir -p "$objects/${id%"${id#??}"}"
        cp -f "$objects/${text%"${text#??}"}/${text#??}" "$objects/${id%"${id#??}"}/${id#??}"
        g update-ref "refs/replace/$id" "$text"
    done
)

# Without its filter, git would take each file of Git LFS for changed, and commit its contents.
settle_index() {
    g config filter.lfs.clean >/dev/null ||
        g ls-files -z ':(attr:filter=lfs)' | g update-index -z --assume-unchanged --stdin
    g update-index -q --refresh >/dev/null
}

# WANTED HAD: ids on lines. Those that this side no longer has cannot be left out of the pack.
send_pack() {
    {
        printf %s "$1"
        printf %s "$2" | g cat-file --batch-check='^%(objectname)' | sed '/missing/d'
    } | g --no-replace-objects pack-objects -q --revs --stdout --delta-base-offset
}

show_last_move() {
    printf '%s\n' "$(g log -g -1 --format=%gs "$1" -- 2>/dev/null)"
}

# The list ends with an empty line.
show_shallow() {
    (cd "$repo" && sed '/^$/d' "$(g_path shallow)") 2>/dev/null
    echo
}

# What a full disk has cut short would keep it full.
take_pack() {
    g index-pack --stdin >/dev/null && return
    (cd "$repo" && rm -f "$(g_path objects)"/pack/tmp_*)
    return 1
}

show_excludes() {
    cd "$repo" || return
    cat "$(g config --path core.excludesFile || echo "${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore")"
    echo
    cat "$(g_path info/exclude)"
}

add_excludes() {
    (cd "$repo" && mkdir -p "$(g_path info)" && printf '%s\n' "$1" >>"$(g_path info/exclude)")
}
