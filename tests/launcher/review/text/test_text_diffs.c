/* The diff of words, and the diff of lines that ignores white space. */
#include "unit.h"

#include "review/text/word_diff.h"

static struct buf bytes_of(const char *text)
{
    struct buf bytes = {0};

    buf_add_string(&bytes, text);
    return bytes;
}

/* The old text, with each edit as "[removed|added]". Asserts that the edits give the new text. */
static char *mark_words(const char *old, const char *new)
{
    AUTO_BUF struct buf old_bytes = bytes_of(old);
    AUTO_BUF struct buf new_bytes = bytes_of(new);
    AUTO(comparison_clear) struct comparison texts = comparison_of(&old_bytes, &new_bytes);
    struct edit all = {{0, texts.old.count}, {0, texts.new.count}};
    AUTO_WORD_DIFF struct word_diff diff = word_diff_of(&texts.old, &texts.new, all);
    AUTO_BUF struct buf marked = {0};
    AUTO_BUF struct buf edited = {0};
    size_t done = 0;

    for (size_t i = 0; i < diff.count; i++) {
        struct edit edit = diff.edits[i];
        buf_printf(&marked, "%.*s[%.*s|%.*s]", (int)(edit.old.start - done), old + done,
                   (int)(edit.old.end - edit.old.start), old + edit.old.start,
                   (int)(edit.new.end - edit.new.start), new + edit.new.start);
        buf_add(&edited, old + done, edit.old.start - done);
        buf_add(&edited, new + edit.new.start, edit.new.end - edit.new.start);
        done = edit.old.end;
    }
    buf_add_string(&marked, old + done);
    buf_add_string(&edited, old + done);
    assert_string_equal(edited.data, new);
    return buf_take(&marked);
}

static void changed_words_are_marked_whole(UNUSED void **state)
{
    assert_new_string(mark_words("same\n", "same\n"), "same\n");
    assert_new_string(mark_words("", "new\n"), "[|new\n]");
    assert_new_string(mark_words("f(old_a, b);\n", "f(old_c, b, d);\n"),
                      "f([old_a|old_c], b[|, d]);\n");
    assert_new_string(mark_words("a big red car\n", "a small blue car\n"),
                      "a [big red|small blue] car\n");
    assert_new_string(mark_words("x caf\xc3\xa9\n", "x caf\xc3\xa8\n"),
                      "x [caf\xc3\xa9|caf\xc3\xa8]\n");
    assert_new_string(mark_words("a\nb\nc\n", "x\nb\ny\n"), "[a|x]\nb\n[c|y]\n");
}

static char *random_text(unsigned *seed, int max_length)
{
    static const char alphabet[] = "ab ,\n(";
    struct buf text = bytes_of("");

    for (int left = rand_r(seed) % max_length; left > 0; left--)
        buf_add_char(&text, alphabet[(size_t)rand_r(seed) % strlen(alphabet)]);
    return buf_take(&text);
}

static void the_edits_of_words_lead_to_the_new_text(UNUSED void **state)
{
    unsigned seed = 1;

    for (int round = 0; round < 2000; round++) {
        int max_length = round % 200 == 0 ? 5000 : 30;
        AUTO_FREE char *old = random_text(&seed, max_length);
        AUTO_FREE char *new = random_text(&seed, max_length);
        free(mark_words(old, new));
    }
}

static void white_space_can_be_ignored(UNUSED void **state)
{
    AUTO_BUF struct buf old = bytes_of("a b\nc\nd\n");
    AUTO_BUF struct buf respaced = bytes_of("\tab\r\nc \nd");
    AUTO_BUF struct buf edited = bytes_of(" a  b\nC\n d\n");
    AUTO(comparison_clear) struct comparison first = comparison_of(&old, &respaced);
    AUTO(comparison_clear) struct comparison second = comparison_of(&old, &edited);
    AUTO_VEC struct comparison_vec both = {0};

    vec_push(&both, &first);
    vec_push(&both, &second);
    assert_ok(comparisons_run(&both, EDITS_IGNORING_SPACE));
    assert_int_equal(first.count, 0);
    assert_int_equal(second.count, 1);
    assert_memory_equal(second.edits, &((struct edit){{1, 2}, {1, 2}}), sizeof(struct edit));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changed_words_are_marked_whole),
        cmocka_unit_test(the_edits_of_words_lead_to_the_new_text),
        cmocka_unit_test(white_space_can_be_ignored),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
