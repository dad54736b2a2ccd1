/* Text on its way to a terminal, a shell or JSON. */
#include "unit.h"

#include "lib/json.h"
#include "lib/quote.h"
#include "lib/suggest.h"

static void only_well_formed_utf8_has_a_length(UNUSED void **state)
{
    static const char *const malformed[] = {
        "\x80", "\xc3", "\xc3(", "\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
    };

    assert_int_equal(utf8_length("ab", 2), 1);
    assert_int_equal(utf8_length("\xc3\xa9", 2), 2);
    assert_int_equal(utf8_length("\xe2\x82\xac", 3), 3);
    assert_int_equal(utf8_length("\xe2\x82\xac", 2), 0);
    assert_int_equal(utf8_length("\xf4\x8f\xbf\xbf", 4), 4);
    for (size_t i = 0; i < LENGTH(malformed); i++)
        assert_int_equal(utf8_length(malformed[i], strlen(malformed[i])), 0);
}

static void names_are_quoted_only_where_needed(UNUSED void **state)
{
    assert_new_string(quote_name("it's caf\xc3\xa9.c"), "it's caf\xc3\xa9.c");
    assert_new_string(quote_name("a\n\"b\\"), "\"a\\n\\\"b\\\\\"");
    assert_new_string(quote_name("\033[2J\xff"), "\"\\033[2J\\377\"");
    assert_new_string(quote_name("\xc2\x9b"), "\"\\302\\233\"");
    assert_new_string(quote_name("\xe2\x80\xae\xe2\x80\xac"), "\"\\342\\200\\256\\342\\200\\254\"");
}

static void a_shell_reads_a_quoted_word_back(UNUSED void **state)
{
    static const char *const words[] = {
        "", "a b", "it's", "$HOME `id`", "*", "~", "a\\n", "a\nb", "\033\3777", "#!",
    };

    assert_new_string(quote_shell("src/a-b.c"), "src/a-b.c");
    for (size_t i = 0; i < LENGTH(words); i++) {
        AUTO_FREE char *quoted = quote_shell(words[i]);
        AUTO_FREE char *script = xasprintf("printf '<%%s>' %s", quoted);
        AUTO_FREE char *expected = xasprintf("<%s>", words[i]);
        AUTO_BUF struct buf output = {0};
        assert_int_equal(run_script(script, &output), 0);
        assert_string_equal(output.data, expected);
    }
}

static void file_contents_cannot_act_on_a_terminal(UNUSED void **state)
{
    static const char bytes[] = "a\tb\r\n\0\033\xc3\xa9\xc3";

    capture_stderr();
    print_escaped(stderr, bytes, sizeof bytes - 1);
    assert_string_equal(captured_stderr(), "a\tb\\015\n\\000\\033\xc3\xa9\\303");
}

static void json_keeps_any_bytes(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"caf\xc3\xa9\n", "caf\xc3\xa9\n", NULL}, {"\xff", "\xef\xbf\xbd", "/w=="},
        {"a\xff", "a\xef\xbf\xbd", "Yf8="},       {"\xe9 ok", "\xef\xbf\xbd ok", "6SBvaw=="},
        {"ab\xc3", "ab\xef\xbf\xbd", "YWLD"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        AUTO_JSON json_t *object = json_object();
        json_set_text(object, "path", cases[i][0]);
        const char *exact = json_string_value(json_object_get(object, "path_base64"));
        assert_string_equal(json_string_value(json_object_get(object, "path")), cases[i][1]);
        assert_string_equal(exact ? exact : "none", cases[i][2] ? cases[i][2] : "none");
        assert_new_string(json_get_text(object, "path"), cases[i][0]);
        assert_null(json_get_text(object, "from"));
    }
}

static const char *suggest(const char *typed)
{
    static const char *const known[] = {"run",     "list",       "status", "diff",
                                        "discard", "--max-disk", "--name", "--timeout"};
    struct suggestion suggestion = {.typed = typed};

    for (size_t i = 0; i < LENGTH(known); i++)
        suggestion_offer(&suggestion, known[i]);
    return suggestion.best ? suggestion.best : "nothing";
}

static void the_closest_word_is_suggested(UNUSED void **state)
{
    AUTO_FREE char *long_word = xasprintf("%1000s", "run");

    assert_string_equal(suggest("rnu"), "run");
    assert_string_equal(suggest("STATSU"), "status");
    assert_string_equal(suggest("dif"), "diff");
    assert_string_equal(suggest("disc"), "discard");
    assert_string_equal(suggest("--max_disc"), "--max-disk");
    assert_string_equal(suggest("--time"), "--timeout");
    assert_string_equal(suggest("banana"), "nothing");
    assert_string_equal(suggest(""), "nothing");
    assert_string_equal(suggest(long_word), "nothing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_well_formed_utf8_has_a_length),
        cmocka_unit_test(names_are_quoted_only_where_needed),
        cmocka_unit_test(a_shell_reads_a_quoted_word_back),
        cmocka_unit_test(file_contents_cannot_act_on_a_terminal),
        cmocka_unit_test(json_keeps_any_bytes),
        cmocka_unit_test(the_closest_word_is_suggested),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
