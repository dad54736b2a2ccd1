/* The commands of gymfs. Each is in the file that has its name. */
#pragma once

#include "lib/command.h"

extern const struct command MOUNT_COMMAND;
extern const struct command UNMOUNT_COMMAND;
extern const struct command STATUS_COMMAND;
extern const struct command FSCK_COMMAND;
extern const struct command SERVE_COMMAND;
