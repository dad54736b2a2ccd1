/* libfuse's low-level interface, at the version that the daemon is written for. */
#pragma once

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>
