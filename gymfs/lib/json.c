#include "lib/json.h"

#include "lib/alloc.h"
#include "lib/base64.h"
#include "lib/buf.h"
#include "lib/quote.h"

#include <string.h>

static char *as_utf8(const char *text)
{
    AUTO_BUF struct buf out = {0};

    for (const char *end = text + strlen(text); text < end;) {
        size_t step = utf8_length(text, (size_t)(end - text));
        if (step > 0)
            buf_add(&out, text, step);
        else
            buf_add_string(&out, "\xef\xbf\xbd");
        text += step > 0 ? step : 1;
    }
    return buf_take(&out);
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    json_t *valid = json_string(text);
    AUTO_FREE char *readable = valid ? NULL : as_utf8(text);

    json_object_set_new(object, key, valid ?: allocated(json_string(readable)));
    if (!valid) {
        AUTO_FREE char *exact_key = xasprintf("%s_base64", key);
        AUTO_FREE char *exact = base64_encode(text);
        json_object_set_new(object, exact_key, allocated(json_string(exact)));
    }
}

char *json_get_text(const json_t *object, const char *key)
{
    AUTO_FREE char *exact_key = xasprintf("%s_base64", key);
    const char *exact = json_string_at(object, exact_key);
    const char *readable = json_string_at(object, key);

    if (exact)
        return base64_decode(exact);
    return readable ? xstrdup(readable) : NULL;
}

void json_set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, allocated(json_integer((json_int_t)count)));
}

uint64_t json_get_count(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

void json_print(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}
