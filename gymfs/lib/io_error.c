#include "lib/io_error.h"

#include <errno.h>

static _Thread_local unsigned count;
static _Thread_local int latest;

void io_error_note(int error)
{
    if (error == -EIO || error == -ENOMEM || error == -EMFILE || error == -ENFILE) {
        count++;
        latest = error;
    }
}

unsigned io_error_seq(void)
{
    return count;
}

int io_error_since(unsigned seq)
{
    return count == seq ? 0 : latest;
}
