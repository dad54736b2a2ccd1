#include "unit.h"

#include "config/default_settings.h"
#include "config/settings.h"
#include "lib/pattern.h"

#include <sys/stat.h>

#define USER_FILE ".config/gym/gym.ini"
#define PROJECT_FILE "project/.gym.ini"
#define BWRAP_FILE ".config/opencode/opencode-bwrap.conf"
#define MIB (UINT64_C(1) << 20)

static struct settings settings;
static const char *messages;

static int load_with(struct settings_flags flags)
{
    settings_clear(&settings);
    capture_stderr();
    int r = settings_load("project", &flags, &settings);
    messages = captured_stderr();
    return r;
}

static int load(const char *file, const char *text)
{
    put_file(file, text);
    return load_with((struct settings_flags){0});
}

static const char *last_of(const struct strvec *list)
{
    return vec_at(list, list->count - 1);
}

static const struct setting *last_setting(const struct setting_vec *list)
{
    return vec_at(list, list->count - 1);
}

static bool is_listed(const struct strvec *list, const char *path)
{
    AUTO_PATTERNS struct patterns patterns = {0};

    VEC_EACH (const char *, line, list)
        patterns_add(&patterns, line);
    return patterns_match(&patterns, path, false);
}

static void values_have_their_defaults(UNUSED void **state)
{
    assert_ok(load(USER_FILE, ""));
    assert_string_equal(messages, "");
    assert_int_equal(settings.limits.max[LIMIT_FILE_SIZE], 10 * MIB);
    assert_int_equal(settings.limits.max[LIMIT_DISK], 500 * MIB);
    assert_int_equal(settings.limits.max[LIMIT_FILES], 1000000);
    assert_int_equal(settings.limits.chosen, 0);
    assert_int_equal(settings.timeout_ms, 3600000);
    assert_int_equal(settings.tmp_size, 2048 * MIB);
    assert_false(settings.persist);
    assert_true(is_listed(&settings.large, ".git/objects/pack/a.pack"));
    assert_true(is_listed(&settings.large, "web/node_modules/a/b.node"));
    assert_false(is_listed(&settings.large, "src/build"));
    assert_true(is_listed(&settings.sensitive, "web/.github/workflows/ci.yml"));
    assert_true(is_listed(&settings.sensitive, ".opencode"));
    assert_false(is_listed(&settings.sensitive, ".github/README.md"));
}

static void switches_have_their_defaults(UNUSED void **state)
{
    assert_ok(load(USER_FILE, ""));
    assert_true(settings.bash_enabled && settings.write_enabled && settings.read_enabled);
    assert_false(settings.allow_outside_sandbox || settings.hide_ignored);
    assert_int_equal(settings.mode, MODE_PROCESS);
    assert_int_equal(settings.network, NETWORK_LISTED);
    assert_int_equal(settings.bash_timeout_ms, 120000);
    assert_int_equal(settings.bash_max_timeout_ms, 600000);
    assert_string_equal(settings.image, "ubuntu:22.04");
}

static void the_default_patterns_name_the_usual_secrets(UNUSED void **state)
{
    static const char *const hidden[] = {".env",       "web/.env.local",     "prod.env",
                                         "k/id_rsa",   "a/.aws/credentials", "config/master.key",
                                         "signing.p12"};
    static const char *const shown[] = {".env.example", ".env.local.sample", "example.env",
                                        ".env/bin/pip", "id_rsa.pub",        "cacert.pem",
                                        ".envrc"};

    assert_ok(load(USER_FILE, ""));
    for (size_t i = 0; i < LENGTH(hidden); i++)
        assert_true(is_listed(&settings.hide, hidden[i]));
    for (size_t i = 0; i < LENGTH(shown); i++)
        assert_false(is_listed(&settings.hide, shown[i]));
    assert_true(is_listed(&settings.hide_key, "tls/server.pem"));
}

/* Start-up takes the built-in file on trust. */
static void the_defaults_pass_the_checks_of_a_users_file(UNUSED void **state)
{
    assert_ok(load(USER_FILE, DEFAULT_SETTINGS));
    assert_string_equal(messages, "");
}

