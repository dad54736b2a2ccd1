#include "lib/dependency_dirs.h"

#include "lib/str.h"

bool is_dependency_dir(const char *name)
{
    static const char *const names[] = {
        "node_modules",  "bower_components",
        ".pnpm-store",   "vendor",
        "site-packages", ".venv",
        "venv",          ".tox",
        ".nox",          "deps",
        "Pods",
    };

    return IS_ONE_OF(name, names);
}
