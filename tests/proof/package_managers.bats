#!/usr/bin/env bats
# Real package managers, on the host and in gym, with a mirror that the user has set for each.
# for each TOOL: npm pnpm yarn1 yarn4 bun pip uv corepack cargo go maven38 maven39 gradle
# shellcheck disable=SC2016,SC2154 # The scripts expand the dollars; bats sets $stderr.

bats_load_library proof.bash

# Each tool's function makes a project that needs the package "dep", and the user's settings. It sets
#   ALLOW     what `gym allow` needs for the mirror
#   INSTALL   a script that installs the package
#   OFFLINE   one that does so from the cache alone
#   CHECK     one that prints the package's word

node_project() {
    put package.json '{"name": "app", "license": "MIT", "dependencies": {"dep": "1.0.0"}'"${1-}}"
    put .gitignore node_modules .yarn '.pnp.*'
    put "$HOME/.npmrc" "registry=$MIRROR/npm/" "//other.example.test/:_authToken=secret"
    ALLOW=npm CHECK='node -p "require(\"dep\")"'
}

with_npm() {
    node_project
    INSTALL='npm install --no-audit' OFFLINE='npm ci --offline'
}

with_pnpm() {
    use_npm_program pnpm '@pnpm/exe.linux-*/pnpm'
    node_project
    INSTALL='pnpm install' OFFLINE='pnpm install --offline'
    # pnpm refuses to go on with modules that are linked from another store.
    CHECK="pnpm install --offline >&2; $CHECK"
}

with_yarn1() {
    use_npm_program yarn yarn/bin/yarn.js
    node_project
    INSTALL='yarn install' OFFLINE='yarn install --offline'
}

