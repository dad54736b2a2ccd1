#include "run/remote/transfer/progress.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/units.h"
#include "run/remote/transfer/notices.h"

#define CLEAR_LINE "\r\033[K"

static void schedule(struct upload_progress *progress)
{
    progress->next_at = monotonic_ns() + (progress->redraws ? 200 * MILLISECOND : 5 * SECOND);
}

void progress_begin(struct upload_progress *progress, const char *what, uint64_t total)
{
    progress->what = what;
    progress->total = total;
    progress->done = 0;
    schedule(progress);
}

void progress_add(struct upload_progress *progress, uint64_t bytes)
{
    progress->done += bytes;
    if (!progress->is_shown || monotonic_ns() < progress->next_at)
        return;
    AUTO_FREE char *line = xasprintf(
        "%sgym: uploading %s: %s%s%s%s", progress->redraws ? CLEAR_LINE : "", progress->what,
        size_format(progress->done).text, progress->total ? " of " : "",
        progress->total ? size_format(progress->total).text : "", progress->redraws ? "" : "\n");

    notices_send_passing(line);
    progress->is_drawn = progress->redraws;
    schedule(progress);
}

void progress_end(struct upload_progress *progress)
{
    if (progress->is_drawn)
        notices_send_passing(CLEAR_LINE);
    progress->is_drawn = false;
}
