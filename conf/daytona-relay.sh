# Runs $GYM_COMMAND in a terminal of Daytona, the only thing there that streams any bytes.
# $GYM_SHELL is the terminal's id. With $GYM_PIPES, the command gets pipes, and the terminal carries:
#
#   in    LENGTH, a newline and that many bytes. The length 0 ends the input.
#   out   <oBASE64> for stdout, <eBASE64> for stderr, <w> for "waiting", and <x> for the end
#
# Daytona drops a client that falls 256 messages behind. So after <w> nothing more is sent until a
# line comes through the FIFO named "resume". That cannot come as input, which may be backed up.
#
# shellcheck shell=sh

command=$GYM_COMMAND id=$GYM_SHELL pipes=${GYM_PIPES-}
unset GYM_COMMAND GYM_SHELL GYM_PIPES GYM_RELAY

if [ -z "$pipes" ]; then
    trap : INT QUIT
    printf '<%s>' "$id"
    /bin/sh -c "$command"
    # At the exit, Daytona drops what it has not sent yet.
    exec sleep 1
fi

copy_input() {
    while read -r length && [ "$length" != 0 ]; do
        dd bs="$length" count=1 iflag=fullblock
    done
}

# The one newline in the FIFO on descriptor 4 is the lock on the terminal. That on 6 counts what was
# sent since <w>. They are two, because readers that wait together would split a longer line.
copy_output() {
    while text=$(dd bs=65536 count=1 | base64) && [ -n "$text" ]; do
        read -r _ <&4
        read -r sent <&6
        if [ "$sent" -gt 450000 ]; then
            { printf '<w>' && read -r _ <&5; } 5<>"$fifo.resume"
            sent=0
        fi
        printf '<%s%s>' "$1" "$text"
        echo "$((sent + ${#text} + 2048))" >&6
        echo >&4
    done
}

for program in base64 dd mkfifo stty; do
    command -v "$program" >/dev/null || { echo "the image has no $program" && exec sleep 1; }
done
# /dev/shm comes first because it works on a full disk.
for fifo in "/dev/shm/$id" "/tmp/$id" ''; do
    [ -n "$fifo" ] || exec sleep 1
    mkfifo -m 600 "$fifo.in" "$fifo.out" "$fifo.err" "$fifo.lock" "$fifo.sent" "$fifo.resume" &&
        break
done
stty raw -echo -iexten || exec sleep 1
exec 2>/dev/null 3<&0 4<>"$fifo.lock" 6<>"$fifo.sent"
echo 0 >&6
echo >&4
printf '<%s>' "$id"

# From a terminal, some shells' `read` takes more than its line. From a pipe, none does.
# Busybox's cat would use sendfile(), which locks the pipe while it waits for the terminal.
dd bs=65536 <&3 | copy_input >"$fifo.in" &
copy_output o <"$fifo.out" &
stdout_copier=$!
copy_output e <"$fifo.err" &
stderr_copier=$!

# The command is no background job, which would ignore SIGINT. setsid keeps it from /dev/tty.
unset TERM
(exec $(command -v setsid) /bin/sh -c "$command" <"$fifo.in" >"$fifo.out" 2>"$fifo.err" \
    3<&- 4<&- 6<&-)
wait "$stdout_copier" "$stderr_copier"
rm -f "$fifo".*

# Daytona needs time to send the rest, and a client may attach only now.
for _ in 1 2 3 4 5; do
    printf '<x>'
    sleep 2
done
