/*
 * Gives a run the options that its session remembers, and has the session remember the run's own.
 */
#include "config/settings_patterns.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/lifecycle/steps.h"
#include "run/spec/parts.h"
#include "session/moved_project.h"

#include <string.h>
#include <sys/stat.h>

static bool is_of_kind(const struct remembered *option, enum key_kind kind)
{
    const struct setting_key *key = key_of_flag(option->flag);

    return key && key->kind == kind;
}

/*
 * A sandbox may since have edited a settings file, or swapped a bind's source for a symlink.
 * Neither must pass for what the user gave. NULL if the file is gone, or is a pipe.
 */
static char *fingerprint_of(const struct remembered *option)
{
    struct stat st;

    if (is_of_kind(option, KEY_BINDS))
        return bind_real_source(option->value);
    if (stat(option->value, &st) < 0 || !S_ISREG(st.st_mode))
        return NULL;
    return xasprintf("%ju %lld.%09ld", (uintmax_t)st.st_ino, (long long)st.st_ctim.tv_sec,
                     st.st_ctim.tv_nsec);
}

static bool names_file(const struct remembered *option)
{
    return option->value && (remembered_is(option, "--config") || is_of_kind(option, KEY_BINDS));
}

/* "NAME=" marks a value that stood in for the user's own, which must then never be passed on. */
static char *variable_name(const char *entry)
{
    const char *equals = strchrnul(entry, '=');
    AUTO_FREE char *name = xstrndup(entry, (size_t)(equals - entry));
    const char *own = getenv(name);

    return xasprintf("%s%s", name, *equals && own && strcmp(own, equals + 1) != 0 ? "=" : "");
}

/* The value in a form that holds no secret, and means the same in any working directory. */
static char *lasting_value(const struct remembered *option, const char *project)
{
    AUTO_FREE char *here = getcwd(NULL, 0);

    if (is_of_kind(option, KEY_VARIABLES))
        return variable_name(option->value);
    if (is_of_kind(option, KEY_PATTERNS))
        return pattern_of_flag(option->value, project);
    if (names_file(option) && here && !strchr("/~$", *option->value))
        return path_join(here, option->value);
    return xstrdup(option->value);
}

/* --no-network overrules the hosts that are given with it, unless --network follows. */
static bool closes_network(const struct remembered_vec *given)
{
    bool closes = false;

    VEC_EACH (const struct remembered *, option, given) {
        if (remembered_is(option, "--no-network") || remembered_is(option, "--network"))
            closes = remembered_is(option, "--no-network");
    }
    return closes;
}

static void list_lasting(const struct run *run, struct remembered_vec *lasting)
{
    bool is_closed = closes_network(&run->options.given);

    VEC_EACH (const struct remembered *, given, &run->options.given) {
        struct remembered *option = remembered_push(lasting, given->flag, NULL);
        option->value = given->value ? lasting_value(given, run->project) : NULL;
        option->fingerprint = names_file(option) ? fingerprint_of(option) : NULL;
        if ((names_file(option) && !option->fingerprint) ||
            (is_closed && remembered_is(option, "--allow-host")))
            remembered_drop(lasting, option);
    }
}

static bool has_changed(const struct remembered *option)
{
    AUTO_FREE char *now = names_file(option) ? fingerprint_of(option) : NULL;

    return names_file(option) && strcmp(now ?: "", option->fingerprint ?: "none") != 0;
}

static int check_unchanged(const struct run *run)
{
    VEC_EACH (const struct remembered *, option, &run->recalled) {
        if (!has_changed(option))
            continue;
        AUTO_FREE char *text = remembered_format(option);
        AUTO_FREE char *flag = session_flag(run->session);
        return fail(-ESTALE,
                    "session %s remembers %s, which has changed since; give the option again, or "
                    "drop it with `gym options %s --forget %s`",
                    run->session->name, text, flag, option->flag + strlen("--"));
    }
    return 0;
}

static bool can_pass_on(const struct remembered *option, const struct session *session)
{
    AUTO_FREE char *name = xstrndup(option->value, strcspn(option->value, "="));
    AUTO_FREE char *flag = session_flag(session);
    bool stood_in = strchr(option->value, '=');

    if (!stood_in && getenv(name))
        return true;
    log_warning("session %s had --env %s, %s, and gym stores no values; give --env %s=VALUE, or "
                "drop it with `gym options %s --forget env=%s`",
                session->name, name,
                stood_in ? "with another value than your own" : "which is not set now", name, flag,
                name);
    return false;
}