static void later_sources_win(UNUSED void **state)
{
    struct settings_flags flags = {.config = "extra.ini"};

    put_file(USER_FILE, "[limits]\nmax_files=4\nmax_disk_usage=4\ntmp_size=4\ntimeout=4s\n"
                        "[write]\nmax_file_size=4\n[merge]\nsensitive=one");
    put_file(PROJECT_FILE, "[limits]\nmax_files=3\nmax_disk_usage=3\ntmp_size=3");
    put_file("extra.ini", "[limits]\nmax_files=5\nmax_disk_usage=5\n[merge]\nsensitive=two");
    assert_ok(settings_flags_set(&flags, "--max-files", (char[]){"0"}));
    assert_ok(settings_flags_set(&flags, "--timeout", (char[]){"0"}));
    assert_ok(load_with(flags));
    assert_int_equal(settings.limits.max[LIMIT_FILE_SIZE], 4);
    assert_int_equal(settings.tmp_size, 3);
    assert_int_equal(settings.limits.max[LIMIT_DISK], 5);
    assert_int_equal(settings.limits.max[LIMIT_FILES], 0);
    assert_int_equal(settings.limits.chosen, 1 << LIMIT_FILES);
    assert_int_equal(settings.timeout_ms, 0);
    assert_true(is_listed(&settings.sensitive, ".envrc") && is_listed(&settings.sensitive, "one"));
    assert_string_equal(last_of(&settings.sensitive), "two");
}

static void each_spelling_of_a_setting_means_the_same(UNUSED void **state)
{
    static const char *const texts[] = {
        "\xef\xbb\xbf[write]\r\nmax_file_size = 3M\r\n",
        "[write]\n\u00a0max_file_size\u00a0=\u00a03M\u00a0# pasted\n",
        "[write]\rmax_file_size = 3M\r",
        "  [ Write ]  # a = b\n\tlarge = a\n    MAX_FILE_SIZE\t=\t3 mb  ",
        "[write]\nmax_file_size: \"3M\" ; why\n",
        "[write]\nmax_file_size='3M'\n",
        "; a\n[write]\n\n  # max_file_size = 1\nmax_file_size = 3M # = 3145728\n",
    };

    for (size_t i = 0; i < LENGTH(texts); i++) {
        assert_ok(load(USER_FILE, texts[i]));
        assert_string_equal(messages, "");
        assert_int_equal(settings.limits.max[LIMIT_FILE_SIZE], 3 * MIB);
    }
    assert_ok(load(USER_FILE, "[sandbox]\npersist = Yes"));
    assert_true(settings.persist);
}

static void a_pattern_runs_to_the_end_of_its_line(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"a;b#c=d:e  ", "a;b#c=d:e"}, {"a\\  ", "a\\ "},    {"\"a b\" # why", "a\\ b"},
        {"'a'b'", "'a'b'"},           {"[ab]/\r", "[ab]/"}, {"a # b", "a # b"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        AUTO_FREE char *text = xasprintf("[write]\nlarge = %s\n", cases[i][0]);
        assert_ok(load(USER_FILE, text));
        assert_string_equal(last_of(&settings.large), cases[i][1]);
    }
    assert_contains(messages, "gym.ini:2: large takes all of 'a # b' as its pattern");
}

static void a_regex_keeps_its_text_origin_and_comment(UNUSED void **state)
{
    AUTO_FREE char *regex = xasprintf("^(a ;b|c #d|[=:\"]|%0900d)$", 1);
    AUTO_FREE char *text =
        xasprintf("[bash]\r\n  ; why: so\r\n  Block = %s \r\n\r\nallow='x y'", regex);

    assert_ok(load(USER_FILE, text));
    assert_string_equal(messages, "");
    assert_string_equal(last_setting(&settings.block)->value, regex);
    assert_contains(last_setting(&settings.block)->origin, "/gym.ini:3");
    assert_string_equal(last_setting(&settings.block)->comment, "why: so");
    assert_string_equal(last_setting(&settings.allow)->value, "x y");
    assert_null(last_setting(&settings.allow)->comment);
}

static void each_spelling_of_a_variable_means_the_same(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"A", "A"},
        {"A # why", "A"},
        {"A=b c ; why", "A=b c"},
        {"A = b", "A=b"},
        {"A=\"b # c\" # d", "A=b # c"},
        {"'A=b # c'", "A=b # c"},
        {"A=#fff", "A=#fff"},
        {"A=", "A="},
        {"A=b=c;d", "A=b=c;d"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        AUTO_FREE char *text = xasprintf("[sandbox]\nenv = %s\n", cases[i][0]);
        assert_ok(load(USER_FILE, text));
        assert_string_equal(last_setting(&settings.env)->value, cases[i][1]);
    }
}

