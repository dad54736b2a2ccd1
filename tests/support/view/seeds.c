#include "seeds.h"

#include "lib/alloc.h"
#include "lib/vec.h"

#include <string.h>

#define NAME_PREFIX "seed "

unsigned quick_or_soak(unsigned quick, unsigned soak)
{
    const char *wanted = getenv("SOAK");

    return wanted && strcmp(wanted, "1") == 0 ? soak : quick;
}

static struct strvec test_names(unsigned count)
{
    const char *given = getenv("SEEDS");
    struct strvec names = {0};

    for (unsigned seed = 1; !given && seed <= count; seed++)
        vec_push(&names, xasprintf(NAME_PREFIX "%u", seed));
    for (char *end; given; given = end) {
        unsigned long long seed = strtoull(given, &end, 10);
        if (end == given)
            break;
        vec_push(&names, xasprintf(NAME_PREFIX "%llu", seed));
    }
    return names;
}

int run_for_seeds(const struct CMUnitTest *test, unsigned count)
{
    AUTO_OWNED struct strvec names = test_names(count);
    AUTO_FREE struct CMUnitTest *tests = xreallocarray(NULL, names.count, sizeof *tests);

    VEC_EACH (char *, name, &names) {
        tests[name_at] = *test;
        tests[name_at].name = name;
        tests[name_at].initial_state = name;
    }
    return names.count == 0 || _cmocka_run_group_tests(test->name, tests, names.count, NULL, NULL);
}

uint64_t seed_of(void **state)
{
    return strtoull((const char *)*state + strlen(NAME_PREFIX), NULL, 10);
}
