#!/usr/bin/env bats
# gym review, in tmux.
# shellcheck disable=SC2016 # The shells in tmux and in the view expand what they are given.

bats_load_library common.bash
bats_load_library review.bash
bats_load_library terminal.bash

setup() {
    common_setup
    export LC_ALL=C.UTF-8
    terminal_setup
}

teardown() {
    terminal_teardown
    common_teardown
}

# review [OPTION...]
review() {
    answer 'host>' "clear; gym review $*; echo status \$?"
    see '\? help'
}

# A key that follows Escape at once would join it, so the tests leave the diff with h.
press() {
    terminal send-keys -- "$@"
}

carry_out() {
    press m
    see 'Carry out these choices'
    press y
    see "${1-Merged [0-9]+ change}"
}

quit() {
    press q
    see '^status 0'
}

view_lines() {
    gym run -q -n work -- cat "$1" | paste -sd' '
}

@test "files are taken, dropped or left, and the trash and undo bring them back" {
    put a old && put b old && put c old
    session 'put a new; put b new; put c new; put dir/deep/d'
    review
    press Space j d j j d
    carry_out 'Merged 1 change, and dropped 2'
    assert_equal "$(cat a b c)" $'new\nold\nold'
    assert_changes 'modified c'
    press u y
    see 'Took a merge back'
    press q
    assert_file a old
    quit
    gym restore
    assert_changes 'modified a' 'modified b' 'modified c' 'added dir/deep/d'
}

@test "hunks and lines are merged or dropped, and the others stay" {
    put a {1..20}
    session 'sed -i "s/^2$/two/; s/^10$/ten\nmore\nmost/; s/^19$/nineteen/" a; chmod +x a'
    review
    press Enter Space J j j v Space j v d J d h a
    carry_out
    assert_equal "$(paste -sd' ' a)" "1 two $(echo {3..10}) more $(echo {11..20})"
    assert_equal "$(view_lines a)" "1 two $(echo {3..9}) ten more $(echo {11..20})"
    refute test -x a

    press Enter Space g d
    carry_out
    assert_changes
    assert_equal "$(paste -sd' ' a)" "1 two $(echo {3..9}) ten more $(echo {11..20})"
    refute test -x a
}

@test "lines are chosen in a new file, without a last newline, and in a running session" {
    printf 'one\ntwo' >a
    start_session
    agent 'printf "one\n2\n3" >a; put new x y z; printf "\0" >zero'
    review
    see running
    press Enter J K j j v Space ']' v d j v Space ']' Space
    carry_out
    assert_equal "$(cat a; echo .)" $'one\ntwo\n2\n.'
    assert_lines new y
    assert_lines "$VIEW/new" y z
    cmp zero "$VIEW/zero"
    assert_changes 'modified a' 'modified new'
}

@test "hundreds of files are dropped under the usual limit on descriptors" {
    echo out/ >.gitignore
    mkdir -p {d,out/}{1..300}
    git_init
    session 'for i in {1..300}; do echo $i >d$i/f; echo $i >out/$i/f; done; put a 1 2 3'
    answer 'host>' 'ulimit -n 1024'
    review
    press v d h G d
    press g j j Space
    carry_out 'Merged 1 change, and dropped 301'
    assert_equal "$(view_lines a)" '2 3'
    assert_equal "$(gym status --json | jq '.changes | length')" 300
}

@test "a sensitive file needs its own key, and ignored files are not taken with the rest" {
    echo out/ >.gitignore
    git_init
    session 'put .envrc; put a; put out/built'
    review
    see 'Sensitive: a tool'
    press Space
    see 'key of its own'
    press k Space '!' a
    carry_out 'Merged 1 change'
    assert_changes 'added .envrc sensitive' 'added out/built ignored'
    press g j '!' G Space
    carry_out 'Merged 2 changes'
    assert_changes
}

@test "each conflict shows both sides, and is settled by itself" {
    put a {1..30}
    put gone old && put kept old
    session 'sed -i "s/^2$/s2/; s/^10$/s10/; s/^18$/s18/; s/^29$/clean/" a; put gone new; rm kept'
    sed -i 's/^2$/p2/; s/^10$/p10/; s/^18$/p18/; s/^24$/mine/' a
    rm gone
    put kept edited
    review
    see '< p10'
    see '> s10'
    press a Enter '<' J '>' m y
    see 'lack a side'
    assert_missing gone
    press q Enter G K K b h j '>' j
    see '\+ edited'
    press '<'
    carry_out 'Merged 2 changes, and dropped 1'
    assert_lines a 1 p2 {3..9} s10 {11..17} p18 s18 {19..23} mine {25..28} clean 30
    assert_file gone new
    assert_file kept edited
    assert_changes
}

