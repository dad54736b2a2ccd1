/* In directory mode, an absolute path in one of git's own files leads to the real repository. */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/*
 * Makes the ways there relative, in the mounted views, which is right in process mode too. It warns
 * of a nested work tree for which that cannot be done. Logs its failures.
 */
int rewrite_gitfiles(const struct sandbox_spec *spec, const struct session *session);
