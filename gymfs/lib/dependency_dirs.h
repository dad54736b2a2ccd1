/* The folders in which package managers install other people's code. */
#pragma once

#include <stdbool.h>

bool is_dependency_dir(const char *name);
