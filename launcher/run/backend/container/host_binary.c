/*
 * The host's programs in a container. An image may have an older C library than the host, or
 * another one, and lacks gym's libraries. So each program brings its libraries along, and is
 * started through the host's loader. The image's own programs notice none of that.
 */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/backend/container/container.h"
#include "run/spec/spec.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#define LIBRARIES SANDBOX_GYM_DIR "/lib"
#define LOADER LIBRARIES "/ld.so"
#define PROGRAMS SANDBOX_GYM_DIR "/libexec"

static char *find_loader(void)
{
    Dl_info loader;

    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return dladdr((void *)getauxval(AT_BASE), &loader) ? realpath(loader.dli_fname, NULL) : NULL;
}

static bool add_library(struct sandbox_spec *spec, char *line)
{
    static const char arrow[] = " => ";
    char *path = strstr(line, arrow);
    char *address = strrchr(line, ' ');

    if (!path)
        return false;
    *path = *address = '\0';
    AUTO_FREE char *real = realpath(path + strlen(arrow), NULL);
    AUTO_FREE char *inside = path_join(LIBRARIES, path_basename(line + strspn(line, "\t")));
    if (real)
        spec_mount(spec, MOUNT_BIND_RO, real, inside);
    return real != NULL;
}

/* Returns false for a program that is linked statically. */
static bool add_libraries(struct sandbox_spec *spec, const char *program)
{
    AUTO_FREE char *loader = find_loader();
    AUTO_CLOSE int output = memory_file(NULL, 0);
    AUTO_BUF struct buf lines = {0};
    bool has_any = false;

    /* The loader lists them as "NAME => PATH (ADDRESS)". */
    if (loader)
        process_call(&(struct spawn_options){.argv = WORDS(loader, "--list", program),
                                             .fds = {-1, output, -1}});
    read_back(output, &lines);
    for (char *rest = lines.data, *line; (line = strsep(&rest, "\n"));)
        has_any |= add_library(spec, line);
    if (has_any)
        spec_mount(spec, MOUNT_BIND_RO, loader, LOADER);
    return has_any;
}

void host_binary_add(struct sandbox_spec *spec, const char *program, const char *name,
                     struct strvec *words)
{
    char *inside = path_join(PROGRAMS, path_basename(name));

    spec_mount(spec, MOUNT_BIND_RO, program, inside);
    if (add_libraries(spec, program))
        argv_add(words, WORDS(LOADER, "--library-path", LIBRARIES, "--argv0", name));
    vec_push(words, inside);
}

void host_binary_add_at(struct sandbox_spec *spec, const char *program, const char *path)
{
    AUTO_OWNED struct strvec words = {0};

    host_binary_add(spec, program, path, &words);
    AUTO_FREE char *command = quote_command(&words);
    AUTO_FREE char *script = xasprintf("#!/bin/sh\nexec %s \"$@\"\n", command);
    spec_mount(spec, MOUNT_DATA_RO, script, path);
}
