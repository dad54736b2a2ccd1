/* The record of a merge. An input is what lies between its first line and its checksum. */
#include "fuzz.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "review/merge/merge_plan.h"

#include <endian.h>

static struct merge_plan empty_plan(void)
{
    static struct session session;

    return (struct merge_plan){.session = &session, .project_fd = -1, .merge_dir_fd = -1};
}

static int decode(const struct buf *bytes, struct buf *encoded)
{
    AUTO_MERGE_PLAN struct merge_plan plan = empty_plan();
    int r = plan_format_decode(bytes, &plan);

    if (r < 0)
        return r;
    VEC_EACH (const struct step *, step, &plan.steps) {
        require(!*step->path || path_is_safe(step->path));
        require(!(step_installs(step) || step_displaces(step)) || path_is_safe(step->temp_path));
    }
    VEC_EACH (const struct merged_change *, merged_change, &plan.merged_changes)
        require(path_is_safe(merged_change->path));
    plan_format_encode(&plan, plan.state, encoded);
    return 0;
}

/* No path of a plan leaves the project, and a plan that is written again reads as the same. */
void fuzz_one(const struct buf *input)
{
    AUTO_BUF struct buf file = {0};
    AUTO_BUF struct buf once = {0};
    AUTO_BUF struct buf twice = {0};

    buf_add_string(&file, "gymplan\n");
    buf_add(&file, input->data, input->length);
    uint64_t checksum = htole64(hash_bytes(file.data, file.length));
    buf_add(&file, &checksum, sizeof checksum);
    if (decode(&file, &once) < 0)
        return;
    require(decode(&once, &twice) == 0 && same_bytes(&once, &twice));
    file.data[checksum % file.length] ^= 1;
    require(decode(&file, &twice) == -EUCLEAN);
}
