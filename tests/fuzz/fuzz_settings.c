/* A settings file: as the project's .gym.ini, as the user's own, and as opencode-bwrap.conf. */
#include "config/settings_keys.h"
#include "config/settings_values.h"
#include "fuzz.h"
#include "lib/str.h"
#include "lib/units.h"
#include "run/gymsh/rules.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FILE_NAME "project/.gym.ini"

static const void *field_of(const struct settings *settings, const struct setting_key *key)
{
    return (const char *)settings + key->field;
}

static void check_number(const struct setting_key *key, const uint64_t *usual, const uint64_t *now)
{
    bool is_lower = *now > 0 && (*usual == 0 || *now < *usual);

    require(*now == *usual || (key->project_policy == PROJECT_TIGHTEN && is_lower));
}

static void check_switch(const struct setting_key *key, const bool *usual, const bool *now)
{
    require(*now == *usual || (key->project_policy == PROJECT_TIGHTEN && !*now));
}

static void check_list(const struct setting_key *key, const struct strvec *usual,
                       const struct strvec *now)
{
    require(now->count >= usual->count);
    for (size_t i = usual->count; i < now->count; i++) {
        require(key->project_policy == PROJECT_TIGHTEN);
        require(key->kind != KEY_PATTERNS || !starts_with(now->items[i], "!"));
    }
}

static void check_only_tightens(const struct settings *usual, const struct settings *now)
{
    require(now->mode == usual->mode && now->network == usual->network);
    require(strcmp(now->image, usual->image) == 0);
    EACH_KEY (key) {
        if (key_is_list(key))
            check_list(key, field_of(usual, key), field_of(now, key));
        else if (key->kind == KEY_SWITCH)
            check_switch(key, field_of(usual, key), field_of(now, key));
        else if (key->kind == KEY_SIZE || key->kind == KEY_COUNT || key->kind == KEY_DURATION)
            check_number(key, field_of(usual, key), field_of(now, key));
    }
}

/* What gym prints of them, and hands to gymsh, reads back as the same. */
static void check_round_trips(const struct settings *usual, const struct settings *settings)
{
    AUTO_RULES struct rules rules = {0};
    AUTO_RULES struct rules decoded = {0};
    uint64_t ms = 0;

    require(duration_parse(duration_format(settings->timeout_ms).text, &ms) == 0);
    require(ms == settings->timeout_ms);
    if (settings->block.count + settings->allow.count == usual->block.count)
        return;
    rules_from_settings(settings, &rules);
    AUTO_FREE char *text = rules_encode(&rules);
    require(rules_decode(text, &decoded) == 0 && decoded.list.count == rules.list.count);
    VEC_EACH (const struct command_rule *, rule, &decoded.list)
        require(strcmp(rule->pattern,
                       ((struct command_rule *)rules.list.items[rule_at])->pattern) == 0);
}

static int note_line(const struct settings_line *line, void *notes)
{
    AUTO_FREE char *note = xasprintf("%s\n%s\n%s\n%s\n%s\n", line->location, line->section,
                                     line->key, line->value, line->comment ?: "");

    buf_add_string(notes, note);
    return 0;
}

static void check_saved_on_windows(const struct buf *input)
{
    AUTO_BUF struct buf saved = {0};
    AUTO_BUF struct buf lines = {0};
    AUTO_BUF struct buf saved_lines = {0};

    buf_add_string(&saved, starts_with(input->data, BYTE_ORDER_MARK) ? "" : BYTE_ORDER_MARK);
    for (size_t i = 0; i < input->length; i++) {
        if (input->data[i] == '\n' && (i == 0 || input->data[i - 1] != '\r'))
            buf_add_char(&saved, '\r');
        buf_add_char(&saved, input->data[i]);
    }
    require(settings_read("file", input, note_line, &lines) ==
            settings_read("file", &saved, note_line, &saved_lines));
    require(same_bytes(&lines, &saved_lines));
}

void fuzz_one(const struct buf *input)
{
    static struct settings usual;
    AUTO_SETTINGS struct settings projects = {0};
    AUTO_SETTINGS struct settings users = {0};
    AUTO_SETTINGS struct settings bwraps = {0};

    if (usual.entries.count == 0)
        require(settings_load(NULL, &(struct settings_flags){0}, &usual) == 0);
    if (is_small(input))
        check_saved_on_windows(input);
    settings_take_bwrap_file(&bwraps, "file", input);
    put_bytes(FILE_NAME, input);
    if (settings_load("project", &(struct settings_flags){0}, &projects) < 0)
        return;
    check_only_tightens(&usual, &projects);
    if (settings_load(NULL, &(struct settings_flags){.config = FILE_NAME}, &users) == 0)
        check_round_trips(&usual, &users);
}
