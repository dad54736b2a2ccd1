/* No command line in here is ever run. */
#include "unit.h"

#include "lib/socket.h"
#include "run/gymsh/audit_msg.h"
#include "run/gymsh/normal_form.h"
#include "run/gymsh/syntax.h"

#include <fcntl.h>
#include <sys/socket.h>

#define HOME "/home/me"

static char *joined(const struct strvec *lines)
{
    AUTO_BUF struct buf text = {0};

    VEC_EACH (const char *, line, lines) {
        buf_add_string(&text, line_at > 0 ? "\n" : "");
        buf_add_string(&text, line);
    }
    return buf_take(&text);
}

static char *lines_of(const char *command_line, bool wants_pipes)
{
    AUTO_NORMAL_FORM struct normal_form form = {0};

    assert_int_equal(normal_form_of_line(command_line, HOME, &form), 0);
    return joined(wants_pipes ? &form.pipes : &form.actions);
}

#define assert_actions(line, expected) assert_new_string(lines_of(line, false), expected)
#define assert_pipes(line, expected) assert_new_string(lines_of(line, true), expected)

static void quotes_and_escapes_are_removed(UNUSED void **state)
{
    assert_actions("", "");
    assert_actions("  /bin/a \t'b'\"c\"\\d  $\"e\"", "a bcd e");
    assert_actions("a $'\\x41\\102\\u0043\\q'", "a ABC\\q");
    assert_actions("a \"\\n\\\\\\\"\"", "a \\n\\\"");
    assert_actions("a b\\\nc \\\n d", "a bc d");
    assert_actions("a b#c # d\ne", "a b#c\ne");
}

static void a_word_that_could_mislead_is_quoted(UNUSED void **state)
{
    assert_actions("a 'b c' '' \\| \"it's\" 'x\ny'", "a 'b c' '' '|' 'it\"s' 'x y'");
    assert_actions("a * '*' $x \"$x\" '$x' \"$*\" ${x}", "a * '*' $x $x '$x' $* ${x}");
}

static void the_home_folder_has_one_spelling(UNUSED void **state)
{
    assert_actions("a ~ $HOME \"${HOME}\"/b ${HOME:?no} /home/me/c", "a ~ ~ ~/b ~ ~/c");
    assert_actions("a '~' $HOMES /home/meg \"$HOME/b c\"", "a '~' $HOMES /home/meg '~/b c'");
}

static void lists_and_compounds_are_split(UNUSED void **state)
{
    assert_actions("a;b&c&&d||e|f|&g\nh", "a\nb\nc\nd\ne\nf\ng\nh");
    assert_actions("(a; { b; }) && ! c }", "a\nb\nc }");
    assert_actions("if a; then b; elif c\nthen d; else e; fi; f", "a\nb\nc\nd\ne\nf");
    assert_actions("for x in y do; do a; done; until b; do c; done", "a\nb\nc");
    assert_actions("a $(case x in y) b;; (z|w) c;; esac) d", "b\nc\na $() d");
    assert_actions("[[ x < y && $(a) ]]; ((x << 1))\nb", "a\nb");
    assert_actions("x=1 y[2]+=3 z=(p q) a w=4", "a w=4");
}

static void substitutions_are_commands(UNUSED void **state)
{
    assert_actions("a \"x$(b \")\")\" `c \\`d\\``", "b )\nd\nc $()\na x$() $()");
    assert_actions("a <(b) >(c)", "b\na $() $()\nc");
    assert_actions("a $(($(b) + 1))", "b\na $(())");
}

static void redirects_are_lines_of_their_own(UNUSED void **state)
{
    assert_actions("a >x 2>>y b <z 2>&1 >&- {fd}>w", "> x\n> y\n< z\n> w\na b");
    assert_actions("a 2 &>x", "> x\na 2");
}

