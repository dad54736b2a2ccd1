#!/usr/bin/env bats
# An agent that a user defines, with a script as its program: how it is chosen, and what it gets.
# shellcheck disable=SC2016 # The definition and the script have dollars of their own.

bats_load_library run.bash
bats_load_library keys.bash

TOKEN=dummy-0123456789abcdefghijklmnop

setup() {
    common_setup
    need_fuse
    program "$HOME/bin/robot" 'printf "<%s>" "$@"; echo; mkdir -p ~/.robot/chats; touch ~/.robot/chats/1
        [ ! -f task ] || "$SHELL" -lc "$(cat task)"'
    define '[program]' 'name = ~/bin/robot' 'versions = 7' \
        '[options]' 'with_value = --model' 'model = --model' 'once = --ask' 'outside = --cloud' \
        '[files]' 'dir = ~/.robot' 'config = config.json config.toml .env' 'helpers = keyHelper' \
        'conversations = chats/*' '[key openai]' 'provider = openai' 'from = $ROBOT_KEY' \
        '[run]' 'env = SHELL=${shell}' '[run resume]' 'when = resume' 'arguments = --last'
}

define() {
    mkdir -p "$XDG_CONFIG_HOME/gym/agents"
    printf '%s\n' "$@" >>"$XDG_CONFIG_HOME/gym/agents/robot.ini"
}

@test "gym takes its own options, and the agent gets the rest and all after --" {
    run -0 gym robot -q word -n a --other -- -n b
    assert_equal "$output" '<word><--other><-n><b>'
    run -0 gym run -q --agent robot two words -m big --agent plan
    assert_equal "$output" '<--ask><two words><--model><big><--agent><plan>'
    run -125 gym robot --model --cloud
    assert_contains "$output" "--cloud would run robot's tools outside"
}

@test "a session keeps its agent, the settings choose that of a new one, and a project cannot" {
    gym robot -q -n a
    assert_equal "$(gym resume -q)" '<--last>'
    assert_equal "$(gym run -q -c more)" '<--last><--ask><more>'
    assert_equal "$(gym run -q -n a anew)" '<--ask><anew>'
    settings '[sandbox]' 'agent = robot'
    put .gym.ini '[sandbox]' 'agent = codex'
    gym trust --yes 2>/dev/null || gym trust
    assert_equal "$(gym run -q hello)" '<--ask><hello>'
}

@test "gym list has this project's sessions first, each with its title as harmless text" {
    local chats=$SESSIONS/here/kept/home/upper/.robot/chats
    define '[files]' 'titles = chats/*:name chats/*:$set/summary'
    gym run -q -n here --agent robot 'first words'
    mkdir "$SCRATCH/other"
    gym run -q -C "$SCRATCH/other" -n there -- touch file
    titles() { gym list --all --json | jq -ac 'map(.title)'; }
    assert_equal "$(titles)" '["first words","touch file"]'
    assert_equal "$(cd "$SCRATCH/other" && titles)" '["touch file","first words"]'

    put "$chats/1" '{"$set": {"summary": "old"}}' '{"$set": {"summary": "new"}}' '{"summary": 1' '[]'
    assert_equal "$(titles)" '["new","touch file"]'
    printf '%s\n' '{"name": "\u001b[2J\u202ex\nmore"}' '{"name": ""}' '{"name": {}}' >>"$chats/1"
    assert_equal "$(titles)" '["\u001b[2J\u202ex","touch file"]'
    assert_contains "$(gym list --all)" '"\033[2J\342\200\256x"'
    put "$SCRATCH/private" '{"name": "private"}'
    ln -sf "$SCRATCH/private" "$chats/1"
    assert_equal "$(titles)" '["first words","touch file"]'
    rm "$chats/1"
    mkfifo "$chats/1"
    assert_equal "$(titles)" '["first words","touch file"]'
}

