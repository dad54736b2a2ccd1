#include "run/acp/desktop_env.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/env.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"

#include <glob.h>
#include <string.h>

static void complete_path(void)
{
    static const char *const system_dirs[] = {"/usr/local/bin", "/usr/bin", "/bin"};
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_BUF struct buf path = {0};

    search_path_split(getenv("PATH"), &dirs);
    for (size_t i = 0; i < LENGTH(system_dirs); i++) {
        if (!is_one_of(system_dirs[i], WORDS_OF(&dirs), dirs.count))
            vec_push(&dirs, xstrdup(system_dirs[i]));
    }
    VEC_EACH (const char *, dir, &dirs) {
        buf_add_string(&path, dir_at > 0 ? ":" : "");
        buf_add_string(&path, dir);
    }
    setenv("PATH", path.data ?: "", 1);
}

static char *opencode_in(const char *dir)
{
    AUTO_FREE char *program = path_join(dir, "opencode");

    return program_find(program);
}

static int compare_versions(const void *a, const void *b)
{
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* Of several versions of Node, the newest that has it. */
static char *opencode_matching(const char *pattern)
{
    char *program = NULL;
    glob_t found = {0};

    if (glob(pattern, GLOB_TILDE | GLOB_NOSORT, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_versions);
    for (size_t i = 0; !program && i < found.gl_pathc; i++)
        program = opencode_in(found.gl_pathv[i]);
    globfree(&found);
    return program;
}

/* These do not go on PATH, which would show them in the sandbox. */
static void find_opencode(void)
{
    static const char *const usual_dirs[] = {
        "~/.opencode/bin",
        "~/.local/bin",
        "~/.npm-global/bin",
        "~/.bun/bin",
        "~/.nvm/versions/node/*/bin",
        "~/.nix-profile/bin",
        "/home/linuxbrew/.linuxbrew/bin",
    };
    AUTO_FREE char *program = NULL;

    for (size_t i = 0; !program && i < LENGTH(usual_dirs); i++)
        program = opencode_matching(usual_dirs[i]);
    if (program)
        setenv("OPENCODE_BIN", program, 1);
}

void desktop_env_complete(void)
{
    AUTO_FREE char *home = user_home();

    if (home && *(getenv("HOME") ?: "") != '/')
        setenv("HOME", home, 1);
    complete_path();
    AUTO_FREE char *on_path = program_find("opencode");
    if (!on_path && !env_get("OPENCODE_BIN"))
        find_opencode();
}