static void here_documents_are_text(UNUSED void **state)
{
    assert_actions("a <<E; b\nx $(c)\nE\nd", "c\na\nb\nd");
    assert_actions("a <<'E'\n$(x)\nEE\nE\nb", "a\nb");
    assert_actions("a <<E $(b\nc)\nx\nE\nd", "b\nc\na $()\nd");
    assert_actions("sh <<E\na\nE", "sh\na");
}

static void wrappers_are_seen_through(UNUSED void **state)
{
    assert_actions("env -iu X Y=1 nice -n5 a -n",
                   "env -iu X Y=1 nice -n5 a -n\nnice -n5 a -n\na -n");
    assert_actions("timeout -k 1 2 a", "timeout -k 1 2 a\na");
    assert_actions("sh -ec 'a; b' c", "sh -ec 'a; b' c\na\nb");
    assert_actions("echo x y | xargs -n 1 a", "echo x y\nxargs -n 1 a\na x y");
    assert_actions("find -exec a {} + -ok b \\;", "find -exec a {} + -ok b ';'\na {}\nb");
    assert_actions("command -v a; env; sh -c", "command -v a\nenv\nsh -c");
}

static void a_pipe_joins_each_writer_to_each_later_reader(UNUSED void **state)
{
    assert_pipes("a | b 1 | c", "a | b 1\na | c\nb 1 | c");
    assert_pipes("{ a; b; } | c; d", "a | c\nb | c");
    assert_pipes("a | zsh -s", "a | zsh -s\na | sh");
    assert_pipes("eval \"$(a)\"; b \"$(c)\"", "a | sh");
}

static void a_function_that_forks_itself_is_shown(UNUSED void **state)
{
    assert_actions("f() { f 1 & }", "f 1\nf() { f 1 & }");
    assert_actions("f() { f; } & f &", "f\nf");
}

static void broken_syntax_hides_no_command(UNUSED void **state)
{
    assert_actions("a 'b; c", "a 'b; c'");
    assert_actions("a \"$(b `c", "c\nb $()\na $()");
    assert_actions(") ;; | a > ; b \\", "a\nb \\");
    assert_actions("if a; then (b", "a\nb");
}

static void an_argv_is_not_split_again(UNUSED void **state)
{
    AUTO_OWNED struct strvec argv = {0};
    AUTO_NORMAL_FORM struct normal_form form = {0};

    vec_push(&argv, xstrdup("/usr/bin/env"));
    vec_push(&argv, xstrdup("a"));
    vec_push(&argv, xstrdup("; $(b)"));
    assert_int_equal(normal_form_of_argv(&argv, NULL, &form), 0);
    assert_new_string(joined(&form.actions), "env a '; $(b)'\na '; $(b)'");
}

static int judge_repeated(const char *piece, size_t count)
{
    AUTO_BUF struct buf line = {0};
    AUTO_NORMAL_FORM struct normal_form form = {0};

    for (size_t i = 0; i < count; i++)
        buf_add_string(&line, piece);
    return normal_form_of_line(line.data, HOME, &form);
}

static void size_and_nesting_are_limited(UNUSED void **state)
{
    static const char *const openers[] = {"( ",  "$(",   "\"$(", "${",    "\"${x:-", "{ ",
                                          "if ", "f() ", "env ", "eval ", "<(",      "$(("};

    for (size_t i = 0; i < LENGTH(openers); i++) {
        assert_int_equal(judge_repeated(openers[i], MAX_NESTING / 4), 0);
        assert_int_equal(judge_repeated(openers[i], 20000), -ELOOP);
    }
    assert_int_equal(judge_repeated("a b;", 30000), 0);
    assert_int_equal(judge_repeated("a", MAX_COMMAND_LINE), 0);
    assert_int_equal(judge_repeated("a", MAX_COMMAND_LINE + 1), -E2BIG);
    assert_int_equal(judge_repeated("a|", 30000), -E2BIG);
}

