#include "lib/io_error.h"

#include <errno.h>

static _Thread_local unsigned count;
static _Thread_local int latest;

void mishap_note(int error)
{
    if (error == -EIO || error == -ENOMEM || error == -EMFILE || error == -ENFILE) {
        count++;
        latest = error;
    }
}

unsigned mishap_mark(void)
{
    return count;
}

int mishap_since(unsigned mark)
{
    return count == mark ? 0 : latest;
}
