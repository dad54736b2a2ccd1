#include "run/keys/proxy/authority.h"

#include "lib/alloc.h"
#include "run/net/endpoint.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <string.h>

enum {
    DAY = 24 * 60 * 60,
    LIFETIME_DAYS = 365,
    SERIAL_BITS = 127,
};

struct host_context {
    char *host;
    SSL_CTX *context;
};

DEFINE_VEC(host_context_vec, struct host_context);

static struct {
    EVP_PKEY *key;
    EVP_PKEY *server_key; /* for every host */
    X509 *certificate;
    pthread_mutex_t lock;
    struct host_context_vec contexts;
} authority = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct certificate_extension {
    int kind;
    const char *value;
};

static bool add_extensions(X509 *certificate, X509 *issuer,
                           const struct certificate_extension *extensions)
{
    X509V3_CTX context = {0};

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    for (; extensions->value; extensions++) {
        X509_EXTENSION *extension =
            X509V3_EXT_conf_nid(NULL, &context, extensions->kind, extensions->value);
        bool is_added = extension && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
        if (!is_added)
            return false;
    }
    return true;
}

/* The authority issues it, or it is the authority's own. It is backdated for clocks that differ. */
static X509 *issue(const char *name, EVP_PKEY *key, const struct certificate_extension *extensions)
{
    X509 *certificate = allocated(X509_new());
    X509 *issuer = authority.certificate ?: certificate;
    BIGNUM *serial = allocated(BN_new());
    bool is_made =
        X509_set_version(certificate, X509_VERSION_3) &&
        BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
        BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
        X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) &&
        X509_gmtime_adj(X509_getm_notAfter(certificate), (long)LIFETIME_DAYS * DAY) &&
        X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                   (const unsigned char *)name, -1, -1, 0) &&
        X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
        X509_set_pubkey(certificate, key) && add_extensions(certificate, issuer, extensions) &&
        X509_sign(certificate, authority.key, EVP_sha256());

    BN_free(serial);
    if (is_made)
        return certificate;
    X509_free(certificate);
    return NULL;
}

const char *authority_create(void)
{
    static const struct certificate_extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
        {0},
    };
    BIO *memory = allocated(BIO_new(BIO_s_mem()));
    char *text = NULL;

    authority.key = EVP_EC_gen("P-256");
    authority.server_key = EVP_EC_gen("P-256");
    if (authority.key && authority.server_key)
        authority.certificate = issue("gym, for one run", authority.key, extensions);
    if (authority.certificate && PEM_write_bio_X509(memory, authority.certificate)) {
        size_t length = (size_t)BIO_get_mem_data(memory, &text);
        text = xstrndup(text, length);
    }
    BIO_free(memory);
    return text;
}

/* A client that offers HTTP/2 alone gets no answer to that, and fails at its first request. */
static int choose_protocol(UNUSED SSL *connection, const unsigned char **chosen,
                           unsigned char *length, const unsigned char *offered,
                           unsigned offered_length, UNUSED void *unused)
{
    static const char wanted[] = "\x08http/1.1";
    const unsigned char *found = memmem(offered, offered_length, wanted, strlen(wanted));

    if (!found)
        return SSL_TLSEXT_ERR_NOACK;
    *length = *found;
    *chosen = found + 1;
    return SSL_TLSEXT_ERR_OK;
}

/* A forwarded port does not tell by which of the loopback's names the client knows it. */
static char *names_for(const char *host)
{
    return xasprintf("%s:%s%s", host_is_address(host) ? "IP" : "DNS", host,
                     host_is_loopback(host) ? ",DNS:localhost,IP:127.0.0.1,IP:::1" : "");
}

static SSL_CTX *make_context(const char *host)
{
    AUTO_FREE char *names = names_for(host);
    const struct certificate_extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid"},
        {NID_subject_alt_name, names},
        {0},
    };
    X509 *certificate = issue("gym's key proxy", authority.server_key, extensions);
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    bool is_made = certificate && context && SSL_CTX_use_certificate(context, certificate) &&
                   SSL_CTX_use_PrivateKey(context, authority.server_key);

    X509_free(certificate);
    if (!is_made) {
        SSL_CTX_free(context);
        return NULL;
    }
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return context;
}

SSL_CTX *authority_context_for(const char *host)
{
    pthread_mutex_lock(&authority.lock);
    struct host_context *known = vec_scan_by(&authority.contexts, host, host);
    if (!known) {
        known = NEW(struct host_context, xstrdup(host), make_context(host));
        vec_push(&authority.contexts, known);
    }
    pthread_mutex_unlock(&authority.lock);
    return known->context;
}
