#include "run/backend/container/host_binary.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

#define LIBRARIES HOST_BINARY_DIR "/lib"
#define LOADER LIBRARIES "/ld.so"
#define PROGRAMS HOST_BINARY_DIR "/libexec"
#define LENT HOST_BINARY_DIR "/bin"

static char *find_loader(void)
{
    Dl_info loader;

    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return dladdr((void *)getauxval(AT_BASE), &loader) ? realpath(loader.dli_fname, NULL) : NULL;
}

/* Appends the loader's lines, of the form "NAME => PATH (ADDRESS)". */
static void list_libraries(const char *loader, const char *program, struct buf *lines)
{
    AUTO_CLOSE int output = memory_file(NULL, 0);

    process_call(
        &(struct spawn_options){.argv = WORDS(loader, "--list", program), .fds = {-1, output, -1}});
    read_back(output, lines);
}

static bool spec_library(struct sandbox_spec *spec, char *line)
{
    static const char arrow[] = " => ";
    char *path = strstr(line, arrow);
    char *address = strrchr(line, ' ');

    if (!path)
        return false;
    *path = *address = '\0';
    AUTO_FREE char *real = realpath(path + strlen(arrow), NULL);
    AUTO_FREE char *place = path_join(LIBRARIES, path_basename(line + strspn(line, "\t")));
    if (real)
        spec_mount(spec, MOUNT_BIND_RO, real, place);
    return real != NULL;
}

/* False for a program that is linked statically. */
static bool spec_libraries(struct sandbox_spec *spec, const char *program)
{
    AUTO_FREE char *loader = find_loader();
    AUTO_BUF struct buf lines = {0};
    bool has_any = false;

    if (loader)
        list_libraries(loader, program, &lines);
    for (char *rest = lines.data, *line; (line = strsep(&rest, "\n"));)
        has_any |= spec_library(spec, line);
    if (has_any)
        spec_mount(spec, MOUNT_BIND_RO, loader, LOADER);
    return has_any;
}

void host_binary_add(struct sandbox_spec *spec, const char *program, const char *name,
                     struct strvec *words)
{
    char *place = path_join(PROGRAMS, path_basename(name));

    spec_mount(spec, MOUNT_BIND_RO, program, place);
    if (spec_libraries(spec, program))
        argv_add(words, WORDS(LOADER, "--library-path", LIBRARIES, "--argv0", name));
    vec_push(words, place);
}

void host_binary_add_at(struct sandbox_spec *spec, const char *program, const char *place)
{
    AUTO_OWNED struct strvec words = {0};

    host_binary_add(spec, program, place, &words);
    AUTO_FREE char *command = quote_command(&words);
    AUTO_FREE char *script = xasprintf("#!/bin/sh\nexec %s \"$@\"\n", command);
    spec_mount(spec, MOUNT_DATA_RO, script, place);
}

/* A version manager's script of that name would be of no use without the manager. */
static bool is_binary(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char magic[SELFMAG];

    return access(path, X_OK) == 0 && pread_full(fd, magic, SELFMAG, 0) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

void host_binary_add_to_path(struct sandbox_spec *spec, const char *name)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_FREE char *place = path_join(LENT, name);

    search_path_split(getenv("PATH"), &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_FREE char *path = path_join(dir, name);
        AUTO_FREE char *real = realpath(path, NULL);
        if (real && !path_is_within(real, spec->project) && is_binary(real)) {
            host_binary_add_at(spec, real, place);
            spec_append_path(spec, LENT);
            return;
        }
    }
}
