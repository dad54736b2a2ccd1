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

/* `message` is a request as read from /dev/fuse. */
void request_stats_count(struct request_stats *stats, const void *message);
json_t *request_stats_to_json(const struct request_stats *stats);
