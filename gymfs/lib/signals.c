#include "lib/signals.h"

static const int ENDING[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

sigset_t signal_set(const int *numbers)
{
    sigset_t set;

    sigemptyset(&set);
    for (; *numbers; numbers++)
        sigaddset(&set, *numbers);
    return set;
}

bool signal_is_ignored(int number)
{
    struct sigaction action;

    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

sigset_t signals_defer(void)
{
    sigset_t ending;
    sigset_t before;

    /* Under `ulimit -f`, a write is to fail as it does on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&ending);
    for (size_t i = 0; i < LENGTH(ENDING); i++) {
        if (!signal_is_ignored(ENDING[i]))
            sigaddset(&ending, ENDING[i]);
    }
    sigprocmask(SIG_BLOCK, &ending, &before);
    return before;
}

void signals_resume(const sigset_t *before)
{
    sigprocmask(SIG_SETMASK, before, NULL);
}

bool signals_waiting(void)
{
    sigset_t waiting;

    sigpending(&waiting);
    for (size_t i = 0; i < LENGTH(ENDING); i++) {
        if (sigismember(&waiting, ENDING[i]))
            return true;
    }
    return false;
}
