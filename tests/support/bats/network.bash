# What the tests of the network share: a web server, under the name $WEB, on the loopback's $PORT.

# shellcheck shell=bash

bats_load_library run.bash

setup() {
    common_setup
    need_fuse
    need_isolation
    need_command curl
    forget_own_network
    cp "$GYM_SOURCE"/tests/support/mocks/net_client.py .
    start_server web
    PORT=$(<"$SCRATCH/web/port")
    # shellcheck disable=SC2034 # The tests read it.
    WEB=web.example.test:$PORT
    give_gym_names
}

# Puts `with-names COMMAND` on PATH, which sees a hosts file of the test's and asks no name server;
# and a gym that runs in it.
give_gym_names() {
    local own=-m drop=
    ((EUID == 0)) || own='-cm --keep-caps' drop='setpriv --inh-caps=-all --ambient-caps=-all'
    echo '127.0.0.1 localhost web.example.test other.example.test' >"$SCRATCH/hosts"
    echo 'hosts: files' >"$SCRATCH/nsswitch.conf"
    program "$SCRATCH/bin/with-names" "exec unshare $own sh -ec '
        mount -n --bind $SCRATCH/hosts /etc/hosts
        mount -n --bind $SCRATCH/nsswitch.conf /etc/nsswitch.conf
        exec $drop \"\$@\"' sh \"\$@\""
    program "$SCRATCH/bin/gym" "exec with-names $GYM \"\$@\""
    PATH=$SCRATCH/bin:$PATH
}

# The machine's own proxy and mirrors must not stand in for the tests'.
forget_own_network() {
    unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY "${!npm_config_@}" "${!NPM_CONFIG_@}"
    unset "${!PIP_@}" "${!UV_@}" "${!YARN_@}" "${!COREPACK_@}" "${!BUN_@}" GOPROXY GOSUMDB
}
