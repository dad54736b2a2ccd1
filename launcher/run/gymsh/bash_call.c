#include "run/gymsh/bash_call.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/env.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

char *bash_call_script(char **arguments)
{
    bool has_script = false;

    for (; *arguments && **arguments == '-'; arguments++)
        has_script |= (*arguments)[1] != '-' && strchr(*arguments, 'c');
    return has_script ? *arguments : NULL;
}

static char *unquoted(const char *word)
{
    struct buf text = {0};
    char quote = '\0';

    for (const char *at = word; *at; at++) {
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            buf_add_char(&text, *++at);
        else if (quote ? *at == quote : *at == '\'' || *at == '"')
            quote = quote ? '\0' : *at;
        else
            buf_add_char(&text, *at);
    }
    return buf_take(&text);
}

struct regex_match {
    int count; /* of the groups, with the whole match as one; not positive if there is no match */
    size_t start; /* of the first group */
    size_t end;
    bool is_word;
};

static struct regex_match match_regex(const char *regex, const char *text)
{
    int error;
    size_t offset;
    struct regex_match match = {0};
    pcre2_code *code = *regex ? pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED,
                                              PCRE2_DOTALL, &error, &offset, NULL)
                              : NULL;

    if (!code)
        return match;
    pcre2_match_data *data = allocated(pcre2_match_data_create_from_pattern(code, NULL));
    match.count = pcre2_match(code, (PCRE2_SPTR)text, strlen(text), 0, 0, data, NULL);
    if (match.count > 1) {
        match.start = pcre2_get_ovector_pointer(data)[2];
        match.end = pcre2_get_ovector_pointer(data)[3];
        match.is_word = pcre2_substring_number_from_name(code, (PCRE2_SPTR) "word") == 1;
    }
    pcre2_match_data_free(data);
    pcre2_code_free(code);
    return match;
}

bool bash_call_is_own(const char *script, const char *own)
{
    return match_regex(own, script).count > 0;
}

struct bash_command bash_call_command(const char *script, const char *regex)
{
    struct regex_match match = match_regex(regex, script);

    if (match.count <= 1 || match.start == PCRE2_UNSET)
        match = (struct regex_match){.end = strlen(script)};
    AUTO_FREE char *group = xstrndup(script + match.start, match.end - match.start);
    return (struct bash_command){match.is_word ? unquoted(group) : TAKE_PTR(group),
                                 xstrndup(script, match.start), xstrdup(script + match.end),
                                 match.is_word};
}

void bash_command_clear(struct bash_command *command)
{
    free(command->text);
    free(command->before);
    free(command->after);
}

void remove_from_path(const char *dir)
{
    AUTO_FREE char *entries = xstrdup(getenv("PATH") ?: "");
    AUTO_BUF struct buf kept = {0};

    for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
        if (strcmp(entry, dir) != 0)
            buf_printf(&kept, ":%s", entry);
    }
    if (kept.length > 1)
        setenv("PATH", kept.data + 1, 1);
}
