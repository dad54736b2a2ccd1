#include "review/export/exclude.h"

#include "git/ignore.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/pattern.h"
#include "review/changes/content.h"

#include <string.h>

struct sieve {
    const struct repo_export *export;
    struct changeset *changeset;
    struct repository repository;
    struct ignore host_rules;
    struct ignore view_rules;
    struct patterns hide;
    struct patterns hide_key;
    struct patterns show;
    struct candidate_path_vec
        inner; /* the entries that are repositories, as far as they have been passed */
};

static int read_rules(const struct sieve *sieve, enum side side, const char *path, struct buf *out)
{
    AUTO_FREE char *full = path_join(sieve->export->dest.repo_path, path);

    return side_read(sieve->changeset, side, full, out);
}

static int read_host_rules(void *sieve, const char *path, struct buf *out)
{
    return read_rules(sieve, SIDE_PROJECT, path, out);
}

static int read_view_rules(void *sieve, const char *path, struct buf *out)
{
    return read_rules(sieve, SIDE_VIEW, path, out);
}

static void sieve_start(struct sieve *sieve)
{
    const struct dest_repo *dest = &sieve->export->dest;
    const struct session *session = sieve->export->review->session;

    repository_discover(*dest->repo_path ? dest->git.dir : session->project, &sieve->repository);
    ignore_start(&sieve->host_rules, read_host_rules, sieve, &sieve->repository);
    ignore_start(&sieve->view_rules, read_view_rules, sieve, &sieve->repository);
    patterns_add_all(&sieve->hide, &session->patterns[PATTERNS_HIDE]);
    patterns_add_all(&sieve->hide_key, &session->patterns[PATTERNS_HIDE_KEY]);
    patterns_add_all(&sieve->show, &session->patterns[PATTERNS_SHOW]);
}

static void sieve_clear(struct sieve *sieve)
{
    ignore_clear(&sieve->host_rules);
    ignore_clear(&sieve->view_rules);
    repository_clear(&sieve->repository);
    patterns_clear(&sieve->hide);
    patterns_clear(&sieve->hide_key);
    patterns_clear(&sieve->show);
    vec_clear(&sieve->inner);
}

static bool is_repository(const struct sieve *sieve, const struct candidate_path *entry)
{
    AUTO_FREE char *dot_git = path_join(entry->path, ".git");

    if (entry->old.mode)
        return entry->old.mode == MODE_SUBMODULE;
    return side_mode(sieve->changeset, SIDE_PROJECT, dot_git) != 0;
}

static bool is_in_inner_repository(const struct sieve *sieve, const char *path)
{
    VEC_EACH (const struct candidate_path *, inner, &sieve->inner) {
        if (path_is_within(path, inner->path))
            return true;
    }
    return false;
}

static bool is_ignored(struct sieve *sieve, const char *path)
{
    const char *inside = path_beneath(path, sieve->export->dest.repo_path);

    return ignore_match(&sieve->host_rules, inside, false) > 0 ||
           ignore_match(&sieve->view_rules, inside, false) > 0;
}

/* The view shows what the agent has put under a hidden name, but it is as much of a secret. */
static bool is_secret(const struct sieve *sieve, const char *path)
{
    AUTO_BUF struct buf text = {0};

    if (patterns_match(&sieve->show, path, false))
        return false;
    if (patterns_match(&sieve->hide, path, false))
        return true;
    return patterns_match(&sieve->hide_key, path, false) &&
           side_read(sieve->changeset, SIDE_VIEW, path, &text) == 0 &&
           memmem(text.data, text.length, "PRIVATE KEY", strlen("PRIVATE KEY"));
}

/* HEAD may have it all the same: the user can stop tracking a file while the session runs. */
static bool is_hidden_from_view(const struct sieve *sieve, const char *path)
{
    const struct touched_path *touched = changeset_find(sieve->changeset, path);
    bool is_out_of_sight = touched ? changeset_hides(sieve->changeset, touched)
                                   : !side_mode(sieve->changeset, SIDE_VIEW, path);

    return is_out_of_sight && side_mode(sieve->changeset, SIDE_PROJECT, path);
}

static bool may_enter(struct sieve *sieve, const struct candidate_path *entry)
{
    bool is_tracked = entry->old.mode && !S_ISDIR(entry->old.mode);

    if (!is_tracked && (is_ignored(sieve, entry->path) || is_secret(sieve, entry->path)))
        return false;
    return !is_hidden_from_view(sieve, entry->path);
}

static bool has_tip(const struct ref_vec *tips, const char *place)
{
    VEC_EACH (const struct ref *, tip, tips) {
        if (strcmp(tip->name, place) == 0)
            return true;
    }
    return false;
}

static bool has_change_inside(const struct review *review, const char *dir)
{
    VEC_EACH (const struct change *, change, &review->changes) {
        if (path_is_within(change->path, dir) && strcmp(change->path, dir) != 0)
            return true;
    }
    return false;
}

static void report_branchless(const struct sieve *sieve, const struct ref_vec *inner_tips)
{
    VEC_EACH (const struct candidate_path *, inner, &sieve->inner) {
        if (!has_tip(inner_tips, inner->path) &&
            has_change_inside(sieve->export->review, inner->path))
            vec_push(&sieve->export->report->branchless, xstrdup(inner->path));
    }
}

void exclude_paths(const struct repo_export *export, const struct ref_vec *inner_tips,
                   const struct candidate_path_vec *entries, struct candidate_path_vec *passed)
{
    AUTO(sieve_clear)
    struct sieve sieve = {.export = export, .changeset = export->review->changeset};

    sieve_start(&sieve);
    VEC_EACH (struct candidate_path *, entry, entries) {
        if (is_in_inner_repository(&sieve, entry->path))
            continue;
        if (is_repository(&sieve, entry))
            vec_push(&sieve.inner, entry);
        if (!entry->only_leads && may_enter(&sieve, entry))
            vec_push(passed, entry);
    }
    report_branchless(&sieve, inner_tips);
}
