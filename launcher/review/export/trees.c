#include "review/export/trees.h"

#include "lib/alloc.h"

#include <string.h>

char *tree_quoted_name(const char *name)
{
    struct buf quoted = {0};

    buf_add_char(&quoted, '"');
    for (const char *c = name; *c; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n')
            buf_add_char(&quoted, '\\');
        buf_add(&quoted, *c == '\n' ? "n" : c, 1);
    }
    buf_add_char(&quoted, '"');
    return buf_take(&quoted);
}

/* "MODE TYPE ID\tNAME", or "missing NAME" */
static void read_answer(char *line, struct object *object)
{
    object->mode = (mode_t)strtoul(strsep(&line, " "), NULL, 8);
    strsep(&line, " ");
    if (object->mode && line)
        object->id = xstrndup(line, strcspn(line, "\t"));
}

int tree_look_up(const struct git *git, const char *commit, const struct strvec *names,
                 struct object *objects)
{
    AUTO_BUF struct buf questions = {0};
    AUTO_BUF struct buf answers = {0};

    if (!commit || names->count == 0)
        return 0;
    VEC_EACH (const char *, name, names) {
        AUTO_FREE char *quoted = tree_quoted_name(name);
        AUTO_FREE char *question = xasprintf("ls %s %s\n", commit, quoted);
        buf_add_string(&questions, question);
    }
    int r = git_do(
        git, (struct git_call){WORDS("fast-import", "--quiet"), &questions, .output = &answers});
    char *rest = answers.data;
    for (size_t i = 0; r == 0 && rest && i < names->count; i++)
        read_answer(strsep(&rest, "\n"), &objects[i]);
    return r;
}
