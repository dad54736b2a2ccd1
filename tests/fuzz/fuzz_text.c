/*
 * The small readers of text. An input is taken as a file's name, as opencode's config, as a login
 * that the sandbox has refreshed, and as a session.json.
 */
#include "fuzz.h"
#include "lib/json.h"
#include "lib/quote.h"
#include "run/agent/config/config_file.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/config/secret_text.h"
#include "sample_session.h"

static void require_inert(const char *text)
{
    for (const char *at = text; *at; at += utf8_length(at, strnlen(at, 4))) {
        require((unsigned char)*at >= ' ' && *at != 0x7f && utf8_length(at, strnlen(at, 4)) > 0);
        require(*at != '\xc2' || (unsigned char)at[1] >= 0xa0);
    }
}

static void check_name(const char *name)
{
    AUTO_FREE char *shown = quote_name(name);
    AUTO_FREE char *word = quote_shell(name);
    AUTO_JSON json_t *object = json_object();

    require_inert(shown);
    require_inert(word);
    json_set_text(object, "path", name);
    AUTO_FREE char *again = json_get_text(object, "path");
    require(strcmp(again, name) == 0);
}

/* Strict JSON reads as it does anywhere, and comments around a text change nothing. */
static void check_jsonc(const char *text, const json_t *strict)
{
    AUTO_JSON json_t *value = jsonc_parse(text, NULL);
    AUTO_FREE char *commented = xasprintf("/* \" */ // [\n%s // ,", text);
    AUTO_JSON json_t *again = jsonc_parse(commented, NULL);

    require(!strict || json_equal(value, strict));
    require(!value || *text == '\xef' || json_equal(value, again));
}

/* What gym reads from a config, it writes so that it reads the same. A secret lies in its text. */
static void check_config(const char *text)
{
    const struct strvec no_formats = {0};
    struct regexes known = {.lines = &no_formats};
    struct text_range secret = find_secret("", text, true, &known);
    AUTO_JSON json_t *variables = config_parse(CONFIG_ENV, text, NULL);
    AUTO_JSON json_t *value = config_parse(CONFIG_TOML, text, NULL);
    AUTO_FREE char *written = value ? config_format(CONFIG_TOML, value) : NULL;
    AUTO_JSON json_t *again = value ? config_parse(CONFIG_TOML, written, NULL) : NULL;

    require(secret.start + secret.length <= strlen(text));
    secret = find_secret_in_prose(text, &known);
    require(secret.start + secret.length <= strlen(text));
    require(variables && (!again || json_equal(value, again)));
    regexes_clear(&known);
}

static void check_manifest(const struct buf *input)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_SESSION struct session *again = NULL;

    put_bytes(SAMPLE_SESSION "/session.json", input);
    if (session_open(SAMPLE_SESSION, &session) < 0)
        return;
    session_save(session);
    require(session_open(SAMPLE_SESSION, &again) == 0);
    require(*again->project == '/' && strcmp(again->project, session->project) == 0);
    require(memcmp(again->limits.max, session->limits.max, sizeof again->limits.max) == 0);
    require(again->limits.chosen == session->limits.chosen);
    for (size_t list = 0; list < PATTERN_LISTS; list++) {
        require(again->patterns[list].count == session->patterns[list].count);
        VEC_EACH (const char *, pattern, &again->patterns[list])
            require(strcmp(pattern, session->patterns[list].items[pattern_at]) == 0);
    }
}

void fuzz_one(const struct buf *input)
{
    AUTO_JSON json_t *strict = json_loads(input->data, 0, NULL);

    check_name(input->data);
    check_jsonc(input->data, strict);
    check_config(input->data);
    if (strict)
        check_manifest(input);
}
