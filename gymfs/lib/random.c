#include "lib/random.h"

#include "lib/buf.h"

#include <assert.h>
#include <sys/random.h>

char *random_hex(size_t bytes)
{
    unsigned char random[256];
    struct buf text = {0};

    assert(bytes <= sizeof random);
    /* The kernel fills a request this small whole, and without fail. */
    ssize_t length = getrandom(random, bytes, 0);
    assert(length == (ssize_t)bytes);
    for (size_t i = 0; i < bytes; i++)
        buf_printf(&text, "%02x", random[i]);
    return buf_take(&text);
}
