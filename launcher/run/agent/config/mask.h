/*
 * Takes the credentials out of an agent's config before the sandbox sees it. One set of rules
 * serves every agent:
 *
 * - A secret that is a credential of the spec already becomes its placeholder. So add a provider's
 *   keys, with their uses, first.
 * - A secret in the headers of an object that has a URL, or in its apiKey or bearer token,
 *   becomes a placeholder that counts under that URL. So does a variable to which such a value
 *   refers.
 * - Any other secret is *withheld*: it becomes a placeholder that counts nowhere, and one message
 *   names them all. With --lend-logins it stays as it is.
 *
 * Use it once the spec has the user's variables, and only on the user's own files: a project's
 * config must never say where a secret counts.
 */
#pragma once

#include "config/settings.h"
#include "lib/regexes.h"
#include "run/agent/config/config_file.h"
#include "run/spec/spec.h"

/* The caller sets the first five, and leaves the rest as zeros. */
struct masker {
    struct sandbox_spec *spec;
    const struct settings *settings;
    /* Patterns of members that fetch a credential, and are withheld; or NULL. */
    const struct strvec *helpers;
    const json_t *variables; /* that the agent sets from its own files; or NULL */
    /* Lets a provider's key count only for a model's requests. NULL means all under its URL. */
    void (*add_provider_uses)(const struct sandbox_spec *spec, const char *url, const char *header,
                              struct credential *credential);
    struct strvec helper_files; /* that a withheld helper names, and which may hold its key */
    struct regexes known;
    struct strvec withheld; /* what the message will name */
};

#define AUTO_MASKER AUTO(masker_clear)

/* Changes `config` in place. `origin` names its file or variable in messages. */
void mask_config(struct masker *masker, json_t *config, const char *origin);
/* A secret that is known in one place may stand in another, under a name that says nothing. */
void mask_known(const struct credential_vec *credentials, json_t *value);
/*
 * The masked text, for the caller to free. It is `text` itself if that holds no secret, also in its
 * comments. NULL, with a warning, if it is malformed: then it must stay out.
 */
char *mask_text(struct masker *masker, enum config_format format, const char *text,
                const char *origin);
/*
 * For any other credential that no placeholder can stand for, such as a cloud profile. Returns true
 * if it must stay out, and then the message names it; false with --lend-logins.
 */
bool masker_withholds(struct masker *masker, const char *name);
/* Logs the one message, if anything was withheld. */
void masker_report(const struct masker *masker);
void masker_clear(struct masker *masker);
