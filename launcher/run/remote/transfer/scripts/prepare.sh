# shellcheck shell=sh disable=SC2154
# Makes the folder $project in a new sandbox.

for tool in awk cmp find gzip sed stat tar tee; do
    command -v $tool >/dev/null || { echo "the image has no $tool; choose another with --image" >&2; exit 1; }
done
[ -n "$(checksum </dev/null)" ] || { echo "the image has no md5sum; choose another with --image" >&2; exit 1; }
if ! { mkdir -p "$project" && [ -w "$project" ]; } 2>/dev/null &&
    ! { sudo -n mkdir -p "$project" && sudo -n chown "$(id -u):$(id -g)" "$project"; } 2>/dev/null; then
    mkdir -p "$project"
    echo "its user cannot write to $project, and has no sudo; choose an image that allows that with --image" >&2
    exit 1
fi
mkdir -p "$state/made" || exit
