/* An editor that was started from a desktop's menu passes on little of what a shell has set. */
#pragma once

/*
 * Gives gym's own environment a HOME, and the system's folders at the end of PATH. If the agent is
 * on none of those, but where an installer usually puts it, sets its variable.
 */
void desktop_env_complete(void);
