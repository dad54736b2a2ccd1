#include "review/ui/interactive/editor.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/tmpdir.h"

#include <stdio.h>
#include <string.h>

static char *from_variable(const char *name)
{
    const char *value = env_get(name);

    return value ? xstrdup(value) : NULL;
}

static char *from_git_config(const char *project)
{
    const char *args[] = {"config", "--null", "--get", "core.editor", NULL};
    AUTO_BUF struct buf value = {0};
    int status = git_capture(&(struct git_cmd){.dir = project, .args = args}, &value);

    return status == 0 && value.length > 1 ? buf_take(&value) : NULL;
}

static char *find_editor(const char *project)
{
    char *editor = from_variable("GIT_EDITOR") ?: from_git_config(project);

    return editor ?: from_variable("VISUAL") ?: from_variable("EDITOR") ?: xstrdup("vi");
}

/* The editor is a command line, and the path an argument that the shell does not read. */
static int run_on(const char *editor, const char *path)
{
    AUTO_FREE char *script = xasprintf("%s \"$1\"", editor);

    fflush(stdout);
    int status =
        process_call(&(struct spawn_options){.argv = WORDS("/bin/sh", "-c", script, "gym", path),
                                             .fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}});
    if (status < 0 && status != -EINTR)
        return fail_errno(status, "cannot start the editor");
    return status == 0 ? 0
                       : fail(-ECANCELED, "the editor, %s, failed; EDITOR names another", editor);
}

int editor_run(const char *project, const char *file_name, struct buf *text)
{
    AUTO_FREE char *editor = find_editor(project);
    AUTO_TMPDIR struct tmpdir scratch = {0};
    int r = tmpdir_open(&scratch);

    if (r < 0)
        return r;
    AUTO_FREE char *path = path_join(scratch.dir, file_name);
    r = replace_file(scratch.fd, file_name, text->data, text->length, false);
    if (r < 0)
        return fail_errno(r, "cannot write %s", path);
    r = run_on(editor, path);
    if (r < 0)
        return r;
    buf_clear(text);
    r = read_file(scratch.fd, file_name, SIZE_MAX, text);
    return r < 0 ? fail_errno(r, "cannot read %s", path) : 0;
}
