/* Which hosts the user's opencode settings allow. Nothing here connects. */
#include "unit.h"

#include "run/agent/config/jsonc.h"
#include "run/agent/opencode/providers.h"

#define CONFIG ".config/opencode/"
#define NO_ENV ((const char *[]){NULL})
#define ENV(...) ((const char *[]){__VA_ARGS__, NULL})
#define SERVER(url) "{\"provider\": {\"mine\": {\"options\": {\"baseURL\": \"" url "\"}}}}"
#define KEY_LOGIN "{\"type\": \"api\", \"key\": \"k\"}"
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

/* The hosts, with "!" before one that has a credential. `entries` are what --env has given. */
static char *hosts(const char **entries, const char *logins)
{
    AUTO_SPEC struct sandbox_spec spec = {0};
    const struct settings settings = {0};
    AUTO_USER_SETUP struct user_setup setup = {{&spec, .settings = &settings}, .major = 1};
    AUTO_OWNED struct strvec names = {0};
    struct buf out = {0};

    for (; *entries; entries++)
        spec_put_env(&spec, *entries);
    put_file(".local/share/opencode/auth.json", logins);
    setup.config = user_config_load(&spec.env);
    providers_add(&setup, NULL);
    VEC_EACH (const struct net_rule *, rule, &spec.net.allowed)
        vec_push(&names, xstrdup(endpoint_format(&rule->endpoint).text));
    VEC_EACH (const struct credential *, credential, &spec.credentials) {
        VEC_EACH (const struct credential_use *, use, &credential->uses)
            vec_push(&names, xasprintf("!%s", endpoint_format(&use->endpoint).text));
    }
    strvec_sort_unique(&names);
    VEC_EACH (const char *, name, &names)
        buf_printf(&out, "%s%s", name_at > 0 ? " " : "", name);
    return buf_take(&out);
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
    assert_new_string(hosts(NO_ENV, ""), "opencode.ai:443");
}

static void logins_and_keys_count_unless_switched_off(UNUSED void **state)
{
    const char *login = "{\"openai\": {\"type\": \"oauth\", \"access\": \"a\"}}";

    assert_new_string(hosts(ENV("GROQ_API_KEY=k"), login), "!api.groq.com:443 !chatgpt.com:443");
    put_file(CONFIG "opencode.json", "{\"disabled_providers\": [\"openai\"]}");
    assert_new_string(hosts(ENV("GROQ_API_KEY=k"), login), "!api.groq.com:443");
    put_file(CONFIG "opencode.json", "{\"enabled_providers\": []}");
    assert_new_string(hosts(ENV("GROQ_API_KEY=k"), login), "");
}

static void later_configs_win(UNUSED void **state)
{
    put_file(CONFIG "opencode.json", SERVER("https://a.test/v1"));
    put_file(CONFIG "opencode.jsonc", SERVER("http://localhost:11434/v1"));
    assert_new_string(hosts(NO_ENV, ""), "localhost:11434");
    put_file(CONFIG "opencode.bwrap.json", "{\"model\": \"anthropic/m\"}");
    assert_new_string(hosts(NO_ENV, ""), "api.anthropic.com:443");
    put_file(CONFIG "opencode.bwrap.json", "");
    put_file("other.json", SERVER("{file:url}"));
    put_file("url", "https://b.test\n");
    setenv("OPENCODE_CONFIG", "other.json", 1);
    assert_new_string(hosts(NO_ENV, ""), "b.test:443");
    setenv("OPENCODE_CONFIG_CONTENT", SERVER("https://c.test:8443"), 1);
    assert_new_string(hosts(NO_ENV, ""), "c.test:8443");
}

static void a_url_may_come_from_a_variable(UNUSED void **state)
{
    put_file(CONFIG "opencode.json", SERVER("{env:URL}/v1"));
    setenv("URL", "https://a.test", 1);
    assert_new_string(hosts(NO_ENV, ""), "a.test:443");
    assert_new_string(hosts(ENV("URL=https://b.test"), ""), "b.test:443");
}

static void a_key_goes_where_the_users_variables_send_it(UNUSED void **state)
{
    setenv("OPENAI_API_KEY", "k", 1);
    assert_new_string(hosts(NO_ENV, ""), "!api.openai.com:443");
    setenv("OPENAI_BASE_URL", "http://gateway.test/v1", 1);
    assert_new_string(hosts(NO_ENV, ""), "!gateway.test:80");
}

static void a_general_token_counts_once_its_provider_is_chosen(UNUSED void **state)
{
    setenv("HF_TOKEN", "t", 1);
    assert_new_string(hosts(NO_ENV, ""), "opencode.ai:443");
    assert_new_string(hosts(ENV("HF_TOKEN=t"), ""), "router.huggingface.co:443");
    put_file(CONFIG "opencode.json", "{\"model\": \"huggingface/m\"}");
    assert_new_string(hosts(NO_ENV, ""), "!router.huggingface.co:443");
}

static void a_logins_metadata_fills_the_blanks(UNUSED void **state)
{
    assert_new_string(hosts(NO_ENV, "{\"snowflake-cortex\": {\"type\": \"api\", \"key\": \"k\", "
                                    "\"metadata\": {\"account\": \"me\"}}}"),
                      "!me.snowflakecomputing.com:443");
    assert_new_string(hosts(NO_ENV, "{\"cloudflare-workers-ai\": " KEY_LOGIN "}"),
                      "!api.cloudflare.com:443");
}

static void other_providers_are_found_in_the_cached_list(UNUSED void **state)
{
    put_file(".cache/opencode/models.json",
             "{\"rare\": {\"env\": [\"RARE_KEY\"], \"api\": \"https://rare.test/v1\","
             "  \"models\": {\"m\": {\"provider\": {\"api\": \"https://model.test\"}}}},"
             " \"own\": {\"env\": [], \"api\": \"https://${OWN_HOST}/v1\"}}");
    assert_new_string(hosts(ENV("RARE_KEY=k"), ""), "!model.test:443 !rare.test:443");
    setenv("OWN_HOST", "own.test", 1);
    assert_new_string(hosts(NO_ENV, "{\"own\": " KEY_LOGIN "}"), "!own.test:443");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_commas_and_a_bom_are_read),
        provider_test(the_default_provider_is_opencodes_whatever_the_project_says),
        provider_test(logins_and_keys_count_unless_switched_off),
        provider_test(later_configs_win),
        provider_test(a_url_may_come_from_a_variable),
        provider_test(a_key_goes_where_the_users_variables_send_it),
        provider_test(a_general_token_counts_once_its_provider_is_chosen),
        provider_test(a_logins_metadata_fills_the_blanks),
        provider_test(other_providers_are_found_in_the_cached_list),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
