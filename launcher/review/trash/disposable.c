#include "review/trash/disposable.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/path.h"
#include "lib/pattern.h"
#include "lib/str.h"
#include "review/changes/content.h"
#include "review/changes/review_passes.h"
#include "review/changes/vcs/unsaved_work.h"

/* The topmost such folder that `change` is or lies in, or NULL. */
static char *find_folder(const struct patterns *builds, const struct change *change)
{
    for (const char *end = change->path; *end;) {
        end = strchrnul(end + 1, '/');
        if (!*end && !S_ISDIR(change->mode))
            break;
        AUTO_FREE char *dir = xstrndup(change->path, (size_t)(end - change->path));
        if (is_dependency_dir(path_basename(dir)) ||
            patterns_match_exact(builds, dir, true) == PATTERN_MATCHED)
            return TAKE_PTR(dir);
    }
    return NULL;
}

/* A project may have no rules yet when it gets its first packages. People also write in these two.
 */
static bool is_newly_installed(struct review *review, const char *folder)
{
    static const char *const ambiguous[] = {"vendor", "deps"};

    return is_dependency_dir(path_basename(folder)) &&
           !IS_ONE_OF(path_basename(folder), ambiguous) &&
           !side_mode(review->changeset, SIDE_PROJECT, folder);
}

static bool may_be_source(struct review *review, const struct change *change, const char *folder)
{
    if (change->group == GROUP_IGNORED || change_is_implied(change))
        return false;
    /* The group of a sensitive file does not tell whether git tracks it. */
    if (change->kind != CHANGE_ADDED || change->touched->from)
        return true;
    return !change_is_ignored(change) && !is_newly_installed(review, folder);
}

static bool holds_store_work(const struct review *review, const char *folder)
{
    VEC_EACH (const struct pending_ref *, ref, &review->pending_refs) {
        if (path_is_within(ref->git_dir, folder))
            return true;
    }
    return false;
}

/* The defaults alone: what a user frees of the limit on a file's size may be their data. */
static void read_build_folders(struct patterns *builds)
{
    AUTO_SETTINGS struct settings settings = {0};

    if (settings_load(NULL, &(struct settings_flags){0}, &settings) < 0)
        return;
    VEC_EACH (const struct setting *, setting, &settings.entries) {
        if (setting->built_in && strcmp(setting->key, "large") == 0)
            patterns_add(builds, setting->value);
    }
}

void disposable_list(struct review *review, struct strvec *folders)
{
    AUTO_PATTERNS struct patterns builds = {0};
    AUTO_OWNED struct strvec all = {0};
    AUTO_OWNED struct strvec with_source = {0};

    read_build_folders(&builds);
    VEC_EACH (const struct change *, change, &review->changes) {
        char *folder = find_folder(&builds, change);
        if (!folder)
            continue;
        vec_push(&all, folder);
        if (all.count == 1 && groups_assign(review) < 0)
            return;
        if (may_be_source(review, change, folder))
            vec_push(&with_source, xstrdup(folder));
    }
    if (io_error_since(review->io_error_seq) < 0)
        return;
    strvec_sort_unique(&all);
    strvec_sort_unique(&with_source);
    VEC_EACH (const char *, folder, &all) {
        if (!strvec_has(&with_source, folder) && !holds_store_work(review, folder))
            vec_push(folders, xstrdup(folder));
    }
}
