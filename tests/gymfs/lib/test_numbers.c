/* Sizes, durations and counts. */
#include "unit.h"

#include "lib/units.h"

typedef int parser(const char *text, uint64_t *number);

/* `expected` is the number, or the negative errno that leaves the output as it was. */
static void check(parser *parse, const char *text, int64_t expected)
{
    const uint64_t untouched = 12345;
    uint64_t number = untouched;
    int r = parse(text, &number);

    if (expected < 0 ? r != expected || number != untouched : r || number != (uint64_t)expected)
        fail_msg("'%s' gave %d and %ju, not %jd", text, r, (uintmax_t)number, (intmax_t)expected);
}

static void sizes_are_read(UNUSED void **state)
{
    check(size_parse, "0", 0);
    check(size_parse, "010", 10);
    check(size_parse, "4096B", 4096);
    check(size_parse, "512k", 512 << 10);
    check(size_parse, "10 MB", 10 << 20);
    check(size_parse, "1.5GiB", 3 << 29);
    check(size_parse, "2T", INT64_C(2) << 40);
    check(size_parse, "8192P", -ERANGE);
    check(size_parse, "0.0001K", -ERANGE);
}

static void durations_are_read(UNUSED void **state)
{
    check(duration_parse, "0", 0);
    check(duration_parse, "0s", 0);
    check(duration_parse, "30000", 30000);
    check(duration_parse, "250ms", 250);
    check(duration_parse, "90s", 90000);
    check(duration_parse, "0.3s", 300);
    check(duration_parse, "30M", 1800000);
    check(duration_parse, "10 min", 600000);
    check(duration_parse, "1.5h", 5400000);
    check(duration_parse, "1h 30m", 5400000);
    check(duration_parse, "2days", 172800000);
    check(duration_parse, "1h30", -EINVAL);
    check(duration_parse, "0.0001s", -ERANGE);
    check(duration_parse, "999999999d", -ERANGE);
}

static void counts_are_read(UNUSED void **state)
{
    check(count_parse, "010", 10);
    check(count_parse, "9223372036854775807", INT64_MAX);
    check(count_parse, "9223372036854775808", -ERANGE);
    check(count_parse, "1K", -EINVAL);
}

static void other_notations_are_refused(UNUSED void **state)
{
    static const char *const texts[] = {"",    "-1",   "+1",   "1.5", "1,5M", "1.M",
                                        "1e3", "0x10", "10MX", "M",   "1iB",  "inf"};

    for (size_t i = 0; i < LENGTH(texts); i++) {
        check(size_parse, texts[i], -EINVAL);
        check(duration_parse, texts[i], -EINVAL);
        check(count_parse, texts[i], -EINVAL);
    }
}

#define assert_text(result, expected) assert_new_string(xstrdup((result).text), expected)

static void sizes_and_durations_are_shown(UNUSED void **state)
{
    assert_text(size_format(1023), "1023 B");
    assert_text(size_format(1024), "1 KiB");
    assert_text(size_format(3 << 29), "1.5 GiB");
    assert_text(size_format(UINT64_MAX), "16384 PiB");
    assert_text(duration_format(0), "0");
    assert_text(duration_format(1500), "1500ms");
    assert_text(duration_format(90000), "90s");
    assert_text(duration_format(3600000), "1h");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read),
        cmocka_unit_test(durations_are_read),
        cmocka_unit_test(counts_are_read),
        cmocka_unit_test(other_notations_are_refused),
        cmocka_unit_test(sizes_and_durations_are_shown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
