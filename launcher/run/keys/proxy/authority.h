/* The certificate authority that the sandbox trusts. Its key is only ever in this process. */
#pragma once

#include <openssl/ssl.h>

/* Makes the authority, and returns its certificate as PEM; or NULL. Call it once, and first. */
const char *authority_create(void);
/* Returns what a TLS server needs to stand for `host`, or NULL. It lasts, and threads may share it.
 */
SSL_CTX *authority_context_for(const char *host);