@test "it settles the markers of gym update, and follows a file that the project has renamed" {
    put a {1..20} && put old {101..120}
    git_init
    session 'sed -i "s/^2$/s2/; s/^18$/s18/" a'
    sed -i 's/^2$/p2/; s/^18$/p18/' a
    run gym update
    gym run -q -n work -- sed -i 's/^102$/x/; s/^110$/y/; s/^119$/z/' old
    git mv old new
    review
    see '< p18'
    press Enter '<' J '>' ']'
    see 'now has it as new'
    press Space J d
    carry_out 'Merged 2 changes, and dropped 1'
    assert_lines a 1 p2 {3..17} s18 19 20
    assert_lines new 101 x {103..120}
    gym merge
    assert_lines new 101 x {103..118} z 120
}

@test "nothing is merged or dropped that has changed since it was shown" {
    put a old && put b old
    start_session
    agent 'put a seen; put b seen'
    review
    press Space j d m
    see 'Carry out'
    agent 'put a evil'
    press y
    see 'a has changed since it was shown'
    press q
    see 'no longer chosen: a'
    press m
    see 'Carry out'
    agent 'put b work'
    press y
    see 'b has changed since it was shown'
    assert_equal "$(cat a b "$VIEW/b")" $'old\nold\nwork'

    press q k Space m
    see 'Carry out'
    put a mine
    press y
    see 'a has changed since it was shown'
    press q '>' m
    see 'conflict settled'
    put a 'mine, unseen'
    press y
    see 'a has changed since it was shown'
    assert_file a 'mine, unseen'
}

@test "it follows a running session, and the read marks show what is new" {
    put a {1..20}
    start_session
    agent 'sed -i s/^2$/two/ a'
    review
    press r
    see '1 of 1 read'
    agent 'put b'
    see '1 of 2 read'
    quit
    review
    see 'added b'
    see '1 of 2 read'
    agent 'sed -i s/^19$/nineteen/ a'
    see '• +M a +new'
    press k
    see '19• +\+ nineteen'
    see ' 2  +\+ two'
    stop_session
    wait_until refute shows running
}

@test "changed words are marked, white space can be ignored, and a search crosses files" {
    put a 'int count = 1;' '' '' '' '' '' '' '' '' 'if (x)' && put b x && put c x
    session 'sed -i "s/count/total/; s/if (x)/if(x)/" a; put b y; put c x Needle'
    review
    terminal capture-pane -p -e | grep -qP 'int (\e\[[\d;]+m)+total(\e\[[\d;]+m)+ = 1'
    see '\+ if\(x\)'
    press w
    wait_until refute shows '\+ if\(x\)'
    see '\+ int total'
    press / needle Enter
    see '▌ +2 +\+ Needle'
    press / NEEDLE Enter
    see 'No listed name or diff has'
    press '?'
    see 'ignore white space'
}

@test "no name or line acts on the terminal, at any size" {
    session 'name=$(printf "e\033]2;owned\a\n\377漢字")
        printf "\033[2Jx\377\xe2\x80\xaey\xe2\x80\x8b 漢字 e\xcc\x81\r z\n" >"$name"
        { head -c 300000 /dev/zero | tr "\0" x; echo END; } >long; printf "\0\1" >zero
        printf "漢%.0s" {1..200} >wide'
    review
    screen | grep -qF '"e\033]2;owned\a\n\377漢字"'
    screen | grep -qF '\033[2Jx\377<U+202E>y<U+200B> 漢字 '$'e\xcc\x81''\r z'
    refute_contains "$(terminal display -p '#{pane_title}')" owned
    press j Enter G
    see 'END'
    press ']'
    local size
    for size in '5 2' '1 1' '31 8' '69 12' '71 9'; do
        terminal resize-window -x "${size% *}" -y "${size#* }"
        press '?' j q c 漢 C-c j
    done
    terminal resize-window -x 101 -y 30
    press g
    wait_until test "$(terminal display -p '#{pane_width}')" = 101
    wait_until shows_whole 漢 202
    press ']'
    see 'contents are not shown'
    press C-z
    see Stopped
    enter fg
    see 'contents are not shown'
    press h a
    carry_out
    assert_changes
}

