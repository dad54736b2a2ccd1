/* Hands the comments of `gym review` to the agent, as its prompt or behind that. */
#include "lib/log.h"
#include "lib/units.h"
#include "run/lifecycle/steps.h"

void add_comments(struct run *run, struct comment_vec *comments)
{
    enum run_kind kind = run->options.kind;

    if (run->agent_program && (kind == RUN_ONCE || kind == RUN_RESUME))
        comments_read(run->session, comments);
    if (comments->count == 0)
        return;
    AUTO_FREE char *prompt = comments_as_prompt(comments);
    agent_add_to_prompt(run->agent, &run->request, prompt);
    if (!run->options.quiet)
        fprintf(stderr, "The prompt includes your %zu comment%s from `gym review`.\n",
                comments->count, plural(comments->count));
}

/* An agent that has failed may never have reached its model. */
void retire_comments(const struct run *run, const struct comment_vec *comments,
                     const struct run_result *result)
{
    if (comments->count > 0 && result->started && result->status == 0)
        comments_replace(run->session, comments, NULL);
}
