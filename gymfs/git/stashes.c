#include "git/stashes.h"

#include "git/git_cmd.h"
#include "git/objects.h"
#include "lib/path.h"
#include "lib/process.h"

#include <string.h>

static bool has_entry(const char *git_dir, const char *name)
{
    AUTO_FREE char *path = path_join(git_dir, name);

    return checked(access(path, F_OK)) == 0;
}

void stashes_list(const char *git_dir, struct buf *commits)
{
    const char *const *args = WORDS("rev-list", "--walk-reflogs", "--parents", "refs/stash", "--");
    AUTO_BUF struct buf text = {0};

    if (!has_entry(git_dir, "logs/refs/stash") && !has_entry(git_dir, "reftable"))
        return;
    git_query(git_dir, args, NULL, &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        buf_add_line(commits, strsep(&line, " "));
        strsep(&line, " "); /* the first parent is the commit that it was made on */
        while (line)
            buf_add_line(commits, strsep(&line, " "));
    }
}

void stashes_list_dropped(const char *git_dir, struct buf *commits)
{
    const char *const *args = WORDS("rev-list", "--no-walk", "--ignore-missing", "--stdin",
                                    "--grep=^untracked files on ", "--grep=^index on ");
    AUTO_OWNED struct strvec packs = {0};
    AUTO_BUF struct buf objects = {0};

    packs_list(git_dir, ".mtimes", &packs);
    VEC_EACH (const char *, pack, &packs)
        pack_list_objects(git_dir, pack, &(struct strvec){0}, &objects);
    if (objects.length > 0)
        git_query(git_dir, args, &objects, commits);
}

/* git gives up at a commit whose tree or parent is gone, so then each is asked for by itself. */
void stashes_diff(const char *git_dir, const struct buf *commits, stash_visitor *visit,
                  void *context)
{
    AUTO_RAW_DIFF struct raw_diff diff = {0};
    int r = raw_diff_of_commits(git_dir, commits, &diff);

    visit(context, &diff);
    for (size_t at = 0; r < 0 && at < commits->length;) {
        char *line = commits->data + at;
        struct buf one = {.data = line, .length = strcspn(line, "\n") + 1};
        raw_diff_of_commits(git_dir, &one, &diff);
        visit(context, &diff);
        at += one.length;
    }
}

bool stashes_cut_packed_ref(const struct buf *packed_refs, struct buf *rest)
{
    static const char name[] = " refs/stash\n";
    const char *text = packed_refs->data;
    const char *found = text ? strstr(text, name) : NULL;

    if (!found)
        return false;
    const char *before = memrchr(text, '\n', (size_t)(found - text));
    buf_add(rest, text, before ? (size_t)(before + 1 - text) : 0);
    buf_add_string(rest, found + strlen(name));
    return true;
}
