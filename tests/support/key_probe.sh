#!/bin/sh
# key_probe.sh FIRST-HALF SECOND-HALF: prints each file and process in which it finds the secret.
# The secret comes in halves, and is never whole on a command line, so that the probe does not find
# itself. The system's programs are the host's, and are too many to search.

search() {
    printf '%s%s\n' "$first" "$second" | grep -r -a -l -s -F -D skip -f - "$@"
}

export LC_ALL=C
first=$1
second=$2
for entry in /* /.[!.]*; do
    case $entry in
    /usr | /bin | /sbin | /lib* | /opt | /nix | /proc | /sys | /dev) ;;
    *) [ -L "$entry" ] || search "$entry" ;;
    esac
done
search /dev/shm /proc/[0-9]*/environ /proc/[0-9]*/cmdline
# Memory that this user may read, which has no other way in than /proc.
for process in /proc/[0-9]*; do
    [ "$process" != "/proc/$$" ] || continue
    grep -s ' rw-p ' "$process/maps" | while IFS=' -' read -r start end _; do
        [ $((0x$end - 0x$start)) -le 268435456 ] || continue
        dd if="$process/mem" bs=4096 skip=$((0x$start / 4096)) \
            count=$(((0x$end - 0x$start) / 4096)) 2>/dev/null
    done | tr -s '\0' '\n' | {
        printf '%s%s\n' "$first" "$second" | grep -a -q -F -f - /dev/fd/3 && echo "$process/mem"
    } 3<&0
done
exit 0
