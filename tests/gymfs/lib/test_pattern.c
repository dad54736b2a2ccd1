#include "unit.h"

#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/pattern.h"

#include <fcntl.h>

static bool matches(const char *line, const char *path)
{
    AUTO_PATTERNS struct patterns patterns = {0};

    patterns_add(&patterns, line);
    return patterns_match(&patterns, path, false);
}

static void each_rule_matches_its_paths_and_no_other(UNUSED void **state)
{
    static const struct {
        const char *line;
        const char *hit; /* NULL if the rule matches nothing */
        const char *miss;
    } cases[] = {
        {"a", "x/a/y", "ab"},
        {"/a", "a/y", "x/a"},
        {"a/", "x/a/y", "x/a"},
        {"a/b", "a/b", "x/a/b"},
        {"*.o", "x/.o", "x.oo"},
        {"a/*.c", "a/b.c", "a/b/c.c"},
        {"a?c", "abc", "a/c"},
        {"**/a/b", "x/y/a/b", "a/x/b"},
        {"a/**", "a/x/y", "a"},
        {"a/**/b", "a/b", "ab"},
        {"a/**\\/b", "a/x/y/b", "a/b"},
        {"a/**/b/**/c", "a/b/x/b/c", "a/c/b"},
        {"x/a**b", "x/a-b", "x/a/b"},
        {"[a-c]", "b", "d"},
        {"[!a-c]", "d", "b"},
        {"[]-]", "-", "a"},
        {"[[:digit:]x]", "7", "y"},
        {"a[/b]c", "abc", "a/c"},
        {"\\*", "*", "a"},
        {"\\#a", "#a", "a"},
        {"\\!a", "!a", "a"},
        {"a  ", "a", "a "},
        {"a\\  ", "a ", "a"},
        {"a\t", "a\t", "a"},
        {"a\r", "a", "a\r"},
        {"a \r\n", "a", "a "},
        {"caf?", "caf\xe9", "caf\xc3\xa9"},
        {"A", "A", "a"},
        {"#a", NULL, "#a"},
        {"", NULL, "a"},
        {"/", NULL, "a/b"},
        {"a//b", NULL, "a/b"},
        {"a\\", NULL, "a\\"},
        {"[a", NULL, "[a"},
        {"[[:nope:]n]", NULL, "n"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        if (cases[i].hit && !matches(cases[i].line, cases[i].hit))
            fail_msg("'%s' should match '%s'", cases[i].line, cases[i].hit);
        if (matches(cases[i].line, cases[i].miss))
            fail_msg("'%s' should not match '%s'", cases[i].line, cases[i].miss);
    }
}

static void the_last_rule_wins_but_not_inside_a_matched_directory(UNUSED void **state)
{
    AUTO_PATTERNS struct patterns patterns = {0};

    patterns_add(&patterns, "*.log");
    patterns_add(&patterns, "out/");
    patterns_add(&patterns, "!keep.log");
    assert_int_equal(patterns_match_exact(&patterns, "a.log", false), PATTERN_MATCHED);
    assert_int_equal(patterns_match_exact(&patterns, "out/keep.log", false), PATTERN_NEGATED);
    assert_int_equal(patterns_match_exact(&patterns, "out/a", false), PATTERN_UNMATCHED);
    assert_int_equal(patterns_match_exact(&patterns, "", true), PATTERN_UNMATCHED);
    assert_false(patterns_match(&patterns, "keep.log", false));
    assert_true(patterns_match(&patterns, "out/keep.log", false));
}

static char *repeated(const char *part, size_t count, const char *end)
{
    AUTO_BUF struct buf text = {0};

    for (size_t i = 0; i < count; i++)
        buf_add_string(&text, part);
    buf_add_string(&text, end);
    return buf_take(&text);
}

/* A matcher that backtracks would not finish these in our lifetime. */
static void a_pattern_with_many_stars_needs_no_backtracking(UNUSED void **state)
{
    AUTO_FREE char *stars = repeated("*a", 100, "b");
    AUTO_FREE char *name = repeated("a", 255, "");
    AUTO_FREE char *globstars = repeated("**/a/", PATTERN_MAX_NAMES / 2 - 1, "b");
    AUTO_FREE char *deep_miss = repeated("a/", 200000, "c");
    AUTO_FREE char *deep_hit = repeated("a/", 200000, "b");
    AUTO_FREE char *brackets = repeated("[:", 500000, "x]");

    assert_false(matches(stars, name));
    assert_false(matches(globstars, deep_miss));
    assert_true(matches(globstars, deep_hit));
    assert_true(matches(brackets, "x"));
}

static size_t random_below(size_t limit)
{
    static uint64_t counter;

    return hash_number(++counter) % limit;
}

#define PICK(array) ((array)[random_below(LENGTH(array))])

/* Every one of these names to a depth of four, as a mix of files and folders. */
static void make_tree(struct strvec *paths)
{
    static const char *const names[] = {"a", "b", "ab", "a.c", "a ", "]", "-", "*", "\\", "\xe9"};
    AUTO_VEC struct strvec dirs = {0};
    char root[] = "";

    vec_push(&dirs, root);
    VEC_EACH (const char *, dir, &dirs) {
        for (size_t i = 0; i < LENGTH(names); i++) {
            char *path = path_join(dir, names[i]);
            bool deep = strchr(dir, '/') != strrchr(dir, '/');
            vec_push(paths, path);
            if (deep || (i >= 2 && random_below(5) > 0)) {
                put_file(path, "");
                continue;
            }
            assert_ok(make_dirs(path, 0755));
            vec_push(&dirs, path);
        }
    }
}

static void add_random_name(struct buf *line)
{
    static const char *const common[] = {"a", "b", "*", "?", "**", "ab", "[ab]"};
    static const char *const odd[] = {
        "a", "b", "*",  "?",    ".c",   " ",   "\\",     "[",           "]",          "-", "!",
        "^", ":", "[!", "[a-c", "[c-a", "\\/", "[\xe9]", "[[:alpha:]]", "[:punct:]]", "#", "[/"};

    if (random_below(3) > 0) {
        buf_add_string(line, PICK(common));
        return;
    }
    for (size_t parts = 1 + random_below(4); parts > 0; parts--)
        buf_add_string(line, PICK(odd));
}

/* Versions of git differ on a "**" that directly follows a pattern's leading plain bytes. */
static bool differs_by_git_version(const char *line)
{
    size_t plain = strcspn(line, "*?[\\");

    return plain > 0 && line[plain - 1] != '/' && strncmp(line + plain, "**", 2) == 0;
}

static char *random_rule(void)
{
    static const char *const starts[] = {"", "", "", "/", "!", "!/"};
    static const char *const ends[] = {"", "", "", "/", " ", "/ ", "\r"};
    AUTO_BUF struct buf line = {0};

    do {
        buf_clear(&line);
        buf_add_string(&line, PICK(starts));
        for (size_t names = 1 + random_below(4); names > 0; names--) {
            add_random_name(&line);
            buf_add_string(&line, names > 1 ? "/" : PICK(ends));
        }
    } while (differs_by_git_version(line.data + (line.data[0] == '!')));
    return buf_take(&line);
}

static void make_repository(struct strvec *paths)
{
    AUTO_BUF struct buf output = {0};

    assert_int_equal(run_script("git init -q repository", &output), 0);
    assert_ok(chdir("repository"));
    make_tree(paths);

    AUTO_CLOSE int fd = open("../paths", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    VEC_EACH (const char *, path, paths)
        assert_ok(write_all(fd, path, strlen(path) + 1));
}

/* git answers with the ignored paths, in the order of the question. Returns their number. */
static size_t compare_with_git(const struct patterns *patterns, const char *rules,
                               const struct strvec *paths)
{
    AUTO_BUF struct buf answer = {0};
    size_t ignored = 0;

    put_file(".gitignore", rules);
    assert_in_range(run_script("git check-ignore --no-index -z --stdin <../paths", &answer), 0, 1);

    const char *next = answer.data;
    VEC_EACH (const char *, path, paths) {
        AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        bool expected = strcmp(next, path) == 0;
        if (patterns_match(patterns, path, dir >= 0) != expected)
            fail_msg("git %s '%s' under:\n%s", expected ? "ignores" : "keeps", path, rules);
        next += expected ? strlen(next) + 1 : 0;
        ignored += expected;
    }
    return ignored;
}

static void random_rules_match_as_in_git(UNUSED void **state)
{
    const size_t rounds = 600;
    AUTO_OWNED struct strvec paths = {0};
    size_t telling_rounds = 0;

    make_repository(&paths);
    for (size_t round = 0; round < rounds; round++) {
        AUTO_PATTERNS struct patterns patterns = {0};
        AUTO_BUF struct buf rules = {0};
        for (size_t count = 1 + random_below(5); count > 0; count--) {
            AUTO_FREE char *line = random_rule();
            patterns_add(&patterns, line);
            buf_add_string(&rules, line);
            buf_add_char(&rules, '\n');
        }
        size_t ignored = compare_with_git(&patterns, rules.data, &paths);
        telling_rounds += ignored > 0 && ignored < paths.count;
    }
    assert_true(telling_rounds > rounds / 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_matches_its_paths_and_no_other),
        cmocka_unit_test(the_last_rule_wins_but_not_inside_a_matched_directory),
        cmocka_unit_test(a_pattern_with_many_stars_needs_no_backtracking),
        scratch_test(random_rules_match_as_in_git),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
