#include "run/remote/transfer/git/sent_history.h"

#include "lib/alloc.h"
#include "lib/process.h"
#include "lib/str.h"

/* With their parents, that makes 20 in a straight line. */
#define WALKED_COMMITS "--max-count=19"
#define JOINED_COMMITS "--max-count=500"

enum {
    MAX_JOINED = 500
};

enum commit_role {
    COMMIT_EDGE, /* its parents are sent only if something else needs them */
    COMMIT_INNER,
};

bool sent_history_has(const struct sent_history *history, const char *commit)
{
    return strmap_find(&history->had, commit) || strmap_find(&history->commits, commit);
}

static void add_edge(struct sent_history *history, const char *commit)
{
    if (strmap_find(&history->had, commit))
        buf_printf(&history->roots, "^%s^{tree}\n", commit);
    else
        strmap_get(&history->commits, commit);
}

/* A commit goes with all its parents or with none, since git cannot cut off only some. */
static void add_walked(struct sent_history *history, const struct strvec *lines)
{
    VEC_EACH (char *, rest, lines) {
        const char *commit = strsep(&rest, " ");
        bool is_reached = rest_at == 0 || strmap_find(&history->commits, commit);
        if (!is_reached || strmap_find(&history->had, commit))
            continue;
        strmap_get(&history->commits, commit)->number = rest ? COMMIT_INNER : COMMIT_EDGE;
        while (rest)
            add_edge(history, strsep(&rest, " "));
    }
}

int sent_history_add(const struct repo_pair *pair, struct sent_history *history, const char *id)
{
    AUTO_OWNED struct strvec lines = {0};

    if (strmap_find(&history->had, id))
        return 0;
    int r = repo_ask(pair, WORDS("rev-list", "--parents", WALKED_COMMITS, id, "--"), NULL, &lines);
    add_walked(history, &lines);
    return r;
}

/* Appends a commit that lies beneath every place where the two have parted, if they are near. */
static void find_fork(const struct repo_pair *pair, const char *one, const char *other,
                      struct strvec *fork)
{
    AUTO_FREE char *range = xasprintf("%s...%s", one, other);
    AUTO_OWNED struct strvec lines = {0};
    AUTO_OWNED struct strvec argv = {0};

    repo_ask(pair, WORDS("rev-list", "--boundary", JOINED_COMMITS, range, "--"), NULL, &lines);
    argv_add(&argv, WORDS("merge-base", "--octopus"));
    VEC_EACH (const char *, line, &lines) {
        if (*line == '-')
            argv_add(&argv, WORDS(line + 1));
    }
    if (lines.count < MAX_JOINED && argv.count > 2)
        repo_ask(pair, WORDS_OF(&argv), NULL, fork);
}

void sent_history_join(const struct repo_pair *pair, struct sent_history *history, const char *one,
                       const char *other)
{
    AUTO_OWNED struct strvec fork = {0};
    AUTO_OWNED struct strvec lines = {0};

    if (*one && *other && strcmp(one, other) != 0)
        find_fork(pair, one, other, &fork);
    if (fork.count > 0)
        repo_ask(pair,
                 WORDS("rev-list", "--parents", "--topo-order", JOINED_COMMITS, one, other, "--not",
                       fork.items[0], "--"),
                 NULL, &lines);
    if (lines.count < MAX_JOINED)
        add_walked(history, &lines);
}

/* The object itself tells, since the view's repository may be shallow too. */
static int lacks_parent(const struct repo_pair *pair, const struct sent_history *history,
                        const char *commit)
{
    AUTO_OWNED struct strvec lines = {0};
    int r = repo_ask(pair, WORDS("cat-file", "commit", commit), NULL, &lines);

    for (size_t i = 1; i < lines.count && starts_with(lines.items[i], "parent "); i++) {
        if (!sent_history_has(history, lines.items[i] + strlen("parent ")))
            return 1;
    }
    return r;
}

int sent_history_close(const struct repo_pair *pair, struct sent_history *history)
{
    VEC_EACH (const struct strmap_entry *, commit, &history->commits.entries) {
        int r = commit->number == COMMIT_EDGE ? lacks_parent(pair, history, commit->key) : 0;
        if (r < 0)
            return r;
        if (r > 0)
            vec_push(&history->shallow, xstrdup(commit->key));
        buf_printf(&history->roots, "%s^{tree}\n", commit->key);
    }
    return 0;
}

int sent_history_list(const struct repo_pair *pair, const struct sent_history *history,
                      struct strvec *objects)
{
    if (history->commits.entries.count == 0)
        return 0;
    return repo_ask(pair, WORDS("rev-list", "--objects", "--missing=allow-any", "--stdin"),
                    &history->roots, objects);
}

void sent_history_clear(struct sent_history *history)
{
    strmap_clear(&history->had);
    strmap_clear(&history->commits);
    vec_free_items(&history->shallow);
    buf_clear(&history->roots);
}
