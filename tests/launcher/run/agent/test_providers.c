/* Which hosts the user's opencode settings allow. Nothing here connects. */
#include "unit.h"

#include "run/agent/config/jsonc.h"
#include "run/agent/opencode/providers.h"

#define CONFIG ".config/opencode/"
#define NO_ENV ((const char *[]){NULL})
#define ENV(...) ((const char *[]){__VA_ARGS__, NULL})
#define SERVER(url) "{\"provider\": {\"mine\": {\"options\": {\"baseURL\": \"" url "\"}}}}"
#define provider_test(test) cmocka_unit_test_setup_teardown(test, enter_bare_home, leave_scratch)

/* Whoever runs the tests may have keys of their own set. */
static int enter_bare_home(void **state)
{
    AUTO_OWNED struct strvec names = {0};

    for (char **entry = environ; *entry; entry++)
        vec_push(&names, xstrndup(*entry, strcspn(*entry, "=")));
    VEC_EACH (const char *, name, &names) {
        if (!strstr(name, "CMOCKA") && strcmp(name, "TMPDIR") != 0)
            unsetenv(name);
    }
    return enter_scratch(state);
}

static struct strvec env_of(const char **entries)
{
    struct strvec env = {0};

    for (; *entries; entries++)
        vec_push(&env, xstrdup(*entries));
    return env;
}

/* The rules, with "!" before a configured one. */
static char *hosts(const char **entries, const char *logins_text)
{
    AUTO_OWNED struct strvec env = env_of(entries);
    AUTO_JSON json_t *logins = jsonc_parse(logins_text, NULL);
    AUTO_NET_POLICY struct net_policy policy = {0};
    struct buf out = {0};

    providers_allow(&policy, &(struct provider_inputs){.env = &env, .logins = logins});
    VEC_EACH (const struct net_rule *, rule, &policy.allowed) {
        buf_add_string(&out, out.length ? " " : "");
        buf_add_string(&out, rule->configured ? "!" : "");
        buf_add_string(&out, endpoint_format(&rule->endpoint).text);
    }
    return buf_take(&out);
}

static char *missing(const char **entries, const char *logins_text)
{
    AUTO_OWNED struct strvec env = env_of(entries);
    AUTO_JSON json_t *logins = jsonc_parse(logins_text, NULL);
    char *name =
        providers_missing_variable(&(struct provider_inputs){.env = &env, .logins = logins});

    return name ? name : xstrdup("");
}

static void comments_commas_and_a_bom_are_read(UNUSED void **state)
{
    AUTO_JSON json_t *value =
        jsonc_parse("\xef\xbb\xbf{ // \"\r\n\"a\": [\"//\\\",]\", /* ] */ ], }", NULL);
    json_error_t error;

    assert_new_string(json_dumps(value, JSON_COMPACT), "{\"a\":[\"//\\\",]\"]}");
    assert_null(jsonc_parse("/*\n*/ {\n oops }", &error));
    assert_int_equal(error.line, 3);
}

static void the_default_provider_is_opencodes_whatever_the_project_says(UNUSED void **state)
{
    put_file("project/opencode.json", SERVER("https://project.test"));
    put_file("project/.opencode/opencode.json", SERVER("https://project.test"));
    assert_ok(chdir("project"));
    setenv("ANTHROPIC_API_KEY", "not forwarded", 1);
    assert_new_string(hosts(NO_ENV, ""), "opencode.ai:443");
}

static void logins_and_forwarded_keys_count_unless_switched_off(UNUSED void **state)
{
    const char *login = "{\"openai\": {\"type\": \"oauth\"}}";

    assert_new_string(hosts(ENV("GROQ_API_KEY=k"), login),
                      "api.openai.com:443 auth.openai.com:443 chatgpt.com:443 api.groq.com:443");
    put_file(CONFIG "opencode.json", "{\"disabled_providers\": [\"openai\"]}");
    assert_new_string(hosts(ENV("GROQ_API_KEY=k"), login), "api.groq.com:443");
    put_file(CONFIG "opencode.json", "{\"enabled_providers\": []}");
    assert_new_string(hosts(ENV("GROQ_API_KEY=k"), login), "");
}

static void later_configs_win(UNUSED void **state)
{
    put_file(CONFIG "opencode.json", SERVER("https://a.test/v1"));
    put_file(CONFIG "opencode.jsonc", SERVER("http://localhost:11434/v1"));
    assert_new_string(hosts(NO_ENV, ""), "!localhost:11434");
    put_file(CONFIG "opencode.bwrap.json", "{\"model\": \"anthropic/m\"}");
    assert_new_string(hosts(NO_ENV, ""), "api.anthropic.com:443");
    put_file(CONFIG "opencode.bwrap.json", "");
    put_file("other.json", SERVER("{file:url}"));
    put_file("url", "https://b.test\n");
    setenv("OPENCODE_CONFIG", "other.json", 1);
    assert_new_string(hosts(NO_ENV, ""), "!b.test:443");
    setenv("OPENCODE_CONFIG_CONTENT", SERVER("https://c.test:8443"), 1);
    assert_new_string(hosts(NO_ENV, ""), "!c.test:8443");
}

static void a_url_may_come_from_a_forwarded_variable(UNUSED void **state)
{
    put_file(CONFIG "opencode.json", SERVER("{env:URL}/v1"));
    assert_new_string(hosts(ENV("URL=https://a.test"), ""), "!a.test:443");
    setenv("URL", "https://a.test", 1);
    capture_stderr();
    AUTO_FREE char *none = hosts(NO_ENV, "");
    const char *warning = captured_stderr();
    assert_contains(warning, "add --env URL");
    assert_string_equal(none, "");
}

static void other_providers_are_found_in_the_cached_list(UNUSED void **state)
{
    put_file(".cache/opencode/models.json",
             "{\"rare\": {\"env\": [\"RARE_KEY\"], \"api\": \"https://rare.test/v1\"},"
             " \"own\": {\"env\": [], \"api\": \"https://${OWN_HOST}/v1\"}}");
    assert_new_string(hosts(ENV("RARE_KEY=k"), ""), "rare.test:443");
    assert_new_string(hosts(ENV("OWN_HOST=own.test"), "{\"own\": {}}"), "!own.test:443");
}

static void a_key_that_stays_outside_is_named_if_it_is_the_only_one(UNUSED void **state)
{
    setenv("GITHUB_TOKEN", "t", 1);
    assert_new_string(missing(NO_ENV, ""), "");
    setenv("OPENAI_API_KEY", "k", 1);
    assert_new_string(missing(NO_ENV, ""), "OPENAI_API_KEY");
    assert_new_string(missing(ENV("OPENAI_API_KEY=k"), ""), "");
    assert_new_string(missing(NO_ENV, "{\"anthropic\": {}}"), "");
    put_file(CONFIG "opencode.json",
             "{\"provider\": {\"mine\": {\"options\": {\"apiKey\": \"{env:MINE}\"}}}}");
    setenv("MINE", "k", 1);
    assert_new_string(missing(NO_ENV, ""), "MINE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_commas_and_a_bom_are_read),
        provider_test(the_default_provider_is_opencodes_whatever_the_project_says),
        provider_test(logins_and_forwarded_keys_count_unless_switched_off),
        provider_test(later_configs_win),
        provider_test(a_url_may_come_from_a_forwarded_variable),
        provider_test(other_providers_are_found_in_the_cached_list),
        provider_test(a_key_that_stays_outside_is_named_if_it_is_the_only_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
