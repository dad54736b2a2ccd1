/* The certificate authorities that the user's variables name, such as a company proxy's. */
#pragma once

#include "run/spec/spec.h"

/*
 * Passes SSL_CERT_FILE and its relatives on. What the plan does not show already comes in as a
 * read-only copy; a file that holds a private key stays out, with a warning.
 */
void plan_certificates(struct plan *plan);
