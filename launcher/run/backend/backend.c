#include "run/backend/backend.h"
#include "lib/process.h"
#include "run/backend/container/container.h"
#include "run/backend/directory/directory.h"
#include "run/backend/none.h"
#include "run/backend/process_backend.h"
#include "run/spec/external_gitdir.h"
#include "run/spec/kept_dirs.h"

struct run_result backend_run(struct sandbox_spec *spec, const struct session *session,
                              const sigset_t *mask)
{
    const struct run_result failed = {.status = STATUS_FAILED};

    switch (spec->mode) {
    case MODE_PROCESS:
    case MODE_DOCKER:
        if (spec_add_external_gitdir(spec) < 0)
            return failed;
        spec_add_kept_dirs(spec);
        spec_check_alternates(spec);
        return (spec->mode == MODE_DOCKER ? container_run : process_run)(spec, session, mask);
    case MODE_DIRECTORY:
        return spec_add_external_gitdir(spec) < 0 ? failed : directory_run(spec, session, mask);
    case MODE_NONE:
        return none_run(spec, session, mask);
    }
    return failed;
}