/* gym may run in a subdirectory of a project that --only-dir has chosen. */
static void take_project(struct run *run, const struct session *session)
{
    if (!path_is_within(run->start_dir, session->project) ||
        !path_is_within(session->project, run->project))
        return;
    free(run->project);
    run->project = xstrdup(session->project);
}

static int take_option(struct run *run, const struct session *session, struct remembered *option)
{
    if (has_changed(option) || (is_of_kind(option, KEY_VARIABLES) && !can_pass_on(option, session)))
        return 0;
    if (remembered_is(option, "--sync"))
        run->options.sync = true;
    else if (key_of_flag(option->flag) || names_file(option) ||
             remembered_is(option, "--no-network"))
        return settings_flags_set(&run->recalled_flags, option->flag, option->value);
    return 0;
}

int run_recall(struct run *run, const struct session *session)
{
    AUTO_REMEMBERED struct remembered_vec lasting = {0};
    int r = remembered_read(session, &run->recalled);

    if (vec_scan_by(&run->recalled, flag, "--only-dir"))
        take_project(run, session);
    list_lasting(run, &lasting);
    remembered_drop_replaced(&run->recalled, &lasting);
    run->options.settings.earlier = &run->recalled_flags;
    VEC_EACH (struct remembered *, option, &run->recalled)
        r = r ?: take_option(run, session, option);
    return r;
}

/* Without a view, -c continues a conversation of the agent's own, which no session holds. */
static char *find_continued(const struct run *run)
{
    AUTO_SETTINGS struct settings settings = {0};
    const char *id = run->request.conversation_id;
    char *dir = NULL;

    if (settings_load(run->project, &run->options.settings, &settings) < 0 ||
        !backend_of(&settings)->caps.has_view)
        return NULL;
    if (agent_find_conversation(run->agent, run->project, id, &dir) < 0)
        agent_find_conversation(run->agent, run->start_dir, id, &dir);
    return dir;
}

/* What goes wrong here goes wrong again in open_session(), which then says so. */
static struct session *open_earlier_session(const struct run *run)
{
    const struct session_choice *choice = &run->options.session;
    AUTO_FREE char *dir = NULL;
    struct session *session = NULL;
    struct log_capture capture;

    if (!choice->name && !choice->dir && !run->request.continues && run->options.kind != RUN_RESUME)
        return NULL;
    sessions_follow_project(choice, run->start_dir);
    log_capture_begin(&capture);
    if (choice->name || choice->dir)
        session_locate(choice, &dir);
    else
        dir = find_continued(run);
    if (dir)
        session_open(dir, &session);
    free(log_capture_end(&capture));
    return session;
}

int recall_options(struct run *run)
{
    AUTO_SESSION struct session *session = open_earlier_session(run);

    return session ? run_recall(run, session) : 0;
}

static void print_recalled(const struct run *run)
{
    if (run->recalled.count == 0 || run->options.quiet)
        return;
    fprintf(stderr, "Session %s remembers:", run->session->name);
    VEC_EACH (const struct remembered *, option, &run->recalled) {
        AUTO_FREE char *text = remembered_format(option);
        fprintf(stderr, " %s", text);
    }
    fputc('\n', stderr);
}

int remember_options(const struct run *run, struct remembered_vec *earlier)
{
    AUTO_REMEMBERED struct remembered_vec lasting = {0};

    /* A command that joins has the running settings, and its own options end with it. */
    if (run->join_group.has_joined)
        return 0;
    if (check_unchanged(run) < 0)
        return -ESTALE;
    print_recalled(run);
    list_lasting(run, &lasting);
    if (lasting.count == 0)
        return 0;
    /* A session that began with --mode auto stays where that led, whatever keys are set later. */
    struct remembered *mode = vec_scan_by(&lasting, flag, "--mode");
    if (mode && strcasecmp(mode->value, "auto") == 0) {
        free(mode->value);
        mode->value = xstrdup(mode_name(run->settings.mode));
    }
    int r = remembered_add(run->session, &lasting, earlier);
    /* The run can do without, unless what is stored would let in more than it asks for. */
    return r == 0 ? 1 : earlier->count > 0 ? r : 0;
}
