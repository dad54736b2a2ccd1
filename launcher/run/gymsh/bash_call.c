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

/* The first group, or "" if the regex has none. NULL unless it matches. */
static char *first_group(const char *regex, const char *text)
{
    int error;
    size_t offset;
    pcre2_code *code = *regex ? pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED,
                                              PCRE2_DOTALL, &error, &offset, NULL)
                              : NULL;

    if (!code)
        return NULL;
    pcre2_match_data *data = allocated(pcre2_match_data_create_from_pattern(code, NULL));
    int count = pcre2_match(code, (PCRE2_SPTR)text, strlen(text), 0, 0, data, NULL);
    const size_t *ends = pcre2_get_ovector_pointer(data);
    AUTO_FREE char *group = count > 1   ? xstrndup(text + ends[2], ends[3] - ends[2])
                            : count > 0 ? xstrdup("")
                                        : NULL;
    bool is_word = pcre2_substring_number_from_name(code, (PCRE2_SPTR) "word") == 1;
    pcre2_match_data_free(data);
    pcre2_code_free(code);
    return group && is_word ? unquoted(group) : TAKE_PTR(group);
}

char *bash_call_command(const char *script, const char *own, const char *command)
{
    AUTO_FREE char *own_match = first_group(own, script);

    return own_match ? NULL : first_group(command, script) ?: xstrdup(script);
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
