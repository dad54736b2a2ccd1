#include "run/agent/config/config_file.h"

#include "config/settings_reader.h"
#include "lib/alloc.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/config/toml.h"

#define BLANKS " \t"

enum config_format config_format_of(const char *path)
{
    if (ends_with(path, ".toml"))
        return CONFIG_TOML;
    return ends_with(path, ".env") ? CONFIG_ENV : CONFIG_JSON;
}

/* Returns where the next line starts. A quoted value may have several lines. */
static const char *read_variable(const char *line, json_t *variables)
{
    line += strspn(line, BLANKS);
    line += starts_with(line, "export ") ? strlen("export ") : 0;
    line += strspn(line, BLANKS);
    AUTO_FREE char *name = xstrndup(line, strcspn(line, BLANKS "=#\r\n"));
    const char *equals = line + strlen(name) + strspn(line + strlen(name), BLANKS);

    if (*name && *equals == '=') {
        const char *start = equals + 1 + strspn(equals + 1, BLANKS);
        const char *quote = *start && strchr("\"'`", *start) ? strchr(start + 1, *start) : NULL;
        AUTO_FREE char *rest = xstrndup(equals + 1, strcspn(equals + 1, "\r\n"));
        AUTO_FREE char *value = quote ? xstrndup(start + 1, (size_t)(quote - start - 1))
                                      : settings_value(rest, VALUE_TO_COMMENT);
        json_object_set_new(variables, name, json_string(value));
        line = quote ?: line;
    }
    line += strcspn(line, "\r\n");
    return line + (*line != '\0');
}

/* The programs that read these files skip what they do not understand. */
static json_t *env_parse(const char *text)
{
    json_t *variables = allocated(json_object());

    for (const char *line = text + bom_length(text); *line;)
        line = read_variable(line, variables);
    return allocated(json_pack("{so}", "env", variables));
}

static char *env_format(json_t *variables)
{
    struct buf out = {0};

    JSON_EACH_KEY (name, variables) {
        const char *value = json_string_at(variables, name) ?: "";
        const char *quote = !strchr(value, '"') ? "\"" : !strchr(value, '\'') ? "'" : "`";
        buf_printf(&out, "%s=%s%s%s\n", name, quote, value, quote);
    }
    return buf_take(&out);
}

json_t *config_parse(enum config_format format, const char *text, json_error_t *error)
{
    if (format == CONFIG_ENV)
        return env_parse(text);
    return format == CONFIG_TOML ? toml_parse(text, error) : jsonc_parse(text, error);
}

char *config_format(enum config_format format, json_t *config)
{
    if (format == CONFIG_ENV)
        return env_format(json_object_get(config, "env"));
    return format == CONFIG_TOML ? toml_format(config)
                                 : allocated(json_dumps(config, JSON_INDENT(2)));
}
