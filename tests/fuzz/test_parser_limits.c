/* Both sides of those limits of gym-limits(7) that no test of a module has. */
#include "config/settings_reader.h"
#include "git/ignore.h"
#include "git/index.h"
#include "git/redact.h"
#include "lib/file.h"
#include "overlay/journal/journal.h"
#include "run/gymsh/match.h"
#include "sample_session.h"
#include "session/control_client.h"
#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

static void add_times(struct buf *text, const char *piece, size_t count)
{
    while (count-- > 0)
        buf_add_string(text, piece);
}

static char *repeated(const char *start, const char *piece, size_t count, const char *end)
{
    AUTO_BUF struct buf text = {0};

    buf_add_string(&text, start);
    add_times(&text, piece, count);
    buf_add_string(&text, end);
    return buf_take(&text);
}

static int load_repeated(const char *start, const char *piece, size_t count, const char *end,
                         struct settings *settings)
{
    AUTO_FREE char *text = repeated(start, piece, count, end);

    put_file("gym.ini", text);
    settings_clear(settings);
    capture_stderr();
    return settings_load(NULL, &(struct settings_flags){.config = "gym.ini"}, settings);
}

static void the_number_of_settings_is_limited(UNUSED void **state)
{
    AUTO_SETTINGS struct settings settings = {0};

    assert_ok(load_repeated("[read]\n", "hide = a\n", MAX_SETTINGS, "", &settings));
    assert_string_equal(captured_stderr(), "");
    assert_int_equal(load_repeated("[read]\n", "hide = a\n", MAX_SETTINGS + 1, "", &settings),
                     -E2BIG);
    assert_contains(captured_stderr(), "gym.ini:10002: a file may hold 10000 settings");
    assert_ok(load_repeated("[read]\n#", "a", 5000, "\nhide = a", &settings));
    assert_string_equal(captured_stderr(), "");
    assert_int_equal(strlen(settings_latest(&settings, "read", "hide")->comment), 1024);
}

static void a_pattern_that_is_too_deep_is_refused(UNUSED void **state)
{
    AUTO_SETTINGS struct settings settings = {0};

    assert_ok(load_repeated("[read]\nhide = ", "a/", PATTERN_MAX_NAMES, "", &settings));
    assert_string_equal(captured_stderr(), "");
    assert_int_equal(load_repeated("[read]\nhide = ", "a/", PATTERN_MAX_NAMES, "b", &settings),
                     -EINVAL);
    assert_contains(captured_stderr(), "at most 128 folders deep");
}

static int read_same_rules(void *rules, const char *path, struct buf *out)
{
    if (!strstr(path, ".gitignore"))
        return -ENOENT;
    buf_add_string(out, rules);
    return 0;
}

/* Every folder has these rules, and only those of the innermost can match. */
static void assert_rules_count(bool expected, const char *piece, size_t count, size_t depth)
{
    AUTO_FREE char *rules = repeated("/x\n", piece, count, "");
    AUTO_FREE char *path = repeated("", "a/", depth, "x");
    AUTO_IGNORE struct ignore ignore;

    capture_stderr();
    ignore_start(&ignore, read_same_rules, rules, &(struct repository){.prefix = ""});
    bool is_ignored = ignore_match(&ignore, path, false) > 0;
    bool is_warned_of = strstr(captured_stderr(), ".gitignore is skipped");
    assert_int_equal(is_ignored, expected);
    assert_int_equal(is_warned_of, !expected);
}

static void ignore_rules_add_up_from_the_top(UNUSED void **state)
{
    assert_rules_count(true, "", 0, 127);
    assert_rules_count(false, "", 0, 128);
    assert_rules_count(true, "\n", 100000 - 2, 1);
    assert_rules_count(false, "\n", 100000 - 1, 1);
    assert_rules_count(true, "####", (1 << 20) - 1, 0);
    assert_rules_count(false, "####", 1 << 20, 0);
}

static void assert_verdict(const char *piece, size_t count, const char *reason)
{
    AUTO_FREE char *line = repeated("", piece, count, "");
    AUTO_SETTINGS struct settings settings = {0};
    AUTO_RULES struct rules rules = {0};
    AUTO_DENIAL struct denial denial = {0};

    assert_ok(settings_load(NULL, &(struct settings_flags){0}, &settings));
    rules_from_settings(&settings, &rules);
    assert_int_equal(rules_deny_line(&rules, line, &denial), reason != NULL);
    if (reason)
        assert_contains(denial.reason, reason);
}

static void all_regexes_share_one_limit(UNUSED void **state)
{
    AUTO_FREE char *costly = repeated("rm -r {", ",*", 1000, "x\n");
    AUTO_FREE char *long_list = repeated("rm -rf", " build/some/file.o", 50000, "");

    assert_verdict(long_list, 1, NULL);
    assert_verdict(costly, 1, NULL);
    assert_verdict(costly, 500, "takes too long");
}

static void ignore_entry(UNUSED const struct index_entry *entry, UNUSED void *context)
{
}

/* One entry in version 4, and extensions that are all zeros. */
static int read_index(size_t path_length, size_t extensions)
{
    static const char header[12 + 62 + 1] = "DIRC\0\0\0\4\0\0\0\1";
    AUTO_CLOSE int fd = memfd_create("index", MFD_CLOEXEC);
    AUTO_BUF struct buf bytes = {0};

    buf_add(&bytes, header, sizeof header);
    add_times(&bytes, "a", path_length);
    assert_ok(write_all(fd, bytes.data, bytes.length + 1));
    assert_ok(ftruncate(fd, (off_t)(bytes.length + 1 + 8 * extensions + SHA1_DIGITS / 2)));
    return index_each(fd, SHA1_DIGITS, ignore_entry, NULL);
}

