/*
 * Takes the secrets out of the files that the sandbox sees beside an agent's config: backups of it,
 * scripts, hooks, skills, the settings of plugins, and files that hold nothing but a key.
 */
#pragma once

#include "run/agent/config/mask.h"

/* Whether a file of this name is read as settings, and so is copied even if it is a symlink. */
bool may_hold_secrets(const char *name);
/* Shows `text` in place of the host's file, which may be a symlink. */
void cover_file(struct sandbox_spec *spec, const char *path, const char *text);
/* Covers each file with a secret at or under `path`. Cover the config first: it is then skipped. */
void mask_shown_files(struct masker *masker, const char *path);
/* Replaces the secrets by placeholders that count nowhere, without a message. */
void mask_unused_config(const struct masker *masker, json_t *config);
