#include "run/net/mirror_setting.h"

#include "lib/alloc.h"
#include "lib/str.h"
#include "run/net/endpoint.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <assert.h>
#include <pcre2.h>

#define LOGIN "://\\K[^/\\s]*@"
#define QUERY "://[^\\s?\"'<]*\\K\\?[^\\s\"'<]*"
/* Bundler has a URL in upper case in a key, and XML has some that only name its schema. */
#define URL "<settings[^>]*>(*SKIP)(*FAIL)|(?-i)https?://[^\\s\"'<>,|]+"
/*
 * A long word with a digit; a UUID in a URL's path; a shorter word of both cases; or one with
 * dashes that changes between the cases and digits more often than a name does.
 */
#define RANDOM_WORD                                                                                \
    "(?-i)(?<![^\\W_])(?=[^\\W_]*\\d)[^\\W_]{20}"                                                  \
    "|://\\S*/[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"                             \
    "|/(?=\\w*[a-z])(?=\\w*[A-Z])(?=\\w*\\d)\\w{16,}+(?![.-])"                                     \
    "|/"                                                                                           \
    "(?=[\\w-]{16})(?=[\\w-]*[A-Z])(?>[\\w-]*?(?:[a-z](?=[A-Z])|[a-zA-Z](?=\\d)|\\d(?=[a-zA-Z])))" \
    "{5}"
#define SECRET_NAME "token|key|pass|secret|auth"

/* The matches of a regex, one after another. Case does not count, and ^ is a line's start. */
struct regex_scan {
    pcre2_code *code;
    pcre2_match_data *data;
    const char *text;
    size_t start;
    size_t end;
};

#define AUTO_SCAN AUTO(scan_clear)

static struct regex_scan scan_begin(const char *regex, const char *text)
{
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED,
                                     PCRE2_CASELESS | PCRE2_MULTILINE, &error, &offset, NULL);

    assert(code);
    return (struct regex_scan){code, pcre2_match_data_create_from_pattern(code, NULL), text, 0, 0};
}

static bool scan_next(struct regex_scan *scan)
{
    if (pcre2_match(scan->code, (PCRE2_SPTR)scan->text, PCRE2_ZERO_TERMINATED, scan->end,
                    PCRE2_NOTEMPTY, scan->data, NULL) < 0)
        return false;
    scan->start = pcre2_get_ovector_pointer(scan->data)[0];
    scan->end = pcre2_get_ovector_pointer(scan->data)[1];
    return true;
}

static char *scan_copy(const struct regex_scan *scan)
{
    return xstrndup(scan->text + scan->start, scan->end - scan->start);
}

static void scan_clear(struct regex_scan *scan)
{
    pcre2_match_data_free(scan->data);
    pcre2_code_free(scan->code);
}

static bool matches(const char *regex, const char *text)
{
    AUTO_SCAN struct regex_scan scan = scan_begin(regex, text);

    return scan_next(&scan);
}

/* npm and Yarn write ${NAME}, and Maven ${env.NAME}. One that names a secret stays as it is. */
static void add_expanded(struct buf *out, const char *text)
{
    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));) {
        const char *start = open + strlen(starts_with(open, "${env.") ? "${env." : "${");
        AUTO_FREE char *name = xstrndup(start, strcspn(start, "?:-}"));
        const char *value = matches(SECRET_NAME, name) ? NULL : getenv(name);
        buf_add(out, text, (size_t)((value ? open : close + 1) - text));
        buf_add_string(out, value ?: "");
        text = close + 1;
    }
    buf_add_line(out, text);
}

void mirror_keep_parts(const char *regex, struct buf *text, struct buf *kept)
{
    if (text->length == 0)
        return;
    buf_crlf_to_lf(text);
    AUTO_SCAN struct regex_scan scan = scan_begin(regex, text->data + bom_length(text->data));
    while (scan_next(&scan)) {
        AUTO_FREE char *part = scan_copy(&scan);
        add_expanded(kept, part);
    }
}

static char *without_matches(const char *regex, const char *text)
{
    struct buf out = {0};
    AUTO_SCAN struct regex_scan scan = scan_begin(regex, text);
    size_t done = 0;

    for (; scan_next(&scan); done = scan.end)
        buf_add(&out, text + done, scan.start - done);
    buf_add_string(&out, text + done);
    return buf_take(&out);
}

char *urls_without_credentials(const char *text)
{
    AUTO_FREE char *without_logins = without_matches(LOGIN, text);

    return without_matches(QUERY, without_logins);
}

bool has_random_word(const char *text)
{
    return matches(RANDOM_WORD, text);
}

/* Where the last match starts; beyond the text if there is none. */
static size_t last_match(const char *regex, const char *text)
{
    AUTO_SCAN struct regex_scan scan = scan_begin(regex, text);
    size_t start = SIZE_MAX;

    while (scan_next(&scan))
        start = scan.start;
    return start;
}

struct mirror_setting *mirror_setting_new(const char *origin, const char *text,
                                          const char *replaces)
{
    struct mirror_setting *setting = NEW(struct mirror_setting, .origin = xstrdup(origin));
    AUTO_FREE char *clean = urls_without_credentials(text);
    AUTO_SCAN struct regex_scan scan = scan_begin(URL, clean);
    size_t replacing = last_match(replaces, clean);
    bool is_safe = true;

    while (scan_next(&scan)) {
        AUTO_FREE char *found = scan_copy(&scan);
        struct url url;
        /* What is no URL may be the start of a password that has a blank or a slash in it. */
        bool is_url = url_parse(found, &url);
        is_safe &= is_url && !strstr(found, "${");
        /* Maven blocks a repository with a mirror at this address. */
        if (!is_url || strcmp(url.endpoint.host, "0.0.0.0") == 0)
            continue;
        if (!setting->replacement && scan.start >= replacing)
            setting->replacement = found;
        vec_push(&setting->urls, TAKE_PTR(found));
    }
    setting->text = is_safe && !has_random_word(clean) ? TAKE_PTR(clean) : NULL;
    return setting;
}

void mirror_setting_clear(struct mirror_setting *setting)
{
    free(setting->origin);
    vec_free_items(&setting->places);
    free(setting->text);
    vec_free_items(&setting->urls);
}
