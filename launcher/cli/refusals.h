/* The part of the summary that tells which writes a quota refused. */
#pragma once

#include "base/json.h"
#include "layer/session.h"

#include <stdio.h>

/* One line for each limit that was hit since events_read() returned `earlier`. */
void refusals_print(FILE *out, const struct session *session, const json_t *earlier);
