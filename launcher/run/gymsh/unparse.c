#include "run/gymsh/unparse.h"

#include "lib/buf.h"
#include "lib/path.h"
#include "run/gymsh/escapes.h"

#include <string.h>

/* With no quote or newline inside, a rule can step over a quoted word with '[^']*'. */
static void add_quoted(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            buf_add_char(out, '"');
        else if (*text == '\n')
            buf_add_char(out, ' ');
        else
            buf_add_char(out, *text);
    }
}

static void add_text(struct buf *out, const char *start, const char *text, bool is_literal)
{
    bool needs_quotes = is_literal || (!*start && !*text) || strpbrk(text, " \t\n'|&;<>");
    const char *quote = needs_quotes ? "'" : "";

    buf_add_string(out, quote);
    buf_add_string(out, start);
    add_quoted(out, text);
    buf_add_string(out, quote);
}

static void add_word(struct buf *out, const struct word *word, const char *home)
{
    if (path_is_within(word->text, home))
        add_text(out, "~", word->text + strlen(home), word->is_literal);
    else
        add_text(out, "", word->text, word->is_literal);
}

char *unparse_word(const struct word *word, const char *home)
{
    AUTO_BUF struct buf out = {0};

    add_word(&out, word, home);
    return buf_take(&out);
}

/* The project's ./bin/su is not the system's su, so it keeps its path. */
static const char *spell_program(struct words command)
{
    const char *path = command.items[0]->text;
    bool is_below_here = !strchr("/~$", *path) && !strstr(path, "../");

    return is_below_here ? path : program_of(command);
}

char *unparse_command(struct words command, const char *home)
{
    AUTO_BUF struct buf out = {0};

    add_text(&out, "", spell_program(command), false);
    for (size_t i = 1; i < command.count; i++) {
        buf_add_char(&out, ' ');
        add_word(&out, command.items[i], home);
    }
    return buf_take(&out);
}

char *join_words(struct words words, char separator)
{
    AUTO_BUF struct buf out = {0};

    for (size_t i = 0; i < words.count; i++) {
        if (i > 0)
            buf_add_char(&out, separator);
        buf_add_string(&out, words.items[i]->text);
    }
    return buf_take(&out);
}

static char *unescaped(const char *text)
{
    AUTO_BUF struct buf out = {0};

    while (*text) {
        char c = *text++;
        if (c == '\\')
            c = escape_decode(&text);
        buf_add_char(&out, c);
    }
    return buf_take(&out);
}

const char *output_of(struct syntax *syntax, struct words command, const char *input)
{
    const char *program = program_of(command);
    struct words rest = {command.items + 1, command.count - 1};
    bool is_printf = strcmp(program, "printf") == 0;

    if (strcmp(program, "cat") == 0 && rest.count == 0)
        return input;
    if (!is_printf && strcmp(program, "echo") != 0)
        return NULL;
    while (rest.count > 0 && *rest.items[0]->text == '-')
        rest = (struct words){rest.items + 1, rest.count - 1};
    AUTO_FREE char *text = join_words(rest, is_printf ? '\n' : ' ');
    return syntax_keep(syntax, unescaped(text));
}
