/* An input is a request to a host that has a credential, an answer from it, and a token. */
#include "fuzz.h"
#include "lib/alloc.h"
#include "lib/str.h"
#include "run/keys/answer_mask.h"
#include "run/keys/jwt.h"
#include "run/keys/request_check.h"

#define SECRET "secret-secret-0123"
#define PLACEHOLDER "PLACEHOLDER"

static const struct credential_vec *sample_credentials(void)
{
    static struct credential_vec credentials;
    AUTO_OWNED struct strvec requests = {0};

    if (credentials.count > 0)
        return &credentials;
    struct credential *credential = credentials_add(&credentials, "sample", SECRET);
    free(credential->placeholder);
    credential->placeholder = xstrdup(PLACEHOLDER);
    vec_push(&requests, xstrdup("POST /v1/messages"));
    vec_push(&requests, xstrdup("GET /v1/models/*"));
    credential_add_use(credential, "https://api.test", "Authorization", &requests);
    return &credentials;
}

static void check_passed(const struct http_request *request, const struct checked_request *checked)
{
    require(strcmp(request->target.host, "api.test") == 0 && !strstr(request->path, "?key="));
    require(strcmp(request->method, "POST") == 0 || strcmp(request->method, "GET") == 0);
    require(strcspn(request->path, "?") <= strcspn(request->path, ";\\# "));
    VEC_EACH (const char *, line, &checked->headers) {
        require(!strpbrk(line, "\r\n") && strncasecmp(line, "Cookie:", strlen("Cookie:")) != 0);
        require(strncasecmp(line, "Authorization:", strlen("Authorization:")) != 0 ||
                ends_with(line, ": "));
    }
    VEC_EACH (const struct placeholder_header *, header, &checked->placeholders) {
        AUTO_FREE char *value = placeholder_header_fill(header, SECRET);
        require(strcasecmp(header->name, "Authorization") == 0 && !strpbrk(value, "\r\n"));
    }
}

static void check_request(const struct buf *input)
{
    const struct key_route route = {{"api.test", HTTPS_PORT}, .is_secure = true};
    AUTO_HTTP_REQUEST struct http_request request = {0};
    AUTO_CHECKED_REQUEST struct checked_request checked = {0};

    if (http_request_parse_direct(input->data, input->length, &request) != REQUEST_COMPLETE)
        return;
    request_check(sample_credentials(), &route, &request, &checked);
    if (!checked.refusal)
        check_passed(&request, &checked);
}

static void mask_in_steps(const struct buf *input, size_t step, struct buf *out)
{
    struct answer_mask mask = {0};

    answer_mask_add(&mask, SECRET, PLACEHOLDER);
    for (size_t at = 0; at < input->length; at += step)
        answer_mask_take(&mask, input->data + at,
                         step < input->length - at ? step : input->length - at, out);
    answer_mask_flush(&mask, out);
    answer_mask_clear(&mask);
}

static void check_answer(const struct buf *input)
{
    AUTO_BUF struct buf whole = {0};
    AUTO_BUF struct buf split = {0};

    mask_in_steps(input, input->length, &whole);
    mask_in_steps(input, 1 + input->length % 7, &split);
    require(same_bytes(&whole, &split) &&
            !memmem(whole.data, whole.length, SECRET, strlen(SECRET)));
    require(memmem(input->data, input->length, SECRET, strlen(SECRET)) ||
            same_bytes(&whole, input));
}

static void check_token(const char *token)
{
    AUTO_CREDENTIALS struct credential_vec credentials = {0};
    const char *placeholder = credentials_add(&credentials, "token", token)->placeholder;
    AUTO_JSON json_t *claims = jwt_claims(token);
    AUTO_JSON json_t *kept_claims = jwt_claims(placeholder);

    require(strcmp(placeholder, token) != 0 && !claims == !kept_claims);
}

void fuzz_one(const struct buf *input)
{
    check_request(input);
    check_answer(input);
    check_token(input->data);
}
