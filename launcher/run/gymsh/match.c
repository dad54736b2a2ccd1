#include "run/gymsh/match.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "run/gymsh/normal_form.h"
#include "run/gymsh/syntax.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>
#include <sys/param.h>

enum {
    /* PCRE2's own limit starts anew for each line, rule and offset. This one is for all of them. */
    MAX_STEPS = 50 * 1000 * 1000,
    BYTES_IN_A_STEP = 16,
    MATCH_LIMIT = 10 * 1000 * 1000,
    DEPTH_LIMIT = 1000 * 1000,
    HEAP_LIMIT_KIB = 256 * 1024,
    MAX_SHOWN_MATCH = 200,
};

struct matcher {
    const struct rules *rules;
    pcre2_code **codes; /* one for each rule; NULL if it does not compile */
    pcre2_match_context *limits;
    pcre2_match_data *data;
    size_t steps;
    size_t position; /* in the line, at the last step */
};

static bool spend_step(struct matcher *matcher, size_t bytes)
{
    matcher->steps += 1 + bytes / BYTES_IN_A_STEP;
    return matcher->steps <= MAX_STEPS;
}

/* PCRE2 calls this before each item of a regex. One item can pass over much of the line. */
static int count_step(pcre2_callout_block *block, void *context)
{
    struct matcher *matcher = context;
    size_t from = matcher->position;

    matcher->position = block->current_position;
    return spend_step(matcher, MAX(from, matcher->position) - MIN(from, matcher->position))
               ? 0
               : PCRE2_ERROR_MATCHLIMIT;
}

/* Callouts make a regex several times as large, which one of many kilobytes has no room for. */
static pcre2_code *compile(const char *pattern)
{
    PCRE2_SPTR text = (PCRE2_SPTR)pattern;
    PCRE2_SIZE offset;
    int error;

    return pcre2_compile(text, strlen(pattern), PCRE2_AUTO_CALLOUT, &error, &offset, NULL)
               ?: pcre2_compile(text, strlen(pattern), 0, &error, &offset, NULL);
}

/* Returns 1 or 0; negative if PCRE2 gave up. */
static int match(struct matcher *matcher, size_t index, const char *line)
{
    size_t length = strlen(line);

    matcher->position = 0;
    if (!spend_step(matcher, length))
        return PCRE2_ERROR_MATCHLIMIT;
    int r = pcre2_match(matcher->codes[index], (PCRE2_SPTR)line, length, 0, 0, matcher->data,
                        matcher->limits);
    if (r == PCRE2_ERROR_NOMATCH)
        return 0;
    return r < 0 ? r : 1;
}

/* Otherwise `allow = ^curl` would also let curl be piped into a shell. */
static bool is_about_pipes(const struct command_rule *rule)
{
    return strstr(rule->pattern, "\\|") || strstr(rule->pattern, "[|]");
}

static bool is_allowed(struct matcher *matcher, const struct command_rule *block, const char *line,
                       bool is_pipe)
{
    VEC_EACH (const struct command_rule *, rule, &matcher->rules->list) {
        if (rule->allows && rule->rank >= block->rank && (!is_pipe || is_about_pipes(rule)) &&
            match(matcher, rule_at, line) > 0)
            return true;
    }
    return false;
}

static char *shortened(const char *line)
{
    size_t length = utf8_prefix(line, MAX_SHOWN_MATCH);

    return xasprintf("%.*s%s", (int)length, line, line[length] ? "..." : "");
}

static bool blocks(struct matcher *matcher, const char *line, bool is_pipe, struct denial *denial)
{
    VEC_EACH (const struct command_rule *, rule, &matcher->rules->list) {
        if (rule->allows || (is_pipe && !is_about_pipes(rule)))
            continue;
        int r = match(matcher, rule_at, line);
        if (r == 0 || is_allowed(matcher, rule, line, is_pipe))
            continue;
        *denial = (struct denial){
            .rule = xstrdup(rule->name),
            .reason = xstrdup(r > 0 ? rule->reason
                                    : "its regex takes too long on this command; shorten the "
                                      "command, or simplify the regex"),
            .origin = xstrdup(rule->origin),
            .match = shortened(line),
        };
        return true;
    }
    return false;
}

/* `error` is the result of making the normal form. */
static bool deny_form(const struct rules *rules, const struct normal_form *form, int error,
                      struct denial *denial)
{
    if (error < 0) {
        denial->rule = xstrdup("too-complex");
        denial->reason =
            error == -ELOOP
                ? xasprintf("it nests more than %d levels deep; split it up", MAX_NESTING)
                : xstrdup("it is too large to check; split it up");
        return true;
    }

    AUTO_FREE pcre2_code **codes = xzalloc(rules->list.count * sizeof *codes);
    struct matcher matcher = {.rules = rules,
                              .codes = codes,
                              .limits = allocated(pcre2_match_context_create(NULL)),
                              .data = allocated(pcre2_match_data_create(1, NULL))};
    pcre2_set_callout(matcher.limits, count_step, &matcher);
    pcre2_set_match_limit(matcher.limits, MATCH_LIMIT);
    pcre2_set_depth_limit(matcher.limits, DEPTH_LIMIT);
    pcre2_set_heap_limit(matcher.limits, HEAP_LIMIT_KIB);
    VEC_EACH (const struct command_rule *, rule, &rules->list)
        codes[rule_at] = compile(rule->pattern);

    bool is_denied = false;
    VEC_EACH (const char *, line, &form->actions)
        is_denied = is_denied || blocks(&matcher, line, false, denial);
    VEC_EACH (const char *, line, &form->pipes)
        is_denied = is_denied || blocks(&matcher, line, true, denial);

    for (size_t i = 0; i < rules->list.count; i++)
        pcre2_code_free(codes[i]);
    pcre2_match_context_free(matcher.limits);
    pcre2_match_data_free(matcher.data);
    return is_denied;
}

bool rules_deny_line(const struct rules *rules, const char *line, struct denial *denial)
{
    AUTO_NORMAL_FORM struct normal_form form = {0};

    if (!rules->shell_enabled) {
        denial->rule = xstrdup("bash-disabled");
        denial->reason = xstrdup("the settings turn all commands off ([bash] enabled = false)");
        return true;
    }
    int r = normal_form_of_line(line, rules->home, &form);
    return deny_form(rules, &form, r, denial);
}

bool rules_deny_argv(const struct rules *rules, const struct strvec *argv, struct denial *denial)
{
    AUTO_NORMAL_FORM struct normal_form form = {0};
    int r = normal_form_of_argv(argv, rules->home, &form);

    return deny_form(rules, &form, r, denial);
}

char *denial_describe(const struct denial *denial)
{
    if (!denial->origin)
        return xasprintf("blocked by the rule %s: %s", denial->rule, denial->reason);
    return xasprintf("blocked by the rule %s: %s\n  matched: %s\n  set at:  %s", denial->rule,
                     denial->reason, denial->match, denial->origin);
}

void denial_clear(struct denial *denial)
{
    free(TAKE_PTR(denial->rule));
    free(TAKE_PTR(denial->reason));
    free(TAKE_PTR(denial->origin));
    free(TAKE_PTR(denial->match));
}