# shows_whole CHARACTER COUNT: that many are on the screen, less one in a name.
shows_whole() {
    (($(screen | grep -o "$1" | wc -l) == $2 - 1))
}

@test "it needs a terminal that can show it, and does without Unicode and colour" {
    session 'put a é'
    run -1 gym review
    assert_contains "$output" 'needs a terminal; `gym diff`'
    answer 'host>' 'TERM=dumb gym review; TERM=none-such gym review'
    see "type 'dumb' cannot show"
    see "'none-such', is unknown"
    answer 'host>' 'export LC_ALL=C NO_COLOR=1'
    review
    see '\+ \\303\\251'
    refute grep -qP '[^\x00-\x7f]|\e\[[34]\dm' <(terminal capture-pane -p -e | sed 's/\x1b\[[34]9m//g')
    press Space q
    see 'Leave without merging'
    press y
    see '^status 0'
    assert_missing a
}

@test "s switches to the other sessions that have changes" {
    gym run -q -n empty -- true
    gym run -q -n first -- touch one
    gym run -q -n second -- touch two
    review
    press s
    see 'first +1 change'
    refute shows 'empty +0'
    press j Enter
    see 'gym review  first'
    press Space
    carry_out
    assert_equal "$(ls)" one
    gym discard -y -n first
    see 'session first has been removed'
}

@test "the attempts that were made together come first" {
    git_init
    gym try --count 2 -- touch tried </dev/null
    gym run -q -n later -- touch other
    review -n "$(gym list --json | jq -r '[.[].name | select(. != "later")] | sort[0]')"
    press s
    see 'attempt 2'
    assert_equal "$(screen | grep -oE 'attempt [12]|later +1' | paste -sd, | tr -s ' ')" 'attempt 1,attempt 2,later 1'
    press j Enter
    see 'gym review  \S+2 '
}

@test "it steps through the history, and rewinds or forks from there" {
    gym run -q -n work -- sh -c 'echo one >a'
    gym run -q -n work -- sh -c 'echo two >a; echo new >b'
    gym run -q -n work -- rm a b
    review -n work
    see 'No file has changed'
    press ,
    see 'checkpoint 3 +\$ rm a b'
    see 'D b'
    press ,
    see '- one'
    see '\+ two'
    press Space
    see 'This is a checkpoint'
    press R y
    see 'Rewound session work to checkpoint 2'
    see 'A b'
    assert_equal "$(view_lines a)" two

    press Tab Tab G k F C-u 'bad name' Enter
    see 'gym fork'
    press q F early Enter
    see 'gym review  work-early'
    see '\+ one'
    refute shows 'A b'
    assert_equal "$(view_lines a)" two
    assert_missing a
}

@test "comments are the agent's next prompt, until it has ended well" {
    program "$SCRATCH/agent" 'case $1 in --version) echo 1.0.0 ;; *) printf "%s\n" "$@" >heard; ! test -e fail ;; esac'
    export OPENCODE_BIN=$SCRATCH/agent
    answer 'host>' "export OPENCODE_BIN=$OPENCODE_BIN"
    put a 1 2 3
    session 'put a 1 two 3'
    review
    press Enter v j c 'Why 漢 not' C-w 'this?' Enter h c
    see 'Comment on this file'
    terminal set-buffer $'Add\nm y tests'
    terminal paste-buffer -p
    press Enter
    see '2 comments'
    quit

    put fail
    run -1 gym run -q -n work 'Be brief.' </dev/null
    local expected=$'a:2\n> -2\n> +two\nWhy 漢 this?\n\na\nAdd m y tests'
    assert_contains "$(gym run -q -n work -- cat heard)" $'Be brief.\n\nI have reviewed'
    rm fail
    review
    see 'Why 漢 this'
    press S y
    wait_until refute shows '2 comments'
    see '\? help'
    assert_contains "$(gym run -q -n work -- cat heard)" $'--prompt\nI have reviewed'
    assert_contains "$(gym run -q -n work -- cat heard)" "$expected"
    gym run -q -n work Again </dev/null
    refute_contains "$(gym run -q -n work -- cat heard)" reviewed
}

@test "r at exit opens it, and the question ends once all is merged" {
    answer 'host>' 'gym shell -n work; echo status $?'
    see '\(gym\)'
    enter 'touch a; exit'
    answer '[r/m/K/d]' r
    see '\? help'
    press q
    answer '[r/m/K/d]' r
    see '\? help'
    press a
    carry_out
    quit
    test -e a
}