static void an_index_has_short_paths_and_few_extensions(UNUSED void **state)
{
    assert_int_equal(read_index(INDEX_MAX_PATH, 64), 0);
    assert_int_equal(read_index(INDEX_MAX_PATH + 1, 0), -EUCLEAN);
    assert_int_equal(read_index(1, 65), -EUCLEAN);
}

/* The pieces are followed by `end`, and then by the end of the stream. */
static int receive_repeated(const char *start, const char *piece, size_t count, const char *end)
{
    AUTO_JSON json_t *message = NULL;
    int ends[2];

    assert_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    pid_t writer = fork();
    if (writer == 0) {
        close(ends[1]);
        int r = write_all(ends[0], start, strlen(start));
        while (r == 0 && count-- > 0)
            r = write_all(ends[0], piece, strlen(piece));
        _exit(write_all(ends[0], end, strlen(end)) < 0);
    }
    close(ends[0]);
    int r = control_receive(ends[1], &message);
    close(ends[1]);
    assert_int_equal(waitpid(writer, NULL, 0), writer);
    return r;
}

static int receive_nested(size_t depth)
{
    AUTO_FREE char *end = repeated("0", "}", depth, "\n");

    return receive_repeated("", "{\"a\":", depth, end);
}

static void a_control_message_is_bounded(UNUSED void **state)
{
    AUTO_FREE char *blanks = repeated("", " ", 1 << 20, "");

    assert_int_equal(receive_nested(2000), 0);
    assert_int_equal(receive_nested(2049), -EPROTO);
    assert_int_equal(receive_repeated("{", blanks, 2, "}\n"), 0);
    if (getenv("SOAK"))
        assert_int_equal(receive_repeated("{", blanks, SIZE_MAX, ""), -EPROTO);
}

static void a_journal_stops_growing_before_it_is_refused(UNUSED void **state)
{
    AUTO_SESSION struct session *session = sample_start();
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, "journal", O_WRONLY, 0);
    struct journal journal = {
        .fd = fd, .length = MAX_JOURNAL_SIZE / 2, .reserved = MAX_JOURNAL_SIZE};

    assert_ok(journal_reserve(&journal, RESERVE_UNTOUCHED));
    journal.length++;
    assert_int_equal(journal_reserve(&journal, RESERVE_UNTOUCHED), -ENOSPC);
    assert_ok(journal_reserve(&journal, RESERVE_FOR_FREEING));

    assert_ok(ftruncate(fd, MAX_JOURNAL_SIZE + 1));
    capture_stderr();
    assert_int_equal(journal_verify(session), -EFBIG);
    assert_contains(captured_stderr(), "is larger than any that gym writes");
}

static void a_journal_has_no_limit_on_depth(UNUSED void **state)
{
    const size_t depth = 100000;
    AUTO_SESSION struct session *session = sample_start();
    AUTO_OVERLAY struct overlay *overlay = NULL;
    AUTO_BUF struct buf records = {0};

    assert_ok(overlay_open(session, OVERLAY_WRITE, &overlay));
    size_t nodes = overlay->nodes.count;
    for (uint64_t parent = ROOT_ID, id = 1000; id < 1000 + depth; parent = id++) {
        encode_node(&records, id, S_IFDIR, NULL, &(struct attrs){0});
        encode_name(&records, &(struct node){.id = parent}, "deep", id);
    }
    assert_ok(journal_append(&overlay->journal, FRAME_CHANGE, &records));
    AUTO_OVERLAY struct overlay *replayed = NULL;
    assert_ok(overlay_open(session, OVERLAY_READ, &replayed));
    assert_int_equal(replayed->nodes.count, nodes + depth);
}

static void settings_that_could_not_be_read_back_are_not_stored(UNUSED void **state)
{
    AUTO_SESSION struct session *session = sample_start();
    AUTO_SESSION struct session *again = NULL;

    vec_push(&session->patterns[PATTERNS_HIDE], repeated("", "\1", 3 << 20, ""));
    assert_int_equal(session_save(session), -EFBIG);
    assert_ok(session_open(SAMPLE_SESSION, &again));
}

static void a_login_is_redacted_wherever_git_would_read_it(UNUSED void **state)
{
    AUTO_BUF struct buf text = {0};

    buf_add_string(&text, "[http \"a]\"] extraHeader = one \\\r\ntwo\r\n\tproxy = b\r\n");
    assert_true(redact_git_file(&text));
    assert_string_equal(text.data, "[http \"a]\"]                    \r\n   \r\n\tproxy = b\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_number_of_settings_is_limited),
        scratch_test(a_pattern_that_is_too_deep_is_refused),
        scratch_test(ignore_rules_add_up_from_the_top),
        scratch_test(all_regexes_share_one_limit),
        cmocka_unit_test(an_index_has_short_paths_and_few_extensions),
        cmocka_unit_test(a_control_message_is_bounded),
        scratch_test(a_journal_stops_growing_before_it_is_refused),
        scratch_test(a_journal_has_no_limit_on_depth),
        scratch_test(settings_that_could_not_be_read_back_are_not_stored),
        cmocka_unit_test(a_login_is_redacted_wherever_git_would_read_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
