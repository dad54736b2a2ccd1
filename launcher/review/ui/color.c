#include "review/ui/color.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/quote.h"
#include "review/ui/pager.h"

#include <stdarg.h>
#include <string.h>

static const char *const COLOURS[] = {
    [COLOR_HEADER] = "\033[1m",
    [COLOR_HUNK] = "\033[36m",
    [COLOR_ADDED] = "\033[32m",
    [COLOR_REMOVED] = "\033[31m",
};

static struct pager pager;

bool color_on_terminal(void)
{
    static int answer = -1;

    if (answer < 0)
        answer = isatty(STDOUT_FILENO);
    return answer;
}

static bool wants_colour(void)
{

    const char *terminal = getenv("TERM");

    return !env_get("NO_COLOR") && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* Not before there is output, so that warnings come first and an empty diff opens nothing. */
static void page_once(void)
{
    static bool tried;

    if (!tried && color_on_terminal())
        pager_start(&pager);
    tried = true;
}

enum color color_of_line(const char *line)
{
    if (*line == '+' || *line == '-')
        return *line == '+' ? COLOR_ADDED : COLOR_REMOVED;
    return *line == '@' ? COLOR_HUNK : COLOR_PLAIN;
}

void color_show(enum color color, const char *bytes, size_t length)
{
    if (color == COLOR_PLAIN || length == 0 || !color_on_terminal() || !wants_colour()) {
        print_escaped(stdout, bytes, length);
    } else {
        bool ends_line = bytes[length - 1] == '\n';
        fputs(COLOURS[color], stdout);
        print_escaped(stdout, bytes, length - ends_line);
        fputs(ends_line ? "\033[m\n" : "\033[m", stdout);
    }
}

void color_write(enum color color, const char *bytes, size_t length)
{
    page_once();
    if (ferror(stdout))
        return;
    if (color_on_terminal())
        color_show(color, bytes, length);
    else
        fwrite(bytes, 1, length, stdout);
}

void color_print(enum color color, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    color_write(color, allocated(length < 0 ? NULL : text), (size_t)length);
}

int color_finish(void)
{
    return pager_finish(&pager);
}
