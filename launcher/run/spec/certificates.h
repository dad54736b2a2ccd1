/* The certificate authorities that the user's variables name, such as a company proxy's. */
#pragma once

#include "run/spec/spec.h"

/*
 * Passes SSL_CERT_FILE and its relatives on. What the spec does not show already comes in as a
 * read-only copy; a file that holds a private key stays out, with a warning.
 */
void spec_add_certificates(struct sandbox_spec *spec);
