#include "run/spec/toolchain_files.h"

#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_SETTINGS = 1 << 20
};

static bool may_hold_credential(const char *line)
{
    static const char *const signs[] = {"*token*", "*passw*", "*secret*", "*auth*",
                                        "*key*=*", "*://*@*", "env.*",    "env*=*"};

    for (size_t i = 0; i < LENGTH(signs); i++) {
        if (fnmatch(signs[i], line, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

/* A table of variables goes whole: anything in it may be a key to some service. */
static char *without_credentials(char *text)
{
    AUTO_BUF struct buf kept = {0};
    bool in_variables = false;

    for (const char *line; (line = strsep(&text, "\n"));) {
        const char *start = line + strspn(line, " \t");
        bool is_heading = *start == '[';
        if (is_heading)
            in_variables = starts_with(start + strspn(start, "[ "), "env");
        if (in_variables || (!is_heading && may_hold_credential(start)))
            continue;
        buf_add_string(&kept, line);
        buf_add_string(&kept, text ? "\n" : "");
    }
    return buf_take(&kept);
}

void spec_add_settings_file(struct sandbox_spec *spec, const char *path)
{
    AUTO_BUF struct buf text = {0};

    if (read_path(path, MAX_SETTINGS, &text) < 0)
        return;
    AUTO_FREE char *whole = buf_take(&text);
    /* A value that spans lines cannot be judged line by line. */
    if (strstr(whole, "\"\"\"") || strstr(whole, "'''"))
        return;
    AUTO_FREE char *kept = without_credentials(whole);
    spec_mount(spec, MOUNT_DATA_RO, kept, path);
}

static bool is_shown(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *mount = spec_mount_holding(spec, path);

    return mount && (mount->kind == MOUNT_BIND_RO || mount->kind == MOUNT_OVERLAY) &&
           !path_is_within(path, spec->project);
}

static char *glob_in(const char *dir, const char *pattern)
{
    AUTO_BUF struct buf whole = {0};

    for (; *dir; dir++) {
        if (strchr("\\*?[]{},", *dir))
            buf_add_char(&whole, '\\');
        buf_add_char(&whole, *dir);
    }
    buf_add_char(&whole, '/');
    buf_add_string(&whole, pattern);
    return buf_take(&whole);
}

static void cover_file(struct sandbox_spec *spec, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat st;

    if (real && is_shown(spec, real) && stat(real, &st) == 0 && S_ISREG(st.st_mode))
        spec_mount(spec, MOUNT_DATA_RO, "", real);
}

void spec_blank_secrets(struct sandbox_spec *spec, const char *dir, const struct strvec *globs)
{
    VEC_EACH (const char *, pattern, globs) {
        AUTO_FREE char *whole = glob_in(dir, pattern);
        glob_t found = {0};
        glob(whole, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            cover_file(spec, found.gl_pathv[i]);
        globfree(&found);
    }
}
