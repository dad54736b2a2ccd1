#include "run/remote/clouds/cloud_text.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/net/endpoint.h"

#include <openssl/evp.h>

#define PLAIN_CHARACTERS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"
#define PASTED_CHARACTERS " \t\r\n\"'"

enum {
    MAX_ID_LENGTH = 128,
    MAX_TOKEN_LENGTH = 8192,
};

char *variable_read(const char *variable)
{
    const char *value = getenv(variable) ?: "";

    value += strspn(value, PASTED_CHARACTERS);
    size_t length = strlen(value);
    while (length > 0 && strchr(PASTED_CHARACTERS, value[length - 1]))
        length--;
    return length > 0 ? xstrndup(value, length) : NULL;
}

const char *variable_choose(const char *usual, const char *other)
{
    AUTO_FREE char *usual_value = variable_read(usual);
    AUTO_FREE char *other_value = variable_read(other);

    return other_value && !usual_value ? other : usual;
}

int variable_read_key(const char *variable, const char *source, char **key)
{
    AUTO_FREE char *value = variable_read(variable);

    if (!value)
        return fail(-EKEYREJECTED, "%s is not set; set it to a key from %s", variable, source);
    if (!is_plain_token(value))
        return fail(-EKEYREJECTED,
                    "%s holds a space, a line break or another character that no key has; copy "
                    "the key again from %s",
                    variable, source);
    *key = TAKE_PTR(value);
    return 0;
}

int variable_read_url(const char *variable, const char *fallback, char **url)
{
    AUTO_FREE char *value = variable_read(variable);

    /* The value is not shown: it may hold a password. */
    if (value && !is_base_url(value))
        return fail(-EINVAL, "%s is not of the form https://HOST[:PORT][/PATH]; mend or unset it",
                    variable);
    *url = value ? TAKE_PTR(value) : fallback ? xstrdup(fallback) : NULL;
    return 0;
}

static bool consists_of(const char *text, const char *characters, size_t max_length)
{
    return text && *text && !text[strspn(text, characters)] && strlen(text) <= max_length;
}

bool is_plain_id(const char *text)
{
    return consists_of(text, PLAIN_CHARACTERS, MAX_ID_LENGTH);
}

bool is_plain_token(const char *text)
{
    return consists_of(text, PLAIN_CHARACTERS "!#$%&()*+,./:;<=>?@[]^{|}~", MAX_TOKEN_LENGTH);
}

bool is_plain_domain(const char *text)
{
    struct endpoint endpoint;

    return consists_of(text, PLAIN_CHARACTERS ".:", MAX_HOST_LENGTH) &&
           endpoint_parse(text, &endpoint);
}

bool is_base_url(const char *text)
{
    struct url url;

    return is_plain_token(text) && !strpbrk(text, "?#") && url_parse(text, &url) && !url.user;
}

bool is_safe_referral(const char *url, const char *source)
{
    struct url to;
    struct url from;

    return is_base_url(url) && url_parse(url, &to) && url_parse(source, &from) &&
           (to.secure || !from.secure);
}

void buf_add_percent_encoded(struct buf *buf, const char *text)
{
    for (; *text; text++) {
        if (strchr(PLAIN_CHARACTERS ".", *text))
            buf_add_char(buf, *text);
        else
            buf_printf(buf, "%%%02X", (unsigned char)*text);
    }
}

void buf_add_base64(struct buf *buf, const void *bytes, size_t length)
{
    char *room = buf_reserve(buf, length / 3 * 4 + 5);

    buf_advance(buf, (size_t)EVP_EncodeBlock((unsigned char *)room, bytes, (int)length));
}

bool buf_add_base64_decoded(struct buf *buf, const char *text)
{
    size_t length = strlen(text);
    int count = EVP_DecodeBlock((unsigned char *)buf_reserve(buf, length),
                                (const unsigned char *)text, (int)length);

    /* OpenSSL counts the padding as zeros. */
    count -= ends_with(text, "=") + ends_with(text, "==");
    if (count >= 0)
        buf_advance(buf, (size_t)count);
    return count >= 0;
}

void buf_drop_front(struct buf *buf, size_t length)
{
    if (length == 0)
        return;
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length);
    buf->data[buf->length] = '\0';
}

bool json_has_text(const json_t *object, const char *key, const char *text)
{
    const char *value = json_string_at(object, key);

    return value && strcmp(value, text) == 0;
}
