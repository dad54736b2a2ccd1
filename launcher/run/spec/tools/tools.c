#include "run/spec/tools/tools.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "run/spec/parts.h"
#include "session/session.h"

struct tool_search tool_search_for(struct sandbox_spec *spec, const struct settings *settings)
{
    struct tool_search search = {.spec = spec, .settings = settings, .state_dir = gym_state_dir()};

    patterns_add_all(&search.rules.hide, &settings->hide);
    patterns_add_all(&search.rules.hide_key, &settings->hide_key);
    search.rules.credentials.lines = &settings->hide_content;
    vec_push(&search.untrusted, xstrdup(spec->project));
    binds_list_writable(&settings->binds, &search.untrusted);
    list_shared_dirs(spec->home, &search.shared_dirs);
    return search;
}

void tool_search_clear(struct tool_search *search)
{
    secret_rules_clear(&search->rules);
    free(search->state_dir);
    vec_free_items(&search->untrusted);
    vec_free_items(&search->shared_dirs);
    vec_free_items(&search->leads);
    vec_free_items(&search->seen);
}

/* Lists the directories of PATH and of the variables, and the programs that they lead to. */
static void find_tools(struct tool_search *search, const char *command, struct strvec *dirs,
                       struct strvec *programs)
{
    AUTO_OWNED struct strvec entries = {0};

    search_path_split(getenv("PATH"), &entries);
    VEC_EACH (const char *, entry, &entries) {
        if (strvec_lists(dirs, entry) || show_snaps(search, entry))
            continue;
        vec_push(dirs, xstrdup(entry));
        follow_programs(search, entry, programs);
    }
    VEC_EACH (const struct setting *, entry, &search->settings->path) {
        AUTO_FREE char *dir = user_expand(entry->value);
        follow_programs(search, dir, programs);
    }
    /* This is how a program in /usr/bin leads elsewhere. */
    follow_programs(search, "/etc/alternatives", programs);
    pass_variables(search, dirs, programs);
    follow_project_venvs(search, programs);
    if (command)
        follow_program(search, command, programs);
}

/* The known toolchains come first, because a bind is faster than the graft that the rest gets. */
static void add_tools(struct tool_search *search, const char *command)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_OWNED struct strvec programs = {0};

    find_tools(search, command, &dirs, &programs);
    VEC_EACH (const char *, dir, &dirs)
        add_lead(search, dir);
    VEC_EACH (const char *, program, &programs)
        add_lead(search, program);
    show_toolchains(search);
    show_caches(search);
    VEC_EACH (const char *, dir, &dirs)
        show_installed_dir(search, dir);
    VEC_EACH (const char *, program, &programs)
        show_program(search, program);
    pin_pnpm_store(search);
}

void spec_add_tools(struct sandbox_spec *spec, const struct settings *settings, const char *command)
{
    if (!spec->caps.has_view)
        return;
    AUTO_TOOL_SEARCH struct tool_search search = tool_search_for(spec, settings);
    if (!spec->caps.has_image)
        add_tools(&search, command);
    add_terminfo(&search);
    add_shell_and_editor(&search);
}
