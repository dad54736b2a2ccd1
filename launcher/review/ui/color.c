#include "review/ui/color.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/quote.h"
#include "review/ui/pager.h"

#include <stdarg.h>
#include <string.h>

static const char *const COLOURS[] = {
    [INK_HEADER] = "\033[1m",
    [INK_HUNK] = "\033[36m",
    [INK_ADDED] = "\033[32m",
    [INK_REMOVED] = "\033[31m",
};

static struct pager pager;

bool ink_on_terminal(void)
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

    if (!tried && ink_on_terminal())
        pager_start(&pager);
    tried = true;
}

enum ink ink_of_line(const char *line)
{
    if (*line == '+' || *line == '-')
        return *line == '+' ? INK_ADDED : INK_REMOVED;
    return *line == '@' ? INK_HUNK : INK_PLAIN;
}

void ink_show(enum ink ink, const char *bytes, size_t length)
{
    if (ink == INK_PLAIN || length == 0 || !ink_on_terminal() || !wants_colour()) {
        print_inert(stdout, bytes, length);
    } else {
        bool ends_line = bytes[length - 1] == '\n';
        fputs(COLOURS[ink], stdout);
        print_inert(stdout, bytes, length - ends_line);
        fputs(ends_line ? "\033[m\n" : "\033[m", stdout);
    }
}

void ink_write(enum ink ink, const char *bytes, size_t length)
{
    page_once();
    if (ferror(stdout))
        return;
    if (ink_on_terminal())
        ink_show(ink, bytes, length);
    else
        fwrite(bytes, 1, length, stdout);
}

void ink_print(enum ink ink, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    ink_write(ink, allocated(length < 0 ? NULL : text), (size_t)length);
}

int ink_finish(void)
{
    return pager_finish(&pager);
}