static void the_bwrap_file_takes_any_case_quotes_and_comments(UNUSED void **state)
{
    assert_ok(
        load(BWRAP_FILE, "\xef\xbb\xbf# a\r\n  Bind-RW\t\"/a b\"  /c # why\r\npath /d # why"));
    const struct bind *bind = vec_at(&settings.binds, 0);
    assert_string_equal(bind->spec, "/a b:/c");
    assert_true(bind->writable && bind->only_dir);
    assert_string_equal(last_setting(&settings.path)->value, "/d");

    assert_true(load(BWRAP_FILE, "\nbind_ro /a") < 0);
    assert_contains(messages, "bwrap.conf:2: unknown directive 'bind_ro'; did you mean 'bind-ro'?");
    assert_true(load(BWRAP_FILE, "bind-ro /a b /c") < 0);
    assert_contains(messages, "in quotes");
}

static void long_lines_are_read_whole(UNUSED void **state)
{
    AUTO_FREE char *pattern = xasprintf("%09000d", 1);
    AUTO_FREE char *text = xasprintf("#%s\n[write]\nlarge = %s\nmax_file_size%500s 7 # %s\n",
                                     pattern, pattern, "=", pattern);

    assert_ok(load(USER_FILE, text));
    assert_string_equal(last_of(&settings.large), pattern);
    assert_int_equal(settings.limits.max[LIMIT_FILE_SIZE], 7);
}

static void mistakes_name_the_line_and_the_fix(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"[limits]\r\n\r\nmax_fiels = 1", ":3: unknown key 'max_fiels' in [limits]; did you mean "
                                          "'max_files' in [limits]?"},
        {"[limits]\nmax-disk-usage = 1", "did you mean 'max_disk_usage'"},
        {"[limits]\nmax_file_size = 1", "did you mean 'max_file_size' in [write]?"},
        {"[limit]\ntimeout = 1h", "did you mean 'timeout' in [limits]?"},
        {"timeout = 1h", ":1: 'timeout' comes before any [section]"},
        {"[write]\n\033[2J = 1", "unknown key '\\033[2J'"},
        {"[write]\ncolour = red", "its keys are enabled, max_file_size, large"},
        {"[paint]\ncolour = red", "the sections are sandbox, toolchains, bash, write, read"},
        {"[write]\nmax_file_size = 1,5M", ":2: max_file_size takes a size such as"},
        {"[write]\nmax_file_size = # none", "'' is not one"},
        {"[limits]\nmax_files = 1K", "takes a whole number"},
        {"[limits]\nmax_files = 99999999999999999999", "out of range"},
        {"[limits]\ntimeout = -1", "or 0 for no limit"},
        {"[sandbox]\npersist = maybe", "takes true or false"},
        {"[sandbox]\nmode = jail", "takes process, directory, docker, none, e2b"},
        {"[sandbox]\nenv = A B", "repeat it for each variable"},
        {"[sandbox]\nbind_ro =", "needs a value"},
        {"[bash]\ntimeuot = 1s", "did you mean 'timeout' in [bash]?"},
        {"[bash]\nblock =", "needs a value"},
        {"[bash]\nblock = a(b", ":2: block takes a PCRE2 regex; 'a(b' has an error at character 3"},
        {"[bash]\nallow = *.sh", "write .* for any text"},
        {"[merge]\nsensitive =", "takes a gitignore pattern"},
        {"[merge]\nsensitive = [ab", "matches nothing"},
        {"[sandbox]\npersist", ":2: a line holds one of"},
        {"\n[sandbox\npersist = true", ":2: a line holds one of"},
        {"[sandbox] persist = true", ":1: a line holds one of"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_true(load(USER_FILE, cases[i][0]) < 0);
        assert_contains(messages, "/.config/gym/gym.ini:");
        assert_contains(messages, cases[i][1]);
    }
}

static void files_that_cannot_be_read_are_named(UNUSED void **state)
{
    assert_int_equal(load_with((struct settings_flags){.config = "a.ini"}), -ENOENT);
    assert_contains(messages, "a.ini");

    put_file("a.ini", "\xff\xfe[");
    assert_ok(truncate("a.ini", 4));
    assert_int_equal(load_with((struct settings_flags){.config = "a.ini"}), -EINVAL);
    assert_contains(messages, "save it as UTF-8");

    assert_ok(truncate("a.ini", 2 * MIB));
    assert_int_equal(load_with((struct settings_flags){.config = "a.ini"}), -EFBIG);
    assert_contains(messages, "too large");
}

