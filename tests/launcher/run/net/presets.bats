#!/usr/bin/env bats
# The presets, and the user's mirrors. A proxy of the test's stands for the internet.
# shellcheck disable=SC2016 # The sandbox expands the dollars.

bats_load_library network.bash

# reached PRESET HOST...: prints those of the hosts that the preset lets through.
reached() {
    [[ -d $SCRATCH/proxy ]] || start_server proxy
    HTTP_PROXY=http://127.0.0.1:$(<"$SCRATCH/proxy/port") inside "for host in ${*:2}; do
        ! curl -sfo /dev/null http://\$host/ || echo \$host; done | xargs" --allow-host "$1"
}

# mirrors PRESET PUBLIC FILE LINE...: with this file, m.test takes the public host's place, and the
# sandbox knows of it, and of nothing that is called secret or other.test.
mirrors() {
    put "$HOME/$3" "${@:4}"
    assert_equal "$(reached "$1" "$2" m.test other.test)" m.test
    run -0 inside "cat ~/$3; env"
    assert_contains "$output" "http://m.test/"
    refute_contains "$output" secret
    refute_contains "$output" other.test
    rm "$HOME/$3"
}

@test "each preset allows its public hosts, and no other's" {
    local all=(registry.yarnpkg.com files.pythonhosted.org index.crates.io sum.golang.org
        repo.maven.apache.org rubygems.org raw.githubusercontent.com) preset at=0
    for preset in npm pypi cargo go maven rubygems github; do
        assert_equal "$(reached "$preset" "${all[@]}")" "${all[at++]}"
    done
}

@test "npm follows the files of npm, Yarn and Bun" {
    WHO=m mirrors npm registry.npmjs.org .npmrc '//m.test/:_authToken=secret' \
        $'registry = "http://me:secret@${WHO}.test/" ; secret\r' '; registry=http://other.test/'
    mirrors npm registry.npmjs.org .yarnrc.yml 'npmAuthToken: secret' \
        'npmRegistryServer: "http://m.test/"'
    mirrors npm registry.npmjs.org .yarnrc 'registry "http://m.test/"' '_authToken secret'
    mirrors npm registry.npmjs.org .config/.bunfig.toml '[install]' \
        'registry = "http://a:secret@m.test/"'
}

@test "a tool's name means its preset" {
    assert_equal "$(reached Yarn registry.yarnpkg.com pypi.org)" registry.yarnpkg.com
    assert_equal "$(reached pip registry.yarnpkg.com pypi.org)" pypi.org
}

@test "npm has its user's other settings beside a token and the mirror of its global file" {
    need_command npm
    put ~/prefix/etc/npmrc 'registry=http://m.test/'
    for login in '' '//m.test/:_authToken=secret'; do
        put ~/.npmrc ignore-scripts=true "$login"
        npm_config_prefix=~/prefix run -0 inside 'npm config get registry ignore-scripts'
        assert_equal "${lines[*]}" "registry=http://m.test/ ignore-scripts=true"
    done
}

@test "pypi follows pip and uv" {
    mirrors pypi pypi.org .config/pip/pip.conf '[global]' 'proxy = http://a:secret@other.test/' \
        'index-url = http://me:s@secret@m.test/simple?secret'
    mirrors pypi pypi.org .config/uv/uv.toml '[[index]]' 'url = "http://me:secret@m.test/"' \
        'default = true'
}

@test "cargo, go, maven and rubygems follow their files" {
    mirrors cargo index.crates.io .cargo/config.toml '[source.crates-io]' 'replace-with = "m"' \
        '[source.m]' 'registry = "sparse+http://m.test/"' '[registries.m]' 'token = "secret"'
    mirrors go proxy.golang.org .config/go/env 'GOPROXY=http://me:secret@m.test/,direct' \
        'GOAUTH=secret'
    mirrors maven repo.maven.apache.org .m2/settings.xml \
        '<settings xmlns="http://maven.apache.org/S">' \
        '<servers><server><id>secret</id><password>secret</password></server></servers><mirrors>' \
        '<!-- <mirror><url>http://other.test/</url></mirror> -->' \
        '<mirror><id>m</id><url>http://m.test/</url><mirrorOf>*</mirrorOf></mirror></mirrors></settings>'
    mirrors rubygems rubygems.org .gemrc ':sources:' '- http://secret@m.test/' ':api_key: secret'
    mirrors rubygems rubygems.org .bundle/config --- 'BUNDLE_M__TEST: "a:secret"' \
        'BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "http://m.test/"'
}

@test "a scope's registry and an extra index are added to the public hosts" {
    put "$HOME/.npmrc" '@a:registry=http://m.test/'
    assert_equal "$(reached npm registry.npmjs.org m.test)" "registry.npmjs.org m.test"
    put "$HOME/.pip/pip.conf" '[global]' 'extra-index-url =' '  http://m.test/' '  http://n.test/'
    assert_equal "$(reached pypi pypi.org m.test n.test)" "pypi.org m.test n.test"
}

@test "a variable comes in without its password, and leads all of npm's tools to the mirror" {
    local -x PIP_INDEX_URL=http://me:secret@m.test/simple NPM_CONFIG_REGISTRY=http://secret@n.test/
    assert_equal "$(reached pypi pypi.org m.test n.test)" m.test
    run -0 inside \
        'echo $PIP_INDEX_URL $YARN_NPM_REGISTRY_SERVER $pnpm_config_registry' --allow-host npm
    assert_equal "$output" "http://m.test/simple http://n.test/ http://n.test/"
}

@test "a URL that may hold a secret elsewhere stays out, and no message quotes it" {
    local url
    for url in http://m.test/Secret0123456789abc/ \
        http://m.test/Secret/6f1c2a9e-03bd-4e57-9a10-c4d2e8b7f365/ \
        'http://m.test/${NPM_TOKEN}/' http://me:Secret/x@m.test/; do
        put "$HOME/.npmrc" "registry=$url"
        NPM_TOKEN=Secret run -0 inside 'cat ~/.npmrc || env' --allow-host npm
        assert_contains "$output" "stays unknown in the sandbox"
        refute_contains "$output" Secret
    done
}

@test "a tool's own proxy setting stays out, so that it asks gym's" {
    put "$HOME/.npmrc" https-proxy=http://other.test:3128 registry=http://proxy.test/
    run -0 inside 'cat ~/.npmrc'
    assert_equal "$output" registry=http://proxy.test/
}

@test "no file of the project names a mirror, whatever leads to it" {
    put .npmrc registry=http://other.test/
    ln -s "$PROJECT/.npmrc" "$HOME/.npmrc"
    assert_equal \
        "$(npm_config_userconfig=$PROJECT/.npmrc reached npm registry.npmjs.org other.test)" \
        registry.npmjs.org
}