@test "the agent is told of an update with its next command, once" {
    put file
    put task 'echo session >file'
    gym robot -q -n a
    put file host
    gym update
    put task true
    run -0 gym robot -q -n a
    assert_contains "$output" "conflict markers to settle in file."
    run -0 gym robot -q -n a
    refute_contains "$output" markers
}

@test "mistakes in a definition are named, and a switch that it cannot keep stops the run" {
    settings '[bash]' 'enabled = false'
    run -125 gym robot
    assert_contains "$output" "gym cannot make robot keep to that"
    define '[run x]' 'when = !bsh'
    run -125 gym robot
    assert_contains "$output" "robot.ini:23: unknown condition 'bsh'; did you mean 'bash'?"
    settings '[sandbox]' 'agent = ../robot'
    run -125 gym run hello
    assert_contains "$output" "choose from claude, codex, gemini, opencode, robot"
}

@test "a line that would have no effect is named" {
    local file=$XDG_CONFIG_HOME/gym/agents/robot.ini section line message
    cp "$file" "$SCRATCH/good"
    while IFS='|' read -r section line message; do
        cp "$SCRATCH/good" "$file"
        define "[$section]" "$line"
        run -125 gym robot
        assert_contains "$output" "$message"
    done <<'END'
key a|from = ROBOT_KEY|from takes $VARIABLE
key a|from = ${ROBOT_KEY}|from takes $VARIABLE
key a|provider = opnai|unknown provider 'opnai'; did you mean 'openai'?
run|hosts = api.example.org|a URL such as https://
run|env = A=${projct}|did you mean 'project'?
run|arguments = it's|a quote is not closed
shell|found_by = path|unknown place 'path'
shell|own = (|own is no regex
files|moved = ROBOT_HOME|moved takes $VARIABLE
files|titles = chats/*|titles takes FILE:MEMBER
END
}

@test "quotes join words wherever they stand, and a prompt may begin with a dash" {
    define '[run]' "arguments = 'be brief'" "arguments = --say \"it's so\" 'fix #1' a=\"b\" # no more"
    run -0 gym run -q --agent robot $'- one\n- two' --other
    assert_equal "$output" $'<be brief><--say><it\'s so><fix #1><a="b"><--ask>< - one\n- two><--other>'
}

@test "a config with half an emoji in it, as JavaScript writes one, is there" {
    put "$HOME/.robot/config.json" '{"texts": ["cut \ud83d", "\udc00\u0000", "\ud83d\ude00", "\\ud83d"]}'
    put task 'jq -ac .texts ~/.robot/config.json'
    run -0 gym robot -q
    assert_equal "${lines[-1]}" '["cut \ufffd","\ufffd\ufffd","\ud83d\ude00","\\ud83d"]'
}

@test "settings that gym cannot read stop the run, and any line ending will do in a .env" {
    define '[run]' 'set = config.json {"prompts": false}'
    printf 'A=1\rB=2\r' >"$SCRATCH/env"
    install -D "$SCRATCH/env" "$HOME/.robot/.env"
    put task 'xargs <~/.robot/.env'
    assert_equal "$(gym robot -q | tail -1)" "A=1 B=2"
    put "$HOME/.robot/config.json" '{"deny": ["rm"]'
    run -125 gym robot
    assert_contains "$output" "would run without your settings in $HOME/.robot/config.json"
}

@test "no secret of a config gets in, ordinary values stay, and --lend-logins lends" {
    put "$HOME/.robot/config.json" "{\"keyHelper\": \"vault get\", // old: --token=$TOKEN-0
        \"servers\": {\"db\": {\"args\": [\"--api-key\", \"$TOKEN-1\", \"pg://me:$TOKEN-2@db/x\", \"pkg@1.2.3\"],
        \"env\": {\"DB_PASSWORD\": \"pw\", \"MAX_TOKENS\": \"10000000\", \"SSH_KEY\": \"/home/me/key\"}}}}"
    put "$HOME/.robot/config.toml" '[a."b.c"]' "url = 'https://x.test/mcp?key=$TOKEN-3'" \
        "text = '''" "it's \\n'''" '[[list]]' 'n = [1_000, 0.5, true] # note'
    put "$HOME/.robot/.env" "export X_SECRET='$TOKEN-4'" 'COLOR=green # note'
    put task 'cd ~/.robot; cat config.json config.toml .env'
    run -0 gym robot -q
    refute_contains "$output" "$TOKEN"
    refute_contains "$output" '"pw"'
    refute_contains "$output" 'vault get'
    for text in 'DB_PASSWORD of db in config.json' keyHelper '--secret NAME=HOST' pkg@1.2.3 10000000 \
        /home/me/key "text = \"it's \\\\n\"" 'list = [{n = [1000, 0.5, true]}]' 'COLOR="green"'; do
        assert_contains "$output" "$text"
    done
    run -0 gym robot -q --lend-logins
    assert_equal "$(grep -o "$TOKEN-." <<<"$output" | wc -l)" 4
    refute grep -rq "$TOKEN" "$XDG_STATE_HOME"
}

@test "no secret of a script, skill or backup gets in, and code and data stay as they are" {
    local token=Zq7x8Yw3Kd0Pq2Lm5Nb9Tt dir=$HOME/.robot
    define '[files]' 'show = *.sh hooks skills'
    put "$dir/config.json" "{\"keyHelper\": \"/bin/sh ~/.robot/key.sh\",
        \"hook\": {\"command\": \"curl -u me:${token}0 -H 'X-Team: ${token}1' https://x.test/bot1:${token}2/send\"}}"
    put "$dir/key.sh" "echo ${token}3"
    put "$dir/env.sh" "export ROBOT_KEY=$TOKEN OTHER_TOKEN=${token}4"
    program "$dir/hooks/notify" "API_KEY=${token}5; echo notified"
    put "$dir/hooks/settings.json.bak" "{\"apiKey\": \"${token}6\"}"
    put "$dir/skills/a/.env" "PASSWORD=${token}7"
    put "$dir/skills/a/.git/config" "url = https://me:${token}8@x.test/a"
    put "$SCRATCH/linked/scripts/get.py" "api_key = '${token}9'" 'f(token=read_token_from_oauth2_store())'
    ln -s "$SCRATCH/linked" "$dir/skills/b"
    put "$dir/skills/a/data.json" '{"key": "first-column"}'
    put task 'cd ~/.robot; hooks/notify; grep -Rh "" .'
    ROBOT_KEY=$TOKEN run -0 gym robot -q
    refute_contains "$output" "$token"
    refute_contains "$output" "$TOKEN"
    for text in $'\nnotified\n' 'oauth2_store())' first-column "the secrets in $dir/env.sh"; do
        assert_contains "$output" "$text"
    done
    ROBOT_KEY=$TOKEN run -0 gym robot -q --lend-logins
    assert_contains "$output" "${token}9"
}

@test "a variable of the agent's .env counts where its config sends it" {
    need_command curl
    start_api scripted_apis.py
    put "$HOME/.robot/config.toml" '[own]' 'base_url = "https://own.test/v1"' 'env_key = "OWN_KEY"'
    put "$HOME/.robot/.env" "OWN_KEY=$TOKEN"
    put task '. ~/.robot/.env; echo "$OWN_KEY"; curl -s -H "Authorization: Bearer $OWN_KEY" https://own.test/v1/models'
    run -0 gym robot -q
    refute_contains "$output" "$TOKEN"
    refute_contains "$output" warning
    assert_equal "$(api_saw '.[].key')" "Bearer $TOKEN"
}

@test "a key in custom headers counts for the model's requests" {
    need_command curl
    start_api scripted_apis.py
    define '[key openai]' 'custom_headers = $ROBOT_HEADERS' '[run]' 'variables = ROBOT_HEADERS'
    put task 'echo "$ROBOT_HEADERS" | tee headers; curl -s -H @headers https://api.openai.com/v1/models'
    ROBOT_HEADERS=$'X-Team: blue\nX-Api-Key: '$TOKEN run -0 gym robot -q
    assert_contains "$output" 'X-Team: blue'
    refute_contains "$output" "$TOKEN"
    refute_contains "$output" warning
    assert_equal "$(api_saw '.[].key')" "$TOKEN"
}

@test "what the instructions import and the config names is there, and no write gets back" {
    define '[files]' 'show = *.md *.sh' 'named = config.toml:prompt_file'
    put "$HOME/.robot/RULES.md" 'Read @docs/a.md and @~/notes/b.md but not @~/notes/key'
    put "$HOME/.robot/docs/a.md" 'first @c.md @../RULES.md'
    put "$HOME/.robot/docs/c.md" second
    put "$HOME/notes/b.md" third
    put "$HOME/notes/key" private
    put "$HOME/notes/prompt" fourth
    put "$HOME/.robot/config.toml" "prompt_file = '~/notes/prompt'"
    program "$HOME/.robot/hook.sh" 'echo fifth'
    put task 'cd; cat .robot/docs/* notes/*; .robot/hook.sh; { echo more >>.robot/RULES.md; } 2>/dev/null; true'
    local before
    before=$(tree_state "$HOME/.robot")
    for mode in process directory; do
        run -0 gym robot -q --mode "$mode"
        assert_contains "$output" $'RULES.md\nsecond\nthird\nfourth\nfifth'
        assert_equal "$(tree_state "$HOME/.robot")" "$before"
    done
}

@test "gym resume passes over an agent that left no conversation" {
    gym robot -q -n a
    CLAUDE_BIN=/bin/true gym claude -q -n a
    assert_equal "$(gym resume -q a)" '<--last>'
    CLAUDE_BIN=/bin/true gym claude -q -n a
    assert_equal "$(gym resume -q)" '<--last>'
}

@test "a mistyped agent's name gets the right one" {
    run -125 gym robto
    assert_contains "$output" 'did you mean `gym robot`?'
    settings '[sandbox]' 'agent = robot'
    run -0 gym run --agent cluade hello
    assert_contains "$output" 'did you mean --agent claude?'
}

@test "a key counts for the model's paths, and a server's token under its URL" {
    need_command curl
    start_api scripted_apis.py
    put "$HOME/.robot/config.json" '{"s": {"url": "https://mcp.test/mcp", "headers": {"Authorization": "Bearer ${MCP_TOKEN}"}}}'
    put task 'get() { curl -s -o /dev/null -w "%{http_code} " -H "Authorization: Bearer $1" "https://$2"; }
        get "$ROBOT_KEY" api.openai.com/v1/models; get "$ROBOT_KEY" api.openai.com/v1/files
        get "$MCP_TOKEN" mcp.test/mcp; get "$MCP_TOKEN" mcp.test/admin; echo "$ROBOT_KEY $MCP_TOKEN"'
    ROBOT_KEY=$TOKEN-a MCP_TOKEN=$TOKEN-b run -0 gym robot -q
    assert_contains "$output" '404 403 404 403'
    refute_contains "$output" "$TOKEN"
    assert_equal "$(api_saw 'map(.key) | join(",")')" "Bearer $TOKEN-a,Bearer $TOKEN-b"
}

@test "gym doctor shows an agent's version and login, and warns of an unknown major version" {
    program "$HOME/bin/robot" '[ "$1" = --version ] && echo robot 8.1.0'
    ROBOT_KEY=$TOKEN run gym doctor
    assert_contains "$output" $'warn  robot 8.1.0\n      gym does not know this major version'
    assert_contains "$output" "ok    robot's login: ROBOT_KEY"
}
