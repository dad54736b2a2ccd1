/* Which requests a credential with a header and paths of its own covers. */
#include "unit.h"

#include "lib/alloc.h"
#include "lib/str.h"
#include "run/keys/jwt.h"
#include "run/keys/request_check.h"

enum outcome {
    REFUSED,
    PASSED,
    FILLED,
};

/* `header` is the name of one that gets the placeholder, or NULL. */
static enum outcome outcome_of(const char *request_line, const char *header, bool is_allowed)
{
    const struct key_route route = {{"api.test", HTTPS_PORT}, .is_secure = true, is_allowed};
    AUTO_CREDENTIALS struct credential_vec credentials = {0};
    AUTO_OWNED struct strvec requests = {0};
    AUTO_HTTP_REQUEST struct http_request request = {0};
    AUTO_CHECKED_REQUEST struct checked_request checked = {0};
    struct credential *credential = credentials_add(&credentials, "test", "the-secret");
    AUTO_FREE char *head = xasprintf("%s HTTP/1.1\r\nHost: api.test\r\n%s: %s\r\n\r\n",
                                     request_line, header ?: "X-Note", credential->placeholder);

    vec_push(&requests, xstrdup("POST /v1/messages"));
    vec_push(&requests, xstrdup("POST /model/*/invoke"));
    credential_add_use(credential, "https://api.test", "x-api-key", &requests);
    if (http_request_parse_direct(head, strlen(head), &request) != REQUEST_COMPLETE)
        return REFUSED;
    request_check(&credentials, &route, &request, &checked);
    if (checked.refusal)
        return REFUSED;
    return checked.placeholders.count > 0 ? FILLED : PASSED;
}

static void a_placeholder_counts_in_its_own_header_alone(UNUSED void **state)
{
    assert_int_equal(outcome_of("POST /v1/messages?beta=true", "X-API-Key", false), FILLED);
    assert_int_equal(outcome_of("POST /v1/messages", "Authorization", false), REFUSED);
    assert_int_equal(outcome_of("POST /v1/messages", NULL, false), PASSED);
}

static void other_paths_never_get_the_secret(UNUSED void **state)
{
    static const char *const others[] = {
        "GET /v1/messages",
        "POST /v1/files",
        "POST /v1/messages/../files",
        "POST /model/../v1/files;/invoke",
        "POST /model/%2e%2e/keys%3f/invoke",
        "POST /model/%252e%252e/invoke",
        "POST /model/a%00/invoke",
        "POST /model/a\\b/invoke",
        "POST /model/keys#/invoke",
        "POST /model/keys?/invoke",
        "POST https://other.test/v1/messages",
    };

    assert_int_equal(outcome_of("POST /model/arn%3Aa%2Fb/invoke", "x-api-key", false), FILLED);
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_int_equal(outcome_of(others[i], "x-api-key", true), REFUSED);
}

static void without_a_credential_other_paths_need_an_allowed_host(UNUSED void **state)
{
    assert_int_equal(outcome_of("GET /docs", NULL, false), REFUSED);
    assert_int_equal(outcome_of("GET /docs", NULL, true), PASSED);
}

static void a_placeholder_has_the_shape_of_its_secret(UNUSED void **state)
{
    AUTO_CREDENTIALS struct credential_vec all = {0};
    const char *jwt = "eyJhbGciOiJub25lIn0.eyJleHAiOjEsImEiOiI_Pj4ifQ.c2lnbmF0dXJl";
    const char *for_jwt = credentials_add(&all, "login", jwt)->placeholder;
    const char *for_key = credentials_add(&all, "key", "sk-ant-oat01-private")->placeholder;
    AUTO_JSON json_t *claims = jwt_claims(for_jwt);

    assert_string_equal(json_string_at(claims, "a"), "?>>");
    assert_true(json_get_count(claims, "exp") > (uint64_t)time(NULL));
    assert_null(strstr(for_jwt, "c2lnbmF0dXJl"));
    assert_true(starts_with(for_key, "sk-ant-oat01-") && !strstr(for_key, "private"));
    assert_string_equal(credentials_add(&all, "again", jwt)->placeholder, for_jwt);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_placeholder_counts_in_its_own_header_alone),
        cmocka_unit_test(other_paths_never_get_the_secret),
        cmocka_unit_test(without_a_credential_other_paths_need_an_allowed_host),
        cmocka_unit_test(a_placeholder_has_the_shape_of_its_secret),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
