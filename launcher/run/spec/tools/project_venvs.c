/*
 * A virtual environment in the project links to the Python that made it, active or not. But a
 * session may have written that link, so it is followed only to an installation of Python.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/tools/tools.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

enum {
    MAX_STEPS = 4, /* as from python to python3, and on to the host's */
    MAX_ENTRIES = 200,
};

static bool is_python_name(const char *name)
{
    return fnmatch("python*", name, 0) == 0 || fnmatch("pypy*", name, 0) == 0;
}

/* Python itself finds its standard library by this file. */
static bool is_installed_python(const char *real)
{
    AUTO_FREE char *bin = path_dirname(real);
    AUTO_FREE char *lib = path_join(bin, "../lib");
    AUTO_OWNED struct strvec names = {0};

    if (!is_python_name(path_basename(real)) || strcmp(path_basename(bin), "bin") != 0)
        return false;
    list_path(lib, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *landmark = xasprintf("%s/%s/os.py", lib, name);
        if (is_python_name(name) && access(landmark, F_OK) == 0)
            return true;
    }
    return false;
}

/* The first path outside the project that the environment's python leads to, or NULL. */
static char *find_python(const struct tool_search *search, const char *venv)
{
    AUTO_FREE char *path = path_join(venv, "bin/python");

    for (int step = 0; step < MAX_STEPS; step++) {
        AUTO_FREE char *dir = path_dirname(path);
        AUTO_FREE char *target = NULL;
        if (read_link(AT_FDCWD, path, &target) < 0)
            break;
        free(path);
        path = path_normalize(dir, target);
        if (!path_is_within(path, search->spec->project))
            return TAKE_PTR(path);
    }
    AUTO_FREE char *base_dir = base_dir_of_venv(venv);
    return base_dir ? path_join(base_dir, "python3") : NULL;
}

static void follow_venv(struct tool_search *search, const char *venv, struct strvec *needed)
{
    AUTO_FREE char *config = path_join(venv, "pyvenv.cfg");
    AUTO_FREE char *python = access(config, F_OK) == 0 ? find_python(search, venv) : NULL;
    struct stat st;
    AUTO_FREE char *real = resolve_trusted(search, python, &st);

    if (!real || !is_installed_python(real))
        return;
    /* What lies along the way, such as another project's environment, comes only as symlinks. */
    spec_copy_symlinks(search->spec, python);
    follow_program(search, real, needed);
}

/* Tries each entry of the directory, and the usual places in each. */
static void search_dir(struct tool_search *search, const char *dir, struct strvec *needed)
{
    AUTO_OWNED struct strvec names = {0};

    list_path(dir, &names);
    strvec_sort(&names);
    VEC_EACH (const char *, name, &names) {
        static const char *const places[] = {"", "/.venv", "/venv"};
        for (size_t i = 0; i < (name_at < MAX_ENTRIES ? LENGTH(places) : 1); i++) {
            AUTO_FREE char *venv = xasprintf("%s/%s%s", dir, name, places[i]);
            follow_venv(search, venv, needed);
        }
    }
}

void follow_project_venvs(struct tool_search *search, struct strvec *needed)
{
    const struct sandbox_spec *spec = search->spec;
    AUTO_OWNED struct strvec entries = {0};

    search_dir(search, spec->project, needed);
    if (strcmp(spec->start_dir, spec->project) != 0)
        search_dir(search, spec->start_dir, needed);
    search_path_split(getenv("PATH"), &entries);
    VEC_EACH (const char *, entry, &entries) {
        AUTO_FREE char *bin = path_normalize(spec->start_dir, entry);
        AUTO_FREE char *venv = path_dirname(bin);
        if (path_is_within(venv, spec->project))
            follow_venv(search, venv, needed);
    }
}
