/*
 * The git directory of a linked work tree or a submodule lies outside the project. It gets a view
 * of its own, at its own path.
 */
#pragma once

#include "run/spec/spec.h"

/*
 * Adds that view, if the project needs one, and keeps the real directory out of all else that the
 * spec shows. Logs its failures.
 */
int spec_add_external_gitdir(struct sandbox_spec *spec);
/* Warns of each alternate of the repository that the finished spec does not show. */
void spec_check_alternates(const struct sandbox_spec *spec);
