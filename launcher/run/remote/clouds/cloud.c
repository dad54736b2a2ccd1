#include "run/remote/clouds/cloud.h"

const struct cloud *cloud_named(UNUSED const char *name)
{
    return NULL;
}
