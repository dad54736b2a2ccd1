#include "check.h"

#include <string.h>

enum {
    RETRY_MICROSECONDS = 5000,
    MAX_RETRIES = 3000,
};

static const char *outcome(int error)
{
    return error ? strerrorname_np(error) : "success";
}

int check_call(long result, int expected_error, const char *call, const char *file, int line)
{
    int error = result < 0 ? errno : 0;

    if (error != expected_error) {
        print_error("%s: expected %s, got %s\n", call, outcome(expected_error), outcome(error));
        _fail(file, line);
    }
    return (int)result;
}

void wait_to_retry(int tries, const char *condition, const char *file, int line)
{
    if (tries == MAX_RETRIES) {
        print_error("never became true: %s\n", condition);
        _fail(file, line);
    }
    usleep(RETRY_MICROSECONDS);
}

void cannot_run(const char *reason)
{
    const char *ci = getenv("CI");

    print_error("cannot run: %s\n", reason);
    if (ci && strcmp(ci, "true") == 0)
        fail();
    skip();
}
