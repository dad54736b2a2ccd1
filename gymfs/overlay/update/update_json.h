/* Updates, as they travel over the control socket. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"
#include "overlay/update/update.h"

struct update_request {
    enum update_op op;
    const struct update_step *steps;
    size_t count;
};

/* What a request that was received points into. */
struct update_storage {
    struct buf steps;
    struct strvec texts;
};

#define AUTO_UPDATE_STORAGE AUTO(update_storage_clear)

json_t *update_to_json(const struct update_request *request);
/* -EINVAL if it makes no sense. */
int update_from_json(const json_t *json, struct update_storage *storage,
                     struct update_request *request);
void update_storage_clear(struct update_storage *storage);
