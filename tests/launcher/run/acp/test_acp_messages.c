/* The framing of the editor's protocol, on chosen and on seeded random input, and its paths. */
#include "lib/hash.h"
#include "run/acp/allowlist.h"
#include "run/acp/rpc.h"
#include "unit.h"

#define START "{\"jsonrpc\":\"2.0\","

/*
 * What the reader makes of the input when it arrives in pieces of `step`: a line for each message.
 */
static char *digest(const char *bytes, size_t length, size_t step)
{
    struct line_reader reader = {0};
    AUTO_BUF struct buf out = {0};

    while (length > 0) {
        size_t piece = step < length ? step : length;
        length -= piece;
        for (struct rpc_message rpc; rpc_message_next(&reader, &bytes, &piece, &rpc);
             rpc_message_clear(&rpc)) {
            AUTO_JSON json_t *error =
                rpc.reason ? rpc_error(rpc.id, rpc.code, "%s", rpc.reason) : NULL;
            rpc_message_write(error ?: rpc.message, &out);
        }
    }
    buf_clear(&reader.line);
    return buf_take(&out);
}

static char *digest_text(const char *text)
{
    return digest(text, strlen(text), SIZE_MAX);
}

static void assert_digest_has(const char *text, const char *part)
{
    AUTO_FREE char *out = digest_text(text);

    assert_contains(out, part);
}

static void any_line_ending_ends_a_message(UNUSED void **state)
{
    assert_new_string(digest_text("\xef\xbb\xbf { \"method\": \"a\", \"jsonrpc\": \"2.0\" }\r\n"
                                  "\r\n\n" START "\"id\":\"x\",\"result\":null,\"type\":1}\n"),
                      START "\"method\":\"a\"}\n" START "\"id\":\"x\",\"result\":null}\n");
}

static void text_passes_through_unchanged(UNUSED void **state)
{
    assert_digest_has(START
                      "\"id\":1,\"result\":\"\\u0000 \xe2\x80\xa8 \\ud83d\\ude00 \\\\ud83d\"}\n",
                      "\"\\u0000 \\u2028 \\uD83D\\uDE00 \\\\ud83d\"");
    assert_digest_has(START "\"id\":1,\"result\":\"\\ude00\\ud83d\\ud83d\\ude00\\ud83d\"}\n",
                      "\"\\uFFFD\\uFFFD\\uD83D\\uDE00\\uFFFD\"");
}

static void a_refusal_has_the_cause_and_the_id(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"{\"id\":4,\"method\":\"a\"}\n", "\"id\":4,\"error\":{\"code\":-32600"},
        {START "\"params\":{\"id\":1},\"id\" : \"b\",\"method\":\n", "\"id\":\"b\",\"error\""},
        {START "\"id\":{},\"method\":\"a\"}\n", "\"id\":null"},
        {START "\"method\":\"a\",\"params\":{\"k\":1,\"\\u006b\":2}}\n", "same key twice"},
        {START "\"method\":\"caf\xe9\"}\n", "not JSON in UTF-8"},
        {START "\"method\":1}\n", "no name"},
        {START "\"method\":\"a\",\"params\":1}\n", "no object or array"},
        {START "\"id\":1}\n", "needs one of"},
        {START "\"result\":1}\n", "without an id"},
        {START "\"id\":1,\"error\":\"no\"}\n", "without a code"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_digest_has(cases[i][0], cases[i][1]);
}

/* A message whose parameters are `before`, `count` times; then `after`, as often. */
static void assert_repeated(const char *before, const char *after, size_t count, const char *part)
{
    AUTO_BUF struct buf line = {0};

    buf_add_string(&line, START "\"method\":\"passed\",\"params\":[");
    for (size_t i = 0; i < 2 * count; i++)
        buf_add_string(&line, i < count ? before : after);
    buf_add_string(&line, "]}\n" START "\"method\":\"next\"}\n");
    AUTO_FREE char *out = digest_text(line.data);
    assert_non_null(strstr(out, part));
    assert_non_null(strstr(out, "\"next\""));
}

static void limits_hold_and_the_next_message_is_read(UNUSED void **state)
{
    char blanks[1025] = "";

    memset(blanks, ' ', sizeof blanks - 1);
    assert_repeated("[", "]", RPC_MAX_DEPTH - 2, "passed");
    assert_repeated("[", "]", RPC_MAX_DEPTH - 1, "nested more than 100 deep");
    assert_repeated("0,", "", RPC_MAX_VALUES, "more than a million values");
    assert_repeated(blanks, "", RPC_MAX_BYTES / 1024 - 1, "passed");
    assert_repeated(blanks, "", RPC_MAX_BYTES / 1024, "larger than 32 MiB");
}

static void mutate(struct buf *input, uint64_t seed)
{
    static const char alphabet[] = "{}[]\",:\\u d8c0\n\r\xff";

    for (uint64_t i = 0; i <= seed % 4; i++) {
        uint64_t random_state = hash_number(seed * 4 + i + 1);
        input->data[random_state % input->length] =
            alphabet[(random_state >> 32) % sizeof alphabet];
    }
}

/* However it is cut, the result is the same; and what is written reads back as itself. */
static void damaged_input_reads_the_same_however_it_is_split(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 5000; seed++) {
        AUTO_BUF struct buf input = {0};
        buf_add_string(&input,
                       START "\"id\":1,\"method\":\"fs\\/a\",\"params\":{\"k\":[1.5,{}]}}\n" START
                             "\"id\":\"b\",\"result\":\"\\ud83d\\ude00 \\\\ \\\" text\"}\n");
        mutate(&input, seed);
        AUTO_FREE char *whole = digest(input.data, input.length, SIZE_MAX);
        assert_new_string(digest(input.data, input.length, 1 + seed % 7), whole);
        assert_new_string(digest_text(whole), whole);
    }
}

static void paths_move_only_within_the_project(UNUSED void **state)
{
    const struct path_map path_map = {"/real/app", "/my \xc3\xa4pp", "/tmp/v iew"};

    assert_new_string(path_map_for_agent(&path_map, "/real/app"), "/tmp/v iew");
    assert_new_string(path_map_for_editor(&path_map, "/tmp/v iew/a"), "/my \xc3\xa4pp/a");
    assert_new_string(path_map_uri_for_agent(&path_map, "file:///my%20%c3%A4pp/a%20b#L1"),
                      "file:///tmp/v%20iew/a%20b#L1");
    assert_new_string(path_map_uri_for_agent(&path_map, "file:///real/app"), "file:///tmp/v%20iew");
    assert_null(path_map_for_agent(&path_map, "/real/apple"));
    assert_null(path_map_uri_for_agent(&path_map, "file:///real/apple"));
    assert_null(path_map_uri_for_agent(&path_map, "file:///real"));
    assert_null(path_map_uri_for_agent(&path_map, "https:///real/app"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_line_ending_ends_a_message),
        cmocka_unit_test(text_passes_through_unchanged),
        cmocka_unit_test(a_refusal_has_the_cause_and_the_id),
        cmocka_unit_test(limits_hold_and_the_next_message_is_read),
        cmocka_unit_test(damaged_input_reads_the_same_however_it_is_split),
        cmocka_unit_test(paths_move_only_within_the_project),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
