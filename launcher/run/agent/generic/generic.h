/*
 * The driver of every agent that its definition describes in full, as gym-agents(7) explains. All
 * but GENERIC_DRIVER is for this directory alone.
 */
#pragma once

#include "run/agent/agent.h"
#include "run/agent/config/mask.h"

extern const struct agent_driver GENERIC_DRIVER;

/* A config file on its way into the sandbox. */
struct config {
    char *target; /* its path there */
    char *source; /* the user's file; NULL if gym makes it up */
    json_t *value;
    bool is_left_out; /* gym cannot read the user's file */
};

DEFINE_VEC(config_vec, struct config);

/* What is known while an agent is set up. For `gym doctor`, only the first four are given. */
struct setup {
    const struct definition *definition;
    const struct settings *settings;
    const struct agent_request *request;
    struct sandbox_spec *spec;
    struct config_vec configs;
    struct strvec shown; /* the real paths of the user's other files */
    struct masker masker;
    json_t *blanks; /* what ${name} stands for */
};

#define AUTO_SETUP AUTO(setup_clear)

/* values.c: the small language of a definition's values. The caller frees texts. */

/* Fills in each ${name} of gym's, and each ${NAME} from the spec's variables. */
char *fill_blanks(const struct setup *setup, const char *text);
/* A new value, with the blanks filled in its texts and in its members' names. */
json_t *fill_json_blanks(const struct setup *setup, json_t *value);
/* Appends the nodes that the source FILE:MEMBER/MEMBER leads to. A member may be "*". */
void source_nodes(const struct setup *setup, const char *source, struct json_vec *nodes);
/* The text of a source, which may also be $NAME or a URL. NULL if it is unset or empty. */
const char *source_text(const struct setup *setup, const char *source);
/* Appends the headings of this section whose `when` holds, in the order of the definition. */
void list_headings(const struct setup *setup, const char *section, struct strvec *headings);

/* configs.c: the user's files. The functions that return an error log it. */

/* Where the sandbox has the file that a definition calls `word`. */
char *inside_path(const struct setup *setup, const char *word);
/* Where the host has it. */
char *host_path(const struct setup *setup, const char *word);
typedef void file_handler(struct setup *setup, const char *real, const char *target);
/* Handles each of the user's files that this key of [files] lists. */
void for_each_file(struct setup *setup, const char *key, file_handler *handle);
/* NULL if neither the user nor gym has made that file. */
struct config *config_find(const struct setup *setup, const char *word);
void configs_load(struct setup *setup);
/* Takes the secrets out of the configs. It follows keys_add(). */
void configs_mask(struct setup *setup);
/* Applies each `keep` of these sections. */
void configs_narrow(struct setup *setup, const struct strvec *headings);
/* Applies each `set` and `default` of a section. */
int configs_change(struct setup *setup, const char *heading);
/* Adds the files to the spec, but writes those in ${gym} to the host where there is no own root. */
int configs_add(struct setup *setup);
void setup_clear(struct setup *setup);

/* show.c */

/* Adds what `show` and `named` list to the spec. It follows configs_load(). */
void show_user_files(struct setup *setup);
/* Takes the secrets out of that. It follows configs_add(), whose files it leaves alone. */
void mask_user_files(struct setup *setup);

/* keys.c: the [key] sections. */

/* Makes credentials of the user's keys and logins. Returns whether the agent has any. */
bool keys_add(struct setup *setup);
/* Appends where the user's keys and logins are. */
void keys_describe(const struct setup *setup, struct strvec *places);
/* Allows the hosts of a section's `hosts`, but for those that have a credential. Returns whether it
 * names any. */
bool hosts_allow(const struct setup *setup, const char *heading);

/* shell.c */

/* Adds ${shell}, a program named bash that passes its commands to gymsh. Logs its failures. */
int shell_add(const struct setup *setup);
/* Adds a read-only file in ${gym}. Logs its failures. */
int gym_file_add(const struct setup *setup, const char *path, const char *text);

/* conversations.c: three operations of the driver. */
bool conversation_exists(const struct agent *agent, const struct session *session, const char *id);
double conversation_last_used(const struct agent *agent, const struct session *session);
char *conversation_title(const struct agent *agent, const struct session *session);
