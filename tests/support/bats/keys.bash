# What the tests of credentials share: a mock that stands for any host, and a search for a secret.

# shellcheck shell=bash

# start_api SCRIPT [ARG...]: a mock on tls_front.py. It becomes the user's own proxy and authority.
start_api() {
    need_isolation
    need_command openssl
    API=$SCRATCH/api
    mkdir "$API"
    python3 -B "$GYM_SOURCE/tests/support/mocks/$1" "$API" "${@:2}" &>"$API/errors" 3>&- &
    SERVERS+=($!)
    wait_until test -f "$API/port"
    API_PORT=$(<"$API/port")
    export HTTPS_PROXY=http://127.0.0.1:$API_PORT HTTP_PROXY=http://127.0.0.1:$API_PORT
    unset CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE NO_PROXY no_proxy https_proxy http_proxy
    export SSL_CERT_FILE=$API/ca.pem
}

# api_saw FILTER: what jq makes of the array of requests that the mock has logged.
api_saw() {
    touch "$API/log"
    jq -crs "$1" "$API/log"
}

# key_probe SECRET: prints a command line that names wherever it finds the secret.
key_probe() {
    printf 'sh -c %q probe %q %q' "$(<"$GYM_SOURCE/tests/support/key_probe.sh")" "${1::5}" "${1:5}"
}
