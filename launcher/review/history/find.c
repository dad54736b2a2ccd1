/* The names of checkpoints: numbers, labels and what made them. */
#include "review/history/history.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"

#include <string.h>

enum {
    MAX_LABEL_LENGTH = 200
};

int checkpoint_find(const struct session *session, const char *text, uint64_t *number)
{
    AUTO_HISTORY_LOG struct history_log log = {0};
    bool is_number = count_parse(text, number) == 0;
    int r = history_log_require(session, is_number ? *number : 0, &log);

    if (r < 0 || is_number)
        return r;
    for (size_t i = log.checkpoints.count; i-- > 0;) {
        const struct checkpoint *checkpoint = log.checkpoints.items[i];
        *number = checkpoint->number;
        if (checkpoint->label && strcmp(checkpoint->label, text) == 0)
            return 0;
    }
    return fail(-ENOENT,
                "session %s has no checkpoint '%s'; `gym history` lists their numbers and labels",
                session->name, text);
}

int checkpoint_check_label(const char *label)
{
    if (is_whole_number(label))
        return fail(-EINVAL,
                    "the label '%s' would be taken for a checkpoint's number; add a letter", label);
    if (strlen(label) > MAX_LABEL_LENGTH)
        return fail(-EINVAL, "a label has at most %d bytes; shorten it", MAX_LABEL_LENGTH);
    return 0;
}

/* quote_name() would put every command that has a quote or a backslash in quotes of its own. */
static void print_first_line(FILE *out, const char *text)
{
    size_t length = strcspn(text, "\n");

    print_escaped(out, text, length);
    if (text[length + strspn(text + length, "\n")])
        fputs(" ...", out);
}

char *checkpoint_describe(const struct checkpoint *checkpoint)
{
    const char *cause = checkpoint->command ?: checkpoint->prompt;
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));

    if (checkpoint->label) {
        fputc('[', out);
        print_first_line(out, checkpoint->label);
        fputs(cause ? "] " : "]", out);
    }
    if (cause) {
        fputs(checkpoint->command ? "$ " : "> ", out);
        print_first_line(out, cause);
    }
    fclose(out);
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return text;
}
