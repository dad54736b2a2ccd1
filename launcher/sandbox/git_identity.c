#include "sandbox/git_identity.h"

#include "git/run.h"

#include <string.h>

static void add_setting(struct buf *config, const char *key, const char *value)
{
    if (!value)
        return;
    buf_add_string(config, key);
    buf_add_string(config, " = \"");
    for (; *value; value++) {
        if (strchr("\"\\\n", *value))
            buf_add_char(config, '\\');
        buf_add(config, *value == '\n' ? "n" : value, 1);
    }
    buf_add_string(config, "\"\n");
}

/* As in git, the variable wins, and else the last entry. `answer` is a series of "KEY\nVALUE\0". */
static const char *value_of(const char *variable, const char *key_line, const struct buf *answer)
{
    const char *value = getenv(variable);

    if (value)
        return value;
    for (size_t at = 0; at < answer->length; at += strlen(answer->data + at) + 1) {
        if (strncmp(answer->data + at, key_line, strlen(key_line)) == 0)
            value = answer->data + at + strlen(key_line);
    }
    return value;
}

/* Only git can follow its config's includes and their conditions. */
char *git_identity(const char *project)
{
    static const char *const args[] = {"config", "--null", "--get-regexp", "^user\\.(name|email)$",
                                       NULL};
    AUTO_BUF struct buf answer = {0};
    AUTO_BUF struct buf config = {0};

    git_capture(&(struct git_job){.dir = project, .args = args}, &answer);
    buf_add_string(&config, "[user]\n");
    add_setting(&config, "name", value_of("GIT_AUTHOR_NAME", "user.name\n", &answer));
    add_setting(&config, "email", value_of("GIT_AUTHOR_EMAIL", "user.email\n", &answer));
    return buf_take(&config);
}
