# What the tests of opencode's credentials share: provider_api.py, and logins in the host's files.

# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands the dollars.

bats_load_library run.bash
bats_load_library keys.bash

providers_setup() {
    common_setup
    need_fuse
    need_command sqlite3
    start_api provider_api.py
    CONFIG=$XDG_CONFIG_HOME/opencode
    HOSTS=$XDG_DATA_HOME/opencode
    mkdir -p "$CONFIG" "$HOSTS"
}

# use_stand_in 1|2: a script in opencode's place, which runs its prompt as shell code.
use_stand_in() {
    MAJOR=$1
    mkdir -p "$SCRATCH/bin"
    export OPENCODE_BIN=$SCRATCH/bin/opencode$MAJOR
    cat >"$OPENCODE_BIN" <<END
#!/bin/bash
[[ \$1 == --version ]] && exec echo $MAJOR.0.0
logins() {
    ((MAJOR=$MAJOR, MAJOR == 2)) || { cat ~/.local/share/opencode/auth.json; return; }
    sed -n '1s/^const GYM = //p' /run/gym-opencode/plugin/index.js |
        jq '.logins | map({key: .id, value}) | from_entries'
}
# ask URL KEY: prints the status.
ask() { curl -sS -o /dev/null -w '%{http_code}\n' -d {} -H "Authorization: Bearer \$2" "\$1"; }
eval "\${!#}"
END
    chmod +x "$OPENCODE_BIN"
}

# model_runs COMMAND...: the model's tool calls.
model_runs() {
    jq -n --arg tool "$SHELL_TOOL" '$ARGS.positional | map([$tool, {command: ., description: "Run"}])' \
        --args "$@" >"$API/script.json"
}

# probe_for SECRET: prints a command that says "found: ." unless it finds the secret. opencode 2
# cannot parse what key_probe prints, so that goes into a file of the project.
probe_for() {
    echo "echo \"found: \$($(key_probe "$1")).\"" >"$PROJECT/probe"
    echo "bash probe"
}

# The results of the tools, as the model's last request had them.
tool_results() {
    api_saw 'map(select(.body.tools))[-1].body | (.input[]? | .output // empty),
        (.messages[]?.content[]? | select(.type == "tool_result").content | .[]?.text // .)'
}

# add_row ID VALUE: a login of opencode 2's on the host.
add_row() {
    sqlite3 "$HOSTS/opencode.db" "PRAGMA journal_mode = WAL;
        CREATE TABLE IF NOT EXISTS credential (id text PRIMARY KEY, integration_id text,
            label text NOT NULL, value text NOT NULL, active integer, time_created integer);
        INSERT INTO credential VALUES (hex(randomblob(8)), '$1', 'default', '$2', NULL, 1)" >/dev/null
}

# log_in PROVIDER [EXPIRES]: an OAuth login on the host, which has ended unless a time is given.
log_in() {
    local login
    login=$(jq -nc --argjson expires "${2-1}" \
        '{type: "oauth", access: "access-token-1", refresh: "refresh-token-1", $expires}')
    if [[ $MAJOR == 2 ]]; then
        add_row "$1" "$(jq -c '.methodID = "chatgpt-browser" | .metadata.accountID = "me"' <<<"$login")"
    else
        jq --arg id "$1" '{($id): (.accountId = "me")}' <<<"$login" >"$HOSTS/auth.json"
    fi
}

# The refresh token that the host's opencode has now.
hosts_token() {
    if [[ $MAJOR == 2 ]]; then
        sqlite3 "$HOSTS/opencode.db" "SELECT value FROM credential" | jq -r .refresh
    else
        jq -r '.[].refresh' "$HOSTS/auth.json"
    fi
}

# The refresh tokens that the mock was sent.
refreshes() {
    api_saw 'map(.body.refresh_token // empty) | join(" ")'
}
