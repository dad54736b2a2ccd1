#include "run/keys/jwt.h"

#include "lib/alloc.h"
#include "lib/base64.h"
#include "lib/str.h"

/* A JWT's base64 has "-_" for "+/". */
static void translate(char *text, const char *from, const char *to)
{
    while ((text = strpbrk(text, from)))
        *text = to[*text == from[1]];
}

json_t *jwt_claims(const char *token)
{
    const char *dot = strchr(token, '.');

    if (!starts_with(token, "eyJ") || !dot || !strchr(dot + 1, '.'))
        return NULL;
    AUTO_FREE char *encoded = xstrdup(dot + 1);
    translate(encoded, "-_", "+/");
    AUTO_FREE char *text = base64_decode(encoded);
    AUTO_JSON json_t *claims = json_loads(text, 0, NULL);
    return json_is_object(claims) ? TAKE_PTR(claims) : NULL;
}

char *jwt_rebuild(const char *token, const json_t *claims, const char *signature)
{
    AUTO_FREE char *text = allocated(json_dumps(claims, JSON_COMPACT));
    AUTO_FREE char *encoded = base64_encode(text);

    translate(encoded, "+/", "-_");
    encoded[strcspn(encoded, "=")] = '\0';
    return xasprintf("%.*s.%s.%s", (int)strcspn(token, "."), token, encoded, signature);
}
