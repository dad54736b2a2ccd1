# Programs that watch the view get inotify events for what the user does in the project.

bats_load_library run.bash

WATCH='exec inotifywait -mr -e create,delete,move,modify,attrib,close_write \
    --exclude "/\.git/" --format "%e %w%f" . 2> >(sed -u "s/^Watches established.*/ready/")'

# Events begin a moment after the command does.
probe() {
    touch probe
    grep -q probe "$SCRATCH/out"
}

# watch [OPTION...]
watch() {
    touch probe
    start_run "$WATCH" -n work "$@"
    wait_until probe
}

# saw EVENT...
saw() {
    local event
    for event; do
        wait_until said "$event" || fail "no '$event' in: $(<"$SCRATCH/out")"
    done
}

# Events come in order, so all earlier ones have come after this.
catch_up() {
    mkfifo "mark$((++marks))"
    saw "CREATE ./mark$marks"
}

stop_watching() {
    kill "$GYM_PID"
    wait "$GYM_PID" || true
}

edit_in_every_way() {
    echo more >>dir/file
    saw "MODIFY ./dir/file" "CLOSE_WRITE,CLOSE ./dir/file"
    chmod +x dir/file
    saw "ATTRIB ./dir/file"
    echo new >dir/.saved
    mv dir/.saved dir/file
    saw "CREATE ./dir/.saved" "MOVED_FROM ./dir/.saved" "MOVED_TO ./dir/file"
    mkdir -p new/a/b
    echo deep >new/a/b/file
    saw "CREATE,ISDIR ./new" "CREATE ./new/a/b/file"
    mv dir moved
    saw "MOVED_FROM,ISDIR ./dir" "MOVED_TO,ISDIR ./moved"
    echo more >>moved/file
    saw "MODIFY ./moved/file"
    mv moved/file "$SCRATCH/away"
    mv "$SCRATCH/away" back
    saw "MOVED_FROM ./moved/file" "MOVED_TO ./back"
    rm -r new
    saw "DELETE ./new/a/b/file" "DELETE,ISDIR ./new/a" "DELETE,ISDIR ./new"
    rm -r back moved
}

@test "each kind of edit raises its events, and is no change of the session's" {
    for mode in process directory; do
        put dir/file old
        watch --mode $mode
        edit_in_every_way
        stop_watching
        assert_equal "$(gym status -n work --json | jq -c '[.changes, .usage.files]')" '[[],0]'
    done
}

@test "a covered or hidden name raises nothing, and the session's version stays" {
    put written old
    put deleted old
    put .env SECRET=1
    inside 'echo mine >written; rm deleted; echo mine >made' -n work
    watch
    for name in written deleted made .env; do
        echo host >>"$name"
        chmod 600 "$name"
        rm "$name"
        echo host >"$name"
    done
    catch_up
    refute grep -E 'written|deleted|made|env' "$SCRATCH/out"
    assert_equal "$(inside 'cat written made; ! ls deleted 2>/dev/null' -n work)" $'mine\nmine'
    stop_watching
}

@test "a joined command's own changes are real, also while events are raised for the same names" {
    watch
    (while [[ ! -e $SCRATCH/stop ]]; do touch both && mv both other && rm other; done) 3>&- &
    # shellcheck disable=SC2016
    inside 'for i in $(seq 200); do mkdir d$i; echo $i >d$i/a; mv d$i/a d$i/b; done
        until echo mine >both; do :; done' -n work
    touch "$SCRATCH/stop"
    wait $!
    catch_up
    assert_equal "$(inside 'cat d*/b | wc -l; cat both' -n work)" $'200\nmine'
    stop_watching
}

@test "events go on for a joined command after the first has ended" {
    touch probe
    start_run 'echo ready; sleep 600' -n work
    local first=$GYM_PID
    watch
    kill "$first"
    wait "$first" || true
    catch_up
    stop_watching
}

@test "a checkout of many files raises an event for each" {
    mkdir src
    tee src/{1..300} <<<one >/dev/null
    git_init
    tee src/{1..300} <<<two >/dev/null
    git commit -qam two
    watch
    git checkout -q HEAD~
    catch_up
    assert_equal "$(grep '^CLOSE_WRITE.*/src/' "$SCRATCH/out" | sort -u | wc -l)" 300
    assert_equal "$(inside 'sort -u src/*' -n work)" one
    stop_watching
}

@test "a discard and an undo raise events" {
    put written old
    put deleted old
    put later old
    inside 'echo mine >written; rm deleted; mkdir made; echo mine >made/file' -n work
    watch
    gym discard -y -n work written deleted made
    saw "CLOSE_WRITE,CLOSE ./written" "CREATE ./deleted" "DELETE ./made/file" "DELETE,ISDIR ./made"
    seq 9 >later
    inside 'sed -i s/1/mine/ later' -n work
    sed -i s/9/host/ later
    gym merge -n work
    catch_up
    : >"$SCRATCH/out"
    gym undo -n work
    wait_until grep -aq 'CLOSE_WRITE,CLOSE ./later' "$SCRATCH/out"
    stop_watching
}

@test "node --watch restarts when the user saves by rename" {
    put app.js 'console.log("ready")'
    start_run 'exec node --watch --watch-preserve-output app.js' -n work
    save() {
        echo 'console.log("again")' >app.js.new
        mv app.js.new app.js
        sleep 0.5
        said again
    }
    wait_until save
    stop_watching
}

@test "gymfs mount raises events too, and can be unmounted meanwhile" {
    put dir/file old
    gymfs mount . "$SCRATCH/view" -n work >/dev/null 3>&-
    (cd "$SCRATCH/view" && exec bash -c "$WATCH") >"$SCRATCH/out" 3>&- &
    GYM_PID=$!
    wait_until said ready
    wait_until probe
    edit_in_every_way
    stop_watching
    touch {1..500}
    fusermount3 -u "$SCRATCH/view"
    wait_until gymfs fsck -n work
}
