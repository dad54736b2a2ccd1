/* Who the user is to git. */
#pragma once

/*
 * The text of a git config file with the name and e-mail address that the user commits under in
 * the real `project`, and nothing else. What git does not know is left out. The caller frees it.
 */
char *git_identity(const char *project);
