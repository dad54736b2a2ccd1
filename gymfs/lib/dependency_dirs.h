/* The folders in which package managers install other people's code. */
#pragma once

#include <stdbool.h>

bool is_dependency_folder(const char *name);
