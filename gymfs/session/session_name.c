/* What sessions are called, and where they live. */
#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "session/session.h"

#include <ctype.h>
#include <string.h>
#include <sys/random.h>

enum {
    MAX_NAME = 200,
    MAX_DERIVED_NAME = 32,
    MAX_STEM_LENGTH = 20,
};

/* The name also names the branch gym/NAME, hence git's rules for one. */
static bool is_valid_name(const char *name)
{
    if (!isalnum((unsigned char)*name) || strlen(name) > MAX_NAME)
        return false;
    for (const char *c = name; *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr("._-", *c))
            return false;
    }
    return !strstr(name, "..") && !ends_with(name, ".") && !ends_with(name, ".lock") &&
           strcmp(name, "HEAD") != 0;
}

char *session_name_from(const char *text)
{
    AUTO_BUF struct buf name = {0};

    for (bool gap = false; *text && name.length < MAX_DERIVED_NAME; text++) {
        if (!isalnum((unsigned char)*text)) {
            gap = name.length > 0;
            continue;
        }
        if (gap)
            buf_add_char(&name, '-');
        buf_add_char(&name, (char)tolower((unsigned char)*text));
        gap = false;
    }
    return name.length > 0 ? buf_take(&name) : xstrdup("session");
}

int sessions_dir(char **dir)
{
    AUTO_FREE char *home = user_path(USER_STATE, "gym/sessions");

    if (!home)
        return fail(-ENOENT, "there is no home directory to keep sessions in; set XDG_STATE_HOME");
    int r = path_resolve(home, dir);
    if (r < 0)
        return fail_errno(r, "cannot keep sessions in %s (XDG_STATE_HOME moves them)", home);
    return 0;
}

char *gym_state_dir(void)
{
    AUTO_FREE char *sessions = NULL;

    return sessions_dir(&sessions) < 0 ? NULL : path_dirname(sessions);
}

int sessions_list(struct strvec *dirs)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_FREE char *home = NULL;
    int r = sessions_dir(&home);

    if (r < 0)
        return r;
    r = list_path(home, &names);
    if (r < 0 && r != -ENOENT)
        return fail_errno(r, "cannot list the sessions in %s", home);
    VEC_EACH (const char *, name, &names) {
        if (is_valid_name(name))
            vec_push(dirs, path_join(home, name));
    }
    return 0;
}

int session_check_choice(const struct session_choice *choice)
{
    if (!choice->name == !choice->dir)
        return fail(-EINVAL, "name the session with either -n NAME or --session-dir DIR");
    if (!choice->name || is_valid_name(choice->name))
        return 0;
    AUTO_FREE char *valid = session_name_from(choice->name);
    return fail(-EINVAL,
                "'%s' cannot name a session: use letters, digits, '.', '_' and '-' as in a "
                "branch name, starting with a letter or digit; for example, -n %s",
                choice->name, valid);
}

int session_locate(const struct session_choice *choice, char **dir)
{
    AUTO_FREE char *home = NULL;
    int r = session_check_choice(choice);

    if (r < 0)
        return r;
    if (choice->dir) {
        r = path_resolve(choice->dir, dir);
        return r < 0 ? fail_errno(r, "cannot use '%s' as a session directory", choice->dir) : 0;
    }
    r = sessions_dir(&home);
    if (r < 0)
        return r;
    *dir = path_join(home, choice->name);
    return 0;
}

/* The first words, as many as are quick to read and to type. */
static char *name_stem(const char *purpose)
{
    char *stem = session_name_from(purpose);

    if (strlen(stem) > MAX_STEM_LENGTH) {
        char *gap = memrchr(stem, '-', MAX_STEM_LENGTH + 1);
        *(gap ? gap : stem + MAX_STEM_LENGTH) = '\0';
    }
    return stem;
}

/* A counted name could make a command from an old summary meet a new session, so it is random. */
int session_locate_new(const char *purpose, char **dir)
{
    AUTO_FREE char *stem = name_stem(purpose);

    for (;;) {
        uint32_t number;
        if (getrandom(&number, sizeof number, 0) < 0)
            return fail_errno(negative_errno(), "cannot make up a name; give one with -n");
        AUTO_FREE char *name = xasprintf("%s-%05x", stem, number & 0xfffff);
        int r = session_locate(&(struct session_choice){.name = name}, dir);
        if (r < 0 || access(*dir, F_OK) < 0)
            return r;
        free(TAKE_PTR(*dir));
    }
}

char *session_name_of_dir(const char *dir)
{
    const char *name = path_basename(dir);

    return is_valid_name(name) ? xstrdup(name) : session_name_from(name);
}

bool session_is_in_state_dir(const struct session *session)
{
    AUTO_FREE char *parent = path_dirname(session->dir);
    AUTO_FREE char *home = NULL;

    return sessions_dir(&home) == 0 && strcmp(parent, home) == 0 &&
           strcmp(path_basename(session->dir), session->name) == 0;
}

char *session_flag(const struct session *session)
{
    if (session_is_in_state_dir(session))
        return xasprintf("-n %s", session->name);
    AUTO_FREE char *dir = quote_shell(session->dir);
    return xasprintf("--session-dir %s", dir);
}