static void flags_are_checked(UNUSED void **state)
{
    struct settings_flags flags = {0};

    capture_stderr();
    int bad = settings_flags_set(&flags, "--max-disk", (char[]){"lots"});
    int doubtful = settings_flags_set(&flags, "--timeout", (char[]){"30"});
    messages = captured_stderr();
    assert_int_equal(bad, -EINVAL);
    assert_int_equal(flags.limits.chosen, 0);
    assert_contains(messages, "--max-disk takes a size");
    assert_ok(doubtful);
    assert_int_equal(flags.timeout_ms, 30);
    assert_contains(messages, "--timeout 30 means 30 milliseconds; for seconds, write 30s");
}

static void flags_win_over_files(UNUSED void **state)
{
    AUTO(settings_flags_clear) struct settings_flags flags = {0};

    assert_ok(load(USER_FILE, "[sandbox]\nenabled = false\n[network]\nenabled = true"));
    assert_int_equal(settings.mode, MODE_NONE);
    assert_int_equal(settings.network, NETWORK_OPEN);

    assert_ok(settings_flags_set(&flags, "--mode", (char[]){"directory"}));
    assert_ok(settings_flags_set(&flags, "--no-network", NULL));
    assert_ok(settings_flags_set(&flags, "--show", (char[]){".env"}));
    assert_ok(load_with(flags));
    assert_int_equal(settings.mode, MODE_DIRECTORY);
    assert_int_equal(settings.network, NETWORK_CLOSED);
    assert_string_equal(last_of(&settings.show), ".env");

    assert_ok(settings_flags_set(&flags, "--mode", (char[]){"jail"}));
    assert_true(load_with(flags) < 0);
    assert_contains(messages, ": --mode takes process");
}

static void a_project_policy_tighten(UNUSED void **state)
{
    put_file(USER_FILE, "[limits]\nmax_files = 0");
    assert_ok(load(PROJECT_FILE, "[limits]\nmax_files = 2000000\ntimeout = 5m\n"
                                 "max_disk_usage = 500M\n[merge]\nsensitive = Makefile"));
    assert_string_equal(messages, "");
    assert_int_equal(settings.limits.max[LIMIT_FILES], 2000000);
    assert_int_equal(settings.timeout_ms, 300000);
    assert_true(is_listed(&settings.sensitive, "Makefile"));

    assert_ok(load(PROJECT_FILE, "[bash]\nenabled = no\nblock = ^x\nmax_timeout = 20s\n"
                                 "[write]\nenabled = no\n[read]\nenabled = no\nhide = y"));
    assert_string_equal(messages, "");
    assert_false(settings.bash_enabled || settings.write_enabled || settings.read_enabled);
    assert_int_equal(settings.bash_timeout_ms, 20000);
    assert_string_equal(last_setting(&settings.block)->value, "^x");
    assert_true(is_listed(&settings.hide, "y"));

    assert_ok(load(PROJECT_FILE, "[read]\nhide_ignored = yes"));
    assert_true(settings.hide_ignored);
    put_file(USER_FILE, "[read]\nhide_ignored = yes");
    assert_ok(load(PROJECT_FILE, "[read]\nhide_ignored = no"));
    assert_true(settings.hide_ignored);
    assert_contains(messages, "only turn it on");
}

static void a_project_policy_not_loosen(UNUSED void **state)
{
    static const char *const texts[] = {
        "[limits]\nmax_disk_usage = 501M", "[limits]\nmax_disk_usage = 0",
        "[sandbox]\npersist = true",       "[write]\nlarge = *",
        "[merge]\nsensitive = !.envrc",    "[merge]\nsensitive = \"!.envrc\"",
    };

    for (size_t i = 0; i < LENGTH(texts); i++) {
        assert_ok(load(PROJECT_FILE, texts[i]));
        assert_contains(messages, "project/.gym.ini:2: ");
        assert_contains(messages, "gym trust");
        assert_int_equal(settings.limits.max[LIMIT_DISK], 500 * MIB);
        assert_false(settings.persist);
        assert_false(is_listed(&settings.large, "a"));
        assert_true(is_listed(&settings.sensitive, ".envrc"));
    }
}

