/* How often the kernel has asked for what: the measure of how well it caches. */
#pragma once

#include "lib/json.h"
#include "warm_up/warm_up.h"

enum {
    COUNTED_OPCODES = 64
};

struct request_counts {
    uint64_t total;
    uint64_t by_opcode[COUNTED_OPCODES];
};

/* `message` is a request as read from /dev/fuse. */
void requests_count(struct request_counts *counts, const void *message);
struct view_activity requests_activity(const struct request_counts *counts);
json_t *requests_to_json(const struct request_counts *counts);
