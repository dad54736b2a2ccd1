/* Base64 of strings. The caller frees what is returned. */
#pragma once

char *base64_encode(const char *text);
/* Stops at the first character that is no digit of it. */
char *base64_decode(const char *text);