static void a_project_policy_let_nothing_in(UNUSED void **state)
{
    static const char *const texts[] = {
        "[sandbox]\nenabled = false",
        "[sandbox]\nmode = none",
        "[sandbox]\nimage = a",
        "[sandbox]\nbind_ro = /a",
        "[sandbox]\nbind_rw = /a",
        "[sandbox]\npath = /a",
        "[sandbox]\nenv = A",
        "[toolchains]\nfolders = /a",
        "[bash]\nenabled = true",
        "[bash]\nallow = .",
        "[bash]\nmax_timeout = 0",
        "[read]\nshow = .env",
        "[read]\nhide = !.env",
        "[read]\nhide_key = !*.pem",
        "[network]\nenabled = true",
        "[network]\nallow = a",
        "[read]\nallow_outside_sandbox = true",
    };

    assert_ok(load(USER_FILE, "[bash]\nenabled = false"));
    size_t taken = settings.entries.count;
    for (size_t i = 0; i < LENGTH(texts); i++) {
        assert_ok(load(PROJECT_FILE, texts[i]));
        assert_contains(messages, "gym trust");
        assert_int_equal(settings.entries.count, taken);
        assert_int_equal(settings.mode, MODE_PROCESS);
        assert_int_equal(settings.network, NETWORK_LISTED);
        assert_false(settings.bash_enabled || settings.allow_outside_sandbox);
    }
}

static void the_config_flag_makes_a_project_file_trusted(UNUSED void **state)
{
    put_file(PROJECT_FILE, "[limits]\nmax_disk_usage = 0");
    assert_ok(load_with((struct settings_flags){.config = "./" PROJECT_FILE}));
    assert_string_equal(messages, "");
    assert_int_equal(settings.limits.max[LIMIT_DISK], 0);
}

static void assert_project_file_refused(const char *reason)
{
    assert_true(load_with((struct settings_flags){0}) < 0);
    assert_contains(messages, reason);
    assert_null(strstr(messages, "secret"));
    assert_ok(unlink(PROJECT_FILE));
}

static void a_project_file_must_be_small_and_regular(UNUSED void **state)
{
    put_file(PROJECT_FILE, "secret = 1\n");
    assert_ok(truncate(PROJECT_FILE, 1024 * MIB));
    assert_project_file_refused("too large");

    put_file("private", "secret = 1\n");
    assert_ok(symlink("../private", PROJECT_FILE));
    assert_project_file_refused("is a symlink to a file that holds no valid settings");

    assert_ok(symlink("missing", PROJECT_FILE));
    assert_project_file_refused("No such file");

    assert_ok(mkfifo(PROJECT_FILE, 0600));
    assert_project_file_refused("not a regular file");
}

static void a_linked_project_file_counts_and_is_not_trusted(UNUSED void **state)
{
    put_file("shared.ini", "[read]\nhide = notes\nallow_outside_sandbox = true\n");
    put_file(PROJECT_FILE, "");
    assert_ok(unlink(PROJECT_FILE));
    assert_ok(symlink("../shared.ini", PROJECT_FILE));
    assert_ok(load_with((struct settings_flags){0}));
    assert_string_equal(settings_latest(&settings, "read", "hide")->value, "notes");
    assert_false(settings.allow_outside_sandbox);
    assert_contains(messages, "is skipped");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(values_have_their_defaults),
        scratch_test(switches_have_their_defaults),
        scratch_test(the_default_patterns_name_the_usual_secrets),
        scratch_test(the_defaults_pass_the_checks_of_a_users_file),
        scratch_test(later_sources_win),
        scratch_test(flags_win_over_files),
        scratch_test(each_spelling_of_a_setting_means_the_same),
        scratch_test(a_pattern_runs_to_the_end_of_its_line),
        scratch_test(a_regex_keeps_its_text_origin_and_comment),
        scratch_test(each_spelling_of_a_variable_means_the_same),
        scratch_test(the_bwrap_file_takes_any_case_quotes_and_comments),
        scratch_test(long_lines_are_read_whole),
        scratch_test(mistakes_name_the_line_and_the_fix),
        scratch_test(files_that_cannot_be_read_are_named),
        scratch_test(flags_are_checked),
        scratch_test(a_project_policy_tighten),
        scratch_test(a_project_policy_not_loosen),
        scratch_test(a_project_policy_let_nothing_in),
        scratch_test(the_config_flag_makes_a_project_file_trusted),
        scratch_test(a_project_file_must_be_small_and_regular),
        scratch_test(a_linked_project_file_counts_and_is_not_trusted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
