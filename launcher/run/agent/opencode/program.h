/* Where the user's opencode is. */
#pragma once

/* Its real path: OPENCODE_BIN, else from PATH, else in ~/.opencode/bin. Logs its failures. */
int opencode_find(char **program);