with_yarn4() {
    [[ $# -gt 0 ]] || use_npm_program yarn @yarnpkg/cli-dist/bin/yarn.js
    node_project "$@"
    put "$HOME/.yarnrc.yml" "npmRegistryServer: $MIRROR/npm" 'unsafeHttpWhitelist:' \
        '  - web.example.test' 'enableTelemetry: false'
    INSTALL='yarn install' OFFLINE='yarn install --immutable' CHECK="yarn $CHECK"
}

with_corepack() {
    use_npm_program yarn corepack/dist/yarn.js
    local yarn=$PROOF_NPM_TOOLS/node_modules/@yarnpkg/cli-dist
    with_yarn4 ", \"packageManager\": \"yarn@$(jq -r .version "$yarn/package.json")\""
    export COREPACK_NPM_REGISTRY=$MIRROR/npm
    INSTALL="COREPACK_INTEGRITY_KEYS=0 COREPACK_ENABLE_DOWNLOAD_PROMPT=0 $INSTALL"
}

with_bun() {
    use_conda PROOF_CONDA_TOOLS
    node_project
    INSTALL='bun install' OFFLINE='bun install --frozen-lockfile'
}

with_pip() {
    use_conda PROOF_CONDA_TOOLS
    put .gitignore .venv
    put "$HOME/.config/pip/pip.conf" '[global]' "index-url = $MIRROR/pypi/" \
        'trusted-host = web.example.test'
    INSTALL='python -m venv --without-pip .venv; pip --python .venv install --retries 0 dep'
    # pip asks the index each time, so a user who works offline keeps wheels in the project.
    OFFLINE="${INSTALL% dep} --no-index --find-links wheels dep"
    INSTALL+='; pip download -d wheels dep' ALLOW=pypi CHECK=.venv/bin/dep
}

with_uv() {
    use_conda PROOF_CONDA_TOOLS
    put .gitignore .venv
    put pyproject.toml '[project]' 'name = "app"' 'version = "1"' 'dependencies = ["dep"]'
    put "$HOME/.config/uv/uv.toml" '[[index]]' "url = \"$MIRROR/pypi/\"" 'default = true'
    ALLOW=pypi INSTALL='uv sync' OFFLINE='uv sync --offline --locked' CHECK=.venv/bin/dep
}

with_cargo() {
    use_conda SOAK_CONDA_TOOLS
    put .gitignore target
    put Cargo.toml '[package]' 'name = "app"' 'edition = "2021"' '[dependencies]' 'dep = "1"'
    put src/main.rs 'fn main() { println!("{}", dep::WORD); }'
    put .cargo/config.toml "[target.'cfg(unix)']" 'linker = "cc"'
    put "$HOME/.cargo/config.toml" '[source.crates-io]' 'replace-with = "mirror"' \
        '[source.mirror]' "registry = \"sparse+$MIRROR/cargo/\""
    ALLOW=cargo INSTALL='cargo build' OFFLINE='cargo build --offline' CHECK=target/debug/app
}

with_go() {
    use_conda SOAK_CONDA_TOOLS
    put .gitignore app
    put go.mod 'module app' 'go 1.22' 'require example.test/dep v1.0.0'
    put main.go 'package main' 'import ("fmt"; "example.test/dep")' \
        'func main() { fmt.Println(dep.Word) }'
    go env -w "GOPROXY=$MIRROR/go" GOSUMDB=off
    ALLOW=go INSTALL='go mod tidy; go build' OFFLINE='go build' CHECK=./app
}

# A parent is resolved like any artifact, and needs none of Maven's plugins.
with_maven38() {
    need_command mvn
    put pom.xml '<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>' \
        '<parent><groupId>test</groupId><artifactId>parent</artifactId><version>1.0.0</version>' \
        '<relativePath/></parent><name>${word}</name></project>'
    put "$HOME/.m2/settings.xml" '<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf>' \
        "<url>$MIRROR/maven</url></mirror></mirrors>" \
        '<servers><server><id>other</id><password>secret</password></server></servers></settings>'
    # Java takes the home directory from the user database.
    local mvn='mvn -B -Duser.home=$HOME'
    ALLOW=maven INSTALL="$mvn -U validate" OFFLINE="$mvn -o validate"
    CHECK="$mvn validate 2>&1 | sed -nE 's/.*Building (\\w+) .*/\\1/p; /Picked up/p'"
}

with_maven39() {
    use_conda SOAK_CONDA_TOOLS
    with_maven38
}

with_gradle() {
    use_conda SOAK_CONDA_TOOLS
    put .gitignore build .gradle
    put build.gradle \
        "repositories { maven { url = '$MIRROR/maven'; allowInsecureProtocol = true } }" \
        'configurations { dep }' "dependencies { dep 'test:dep:1.0.0' }" \
        "tasks.register('unpack', Copy) { from zipTree(configurations.dep.singleFile); into 'build' }"
    INSTALL='gradle --no-daemon -g ~/.gradle unpack'
    ALLOW=${MIRROR#http://} OFFLINE="$INSTALL --offline" CHECK='cat build/word'
}

start_project() {
    local yarn=()
    [[ $TOOL =~ ^(npm|pnpm|yarn.|bun|pip|uv)$ ]] || only_in_soak
    [[ $TOOL != corepack ]] || yarn=("$PROOF_NPM_TOOLS/node_modules/@yarnpkg/cli-dist")
    start_server registry registry.py "${yarn[@]}"
    MIRROR=http://web.example.test:$(<"$SCRATCH/registry/port")
    "with_$TOOL"
    git_init
}

# assert_word COMMAND...: CHECK, run by that command, prints the package's word.
assert_word() {
    run -0 --separate-stderr "$@" "$CHECK"
    assert_equal "$output" proof
}

@test "with a warm cache it installs offline with no flags, and the merged result works on the host" {
    start_project
    on_host "$INSTALL"
    assert_word on_host
    git add -A
    git commit -qm Lock --allow-empty
    git clean -qfdx
    : >"$SCRATCH/registry/log"

    run -0 in_gym "$OFFLINE"
    refute_contains "$output" "Refused a connection to web"
    assert_word in_gym
    run -0 --separate-stderr gym diff -n s --name-status
    assert_equal "$output" ""
    assert_file "$SCRATCH/registry/log" ""

    gym merge -n s --ignored
    gym discard -n s -y --now
    assert_word on_host
    on_host "$OFFLINE"
}

@test "with a cold cache it is refused, and installs from the mirror after gym allow" {
    start_project
    run ! in_gym "$INSTALL"
    assert_contains "$output" "\`gym allow -n s ${MIRROR#http://}\`"
    assert_file "$SCRATCH/registry/log" ""

    gym allow "$ALLOW"
    in_gym "$INSTALL"
    assert_word in_gym
    run -1 inside 'grep -rsl secret ~/.npmrc ~/.m2/settings.xml || exit 1' -n s

    gym merge -n s --ignored
    gym discard -n s -y --now
    on_host "$INSTALL"
    assert_word on_host
}
