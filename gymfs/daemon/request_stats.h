/* How often the kernel has asked for what: the measure of how well it caches. */
#pragma once

#include "lib/json.h"

enum {
    COUNTED_OPCODES = 64
};

struct request_stats {
    uint64_t total;
    uint64_t by_opcode[COUNTED_OPCODES];
};

json_t *request_stats_to_json(const struct request_stats *stats);
