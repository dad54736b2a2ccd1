#include "unit.h"

#include "lib/env.h"
#include "lib/file.h"
#include "lib/process.h"
#include "lib/socket.h"

#include <fcntl.h>
#include <sys/stat.h>

static void assert_holds(int fd, const char *expected)
{
    AUTO_BUF struct buf text = {0};

    assert_ok(read_back(fd, &text));
    assert_new_string(buf_take(&text), expected);
}

static void a_child_gets_its_descriptors_and_no_other(UNUSED void **state)
{
    AUTO_CLOSE int first = memory_file(NULL, 0);
    AUTO_CLOSE int second = memory_file(NULL, 0);
    AUTO_CLOSE int stray = fcntl(first, F_DUPFD, 20);
    AUTO_CLOSE int own_input = dup(STDIN_FILENO);
    AUTO_FREE char *script = xasprintf("cat; echo a >&3; echo b >&4; test ! -e /dev/fd/%d", stray);

    /* The descriptor has the number that /dev/null is about to get. */
    dup2(second, STDIN_FILENO);
    int status = process_call(&(struct spawn_options){.argv = WORDS("sh", "-c", script),
                                                      .fds = {-1, -1, -1, first, STDIN_FILENO},
                                                      .extra_fds = 2});
    dup2(own_input, STDIN_FILENO);
    assert_int_equal(status, 0);
    assert_holds(first, "a\n");
    assert_holds(second, "b\n");
}

static int call(const char *const *argv)
{
    return process_call(&(struct spawn_options){.argv = argv, .fds = {-1, -1, -1}});
}

static void a_status_tells_how_the_child_ended(UNUSED void **state)
{
    assert_int_equal(call(WORDS("sh", "-c", "exit 7")), 7);
    assert_int_equal(call(WORDS("sh", "-c", "kill -KILL $$")), -EINTR);
    assert_int_equal(call(WORDS("./missing")), -ENOENT);
}

static void only_a_runnable_file_is_a_program(UNUSED void **state)
{
    AUTO_FREE char *path = xstrdup(getenv("PATH"));

    put_file("a/tool/inner", "");
    put_file("b/tool", "");
    put_file("c/tool", "");
    chmod("c/tool", 0700);
    setenv("PATH", "a::b:c", 1);
    assert_new_string(program_find("tool"), "c/tool");
    assert_null(program_find("b/tool"));
    assert_null(program_find(""));
    setenv("PATH", path, 1);
}

static void a_packet_carries_a_descriptor(UNUSED void **state)
{
    AUTO_CLOSE int file = memory_file("text", 4);
    AUTO_CLOSE int near_end = -1;
    AUTO_CLOSE int far_end = -1;
    AUTO_CLOSE int passed_fd = -1;
    char packet[2];

    assert_ok(socket_pair(&near_end, &far_end));
    assert_ok(socket_send(far_end, "a", 1, file));
    assert_ok(socket_send(far_end, "ab", 2, file));
    close_fd(&far_end);
    assert_int_equal(socket_receive(near_end, packet, 2, &passed_fd), -EPROTO);
    assert_ok(socket_receive(near_end, packet, 2, &passed_fd));
    assert_holds(passed_fd, "text");
    assert_int_equal(socket_receive(near_end, packet, 2, &passed_fd), -EPIPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_gets_its_descriptors_and_no_other),
        scratch_test(a_status_tells_how_the_child_ended),
        scratch_test(only_a_runnable_file_is_a_program),
        cmocka_unit_test(a_packet_carries_a_descriptor),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
