/*
 * The host's programs in a container. An image may have an older C library than the host, or
 * another one, and lacks gym's libraries. So each program brings its libraries along, and is
 * started through the host's loader. The image's own programs notice none of that.
 */
#pragma once

#include "run/spec/spec.h"

#define HOST_BINARY_DIR "/.gym"

/*
 * Shows the host's `program` with all that it needs, and appends the words that start it, up to its
 * first argument. `name` becomes its argv[0].
 */
void host_binary_add(struct sandbox_spec *spec, const char *program, const char *name,
                     struct strvec *words);
/* Makes `place` a program that does the same, by way of the image's /bin/sh. */
void host_binary_add_at(struct sandbox_spec *spec, const char *program, const char *place);
/* Lends the host's program of this name, if there is one, at the end of the spec's PATH. */
void host_binary_add_to_path(struct sandbox_spec *spec, const char *name);
