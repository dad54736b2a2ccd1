#include "unit.h"

#include "lib/hash.h"
#include "lib/table.h"
#include "lib/vec.h"

struct item {
    unsigned key;
    struct table_link link;
};

/* Three keys share each hash. */
static uint64_t hash_of(unsigned key)
{
    return hash_number(key / 3);
}

static bool holds(const struct table *table, unsigned key)
{
    TABLE_MATCHES (link, table, hash_of(key)) {
        if (CONTAINER_OF(link, struct item, link)->key == key)
            return true;
    }
    return false;
}

static void a_table_grows_and_empties(UNUSED void **state)
{
    static struct item items[1000];
    struct table table = {0};
    unsigned sum = 0;

    assert_false(holds(&table, 0));
    for (unsigned key = 0; key < LENGTH(items); key++) {
        items[key].key = key;
        table_add(&table, &items[key].link, hash_of(key));
    }
    for (unsigned key = 0; key < LENGTH(items); key += 2)
        table_remove(&table, &items[key].link);
    for (unsigned key = 0; key < LENGTH(items); key++)
        assert_int_equal(holds(&table, key), key % 2);
    TABLE_EACH (link, &table)
        sum += CONTAINER_OF(link, struct item, link)->key;
    assert_int_equal(sum, 500 * 500);

    for (unsigned key = 1; key < LENGTH(items); key += 2)
        table_remove(&table, &items[key].link);
    assert_null(table.buckets);
}

/* Stored sessions depend on these hashes. */
static void hashes_never_change(UNUSED void **state)
{
    assert_int_equal(hash_string("foobar"), hash_number(UINT64_C(0x85944171f73967e8)));
    assert_int_equal(hash_number(1), UINT64_C(0xd8a77e5280806164));
}

static void a_vector_stays_terminated_while_it_is_visited(UNUSED void **state)
{
    AUTO_OWNED struct strvec vec = {0};

    assert_null(vec_pop(&vec));
    vec_push(&vec, xstrdup("99"));
    VEC_EACH (const char *, text, &vec) {
        assert_null(vec.items[vec.count]);
        if (vec.count == 50)
            break;
        vec_push(&vec, xasprintf("%ld", strtol(text, NULL, 10) - 1));
    }
    strvec_sort(&vec);
    assert_string_equal(vec.items[0], "50");
    assert_new_string(vec_pop(&vec), "99");
    assert_null(vec.items[49]);
}

static void a_buffer_is_always_a_string(UNUSED void **state)
{
    AUTO_BUF struct buf buf = {0};
    AUTO_FREE char *expected = xasprintf("%01000d", 0);

    assert_new_string(buf_take(&buf), "");
    for (int i = 0; i < 1000; i++)
        buf_add_char(&buf, '0');
    assert_new_string(buf_take(&buf), expected);
    assert_int_equal(buf.length, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_grows_and_empties),
        cmocka_unit_test(hashes_never_change),
        cmocka_unit_test(a_vector_stays_terminated_while_it_is_visited),
        cmocka_unit_test(a_buffer_is_always_a_string),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
