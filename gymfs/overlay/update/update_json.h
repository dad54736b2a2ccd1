/* Amendments, as they travel over the control socket. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"
#include "overlay/update/update.h"

struct amend_request {
    enum amendment amendment;
    const struct amend_step *steps;
    size_t count;
};

/* What a request that was received points into. */
struct amend_storage {
    struct buf steps;
    struct vec texts;
};

#define AUTO_AMEND_STORAGE AUTO(amend_storage_clear)

json_t *amend_to_json(const struct amend_request *request);
/* -EINVAL if it makes no sense. */
int amend_from_json(const json_t *json, struct amend_storage *storage,
                    struct amend_request *request);
void amend_storage_clear(struct amend_storage *storage);
