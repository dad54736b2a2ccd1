/* Asks an OAuth server for the next tokens of a login (login_file.h). */
#pragma once

#include "lib/json.h"

enum refresh_status {
    REFRESH_DONE,
    REFRESH_FAILED,
    REFRESH_FINAL, /* the server has refused the refresh token, or may have used it up unanswered */
};

/* Sets `tokens` to the server's answer, for the caller to release. Logs its failures. */
enum refresh_status token_request(const json_t *login, const char *refresh, json_t **tokens);
