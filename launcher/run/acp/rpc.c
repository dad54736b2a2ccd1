#include "run/acp/rpc.h"

#include "lib/alloc.h"
#include "lib/quote.h"

#include <stdarg.h>
#include <string.h>

const char *rpc_text(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);

    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

bool rpc_is(const char *method, const char *name)
{
    return method && strcmp(method, name) == 0;
}

json_t *rpc_pick(const json_t *object, const char *const *keys)
{
    json_t *picked = allocated(json_object());

    for (; *keys; keys++) {
        json_t *value = json_object_get(object, *keys);
        if (value)
            json_object_set(picked, *keys, value);
    }
    return picked;
}

json_t *rpc_call(json_t *id, const char *method, json_t *params)
{
    return allocated(json_pack("{ss sO* ss so}", "jsonrpc", "2.0", "id", id, "method", method,
                               "params", params));
}

json_t *rpc_result(json_t *id, json_t *result)
{
    return allocated(json_pack("{ss sO so}", "jsonrpc", "2.0", "id", id, "result", result));
}

static json_t *inert_string(const char *text)
{
    AUTO_FREE char *inert = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&inert, &length));

    print_escaped(out, text, strlen(text));
    fclose(out);
    return json_stringn(inert, length);
}

json_t *rpc_error(json_t *id, enum rpc_error code, const char *format, ...)
{
    char text[8192];
    va_list args;

    va_start(args, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it errs on a file that is built twice
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return allocated(json_pack("{ss sO? s{si so}}", "jsonrpc", "2.0", "id", id, "error", "code",
                               code, "message", inert_string(text)));
}
