#include "run/sandbox/exec_error.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/str.h"

#include <fcntl.h>
#include <string.h>

enum {
    HEAD_SIZE = 256 /* all that the kernel reads of a script */
};

/* NULL if `program` is no script. */
static char *interpreter_of(const char *program)
{
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
    char head[HEAD_SIZE + 1] = {0};

    if (fd < 0 || pread_full(fd, head, HEAD_SIZE, 0) < 0 || !starts_with(head, "#!"))
        return NULL;
    const char *name = head + 2 + strspn(head + 2, " \t");
    return xstrndup(name, strcspn(name, " \t\n"));
}

static const char *where_it_was_sought(enum mode mode)
{
    if (mode == MODE_DOCKER)
        return " in the container, which has only its image's programs; --image chooses another";
    if (mode == MODE_PROCESS)
        return " in the sandbox, which shows only the project, the system's programs and your "
               "toolchains; --bind-ro DIR lets more in";
    return "";
}

void exec_error_explain(const char *command, enum mode mode)
{
    AUTO_FREE char *program = program_find(command);
    AUTO_FREE char *interpreter = program ? interpreter_of(program) : NULL;
    const char *where = where_it_was_sought(mode);

    if (!program && strchr(command, ' ') && *command != '/')
        log_error("%s: not found; a whole command line needs a shell, as in -- sh -c 'make && make "
                  "check'",
                  command);
    else if (!program)
        log_error("%s: not found%s", command, where);
    else if (!interpreter)
        log_error("%s: the loader that it was linked for is not found%s", command, where);
    else if (strchr(interpreter, '\r'))
        log_error("%s: its #! line ends in a carriage return; give it Unix line endings", command);
    else if (access(interpreter, X_OK) == 0)
        log_error("%s: what its interpreter %s needs is not found%s", command, interpreter, where);
    else
        log_error("%s: its interpreter %s is not found%s", command, interpreter, where);
}
