/* The backslash escapes of $'...' and printf. */
#pragma once

/* The byte that the escape after a backslash stands for. Moves `*text` past it. */
char escape_decode(const char **text);