static void any_text_gives_single_lines(UNUSED void **state)
{
    static const char *const pieces[] = {
        " ",     " ",    "\n",   ";",   ";;",    "&",     "|",      "(",         ")",    "((",
        "))",    "{ ",   "}",    "'",   "\"",    "`",     "\\",     "$",         "$(",   "${",
        "$'",    "<",    ">",    "<<",  "<<-",   "<<<",   "<(",     ">(",        "#",    "a",
        "a=",    "E",    "HOME", "if ", "fi ",   "for ",  "in ",    "do ",       "done", "case ",
        "esac ", "[[ ",  "]]",   "sh ", "-c ",   "env ",  "eval ",  "function ", "*",    "\xff",
        "echo ", "cat ", "-",    "su ", "trap ", "find ", "-exec ", "xargs ",    ". ",   "f()"};
    unsigned seed = 1;

    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf text = {0};
        AUTO_NORMAL_FORM struct normal_form form = {0};
        for (int count = rand_r(&seed) % 24; count >= 0; count--)
            buf_add_string(&text, pieces[(size_t)rand_r(&seed) % LENGTH(pieces)]);
        /* Of its exact size, so that a sanitizer sees a read past the end. */
        AUTO_FREE char *exact = xstrdup(text.data);
        assert_int_equal(normal_form_of_line(exact, HOME, &form), 0);
        VEC_EACH (const char *, line, &form.actions)
            assert_null(strchr(line, '\n'));
    }
}

static void a_long_text_is_cut_between_characters(UNUSED void **state)
{
    char field[8];

    AUDIT_MSG_SET(field, "1234567");
    assert_string_equal(field, "1234567");
    AUDIT_MSG_SET(field, "123\xc3\xa9xyz");
    assert_string_equal(field, "123...");
}

static void a_report_is_checked_on_arrival(UNUSED void **state)
{
    AUTO_CLOSE int dir = open(".", O_PATH);
    AUTO_CLOSE int listener = socket_listen_in(dir, SOCKET_NAME, SOCK_SEQPACKET);
    struct audit_msg sent;
    struct audit_msg got;

    memset(&sent, 'x', sizeof sent);
    AUTO_CLOSE int client = audit_msg_send(dir, &sent);
    AUTO_CLOSE int host = accept(listener, NULL, NULL);
    assert_int_equal(audit_msg_receive(host, &got), -EPROTO);
    assert_int_equal(audit_msg_receive(host, &got), -EAGAIN);

    sent.kind = AUDIT_BLOCKED;
    send(client, &sent, sizeof sent - 1, 0);
    assert_int_equal(audit_msg_receive(host, &got), -EPROTO);
    send(client, &sent, sizeof sent, 0);
    assert_int_equal(audit_msg_receive(host, &got), 0);
    assert_int_equal(strlen(got.rule), sizeof got.rule - 1);
    assert_int_equal(strlen(got.reason), sizeof got.reason - 1);
    assert_int_equal(strlen(got.command), sizeof got.command - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotes_and_escapes_are_removed),
        cmocka_unit_test(a_word_that_could_mislead_is_quoted),
        cmocka_unit_test(the_home_folder_has_one_spelling),
        cmocka_unit_test(lists_and_compounds_are_split),
        cmocka_unit_test(substitutions_are_commands),
        cmocka_unit_test(redirects_are_lines_of_their_own),
        cmocka_unit_test(here_documents_are_text),
        cmocka_unit_test(wrappers_are_seen_through),
        cmocka_unit_test(a_pipe_joins_each_writer_to_each_later_reader),
        cmocka_unit_test(a_function_that_forks_itself_is_shown),
        cmocka_unit_test(broken_syntax_hides_no_command),
        cmocka_unit_test(an_argv_is_not_split_again),
        cmocka_unit_test(size_and_nesting_are_limited),
        cmocka_unit_test(any_text_gives_single_lines),
        cmocka_unit_test(a_long_text_is_cut_between_characters),
        scratch_test(a_report_is_checked_on_arrival),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
