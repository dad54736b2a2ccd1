/* gym trust: lets a project's .gym.ini set what the user's own file may. */
#include "cmd/commands.h"
#include "config/project_trust.h"
#include "config/settings.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"

#include <string.h>

struct trust_args {
    const char *dir;
    bool only_dir;
    bool revoke;
};

static const struct option OPTIONS[] = {
    {NULL, "--revoke", NULL, "end the trust", OPTION_FIELD(struct trust_args, revoke)},
    {"-C", NULL, "DIR", "the project is the git work tree around DIR",
     OPTION_FIELD(struct trust_args, dir)},
    {NULL, "--only-dir", NULL, "the project is that directory alone",
     OPTION_FIELD(struct trust_args, only_dir)},
    {0},
};

/* A lone CR ends a line of settings, so what follows it must not look like part of a comment. */
static void print_lines(const struct buf *text)
{
    for (size_t at = 0; at < text->length;) {
        const char *line = text->data + at;
        size_t length = strcspn(line, "\r\n");
        fputs("    ", stdout);
        print_escaped(stdout, line, length);
        putchar('\n');
        at += length + 1 + (line[length] == '\r' && line[length + 1] == '\n');
    }
}

/* The file is read once, so the bytes that are shown are those that are accepted. */
static int trust(const char *project, const char *name)
{
    AUTO_BUF struct buf text = {0};
    int r = settings_read_to_trust(project, &text) ?: project_trust_accept(project, &text);

    if (r < 0)
        return r;
    print_lines(&text);
    printf("%s is trusted, until it is edited. `gym trust --revoke` ends that.\n", name);
    return 0;
}

static int revoke_trust(const char *project, const char *name)
{
    int r = project_trust_revoke(project);

    if (r >= 0)
        printf("%s %s trusted.\n", name, r > 0 ? "is no longer" : "was not");
    return r;
}

static int run_trust(const struct command *command, char **words)
{
    struct trust_args args = {.dir = "."};
    AUTO_FREE char *project = NULL;
    int status;

    if (!command_parse(command, words, &args, NULL, &status))
        return status;
    if (project_find(args.dir, args.only_dir, &project) < 0)
        return EXIT_FAILURE;
    AUTO_FREE char *path = path_join(project, PROJECT_SETTINGS_FILE);
    AUTO_FREE char *name = quote_name(path);
    int r = args.revoke ? revoke_trust(project, name) : trust(project, name);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command TRUST_COMMAND = {
    .name = "trust",
    .summary = "accept the project's .gym.ini as it is now",
    .usage = "Usage: gym trust [-C DIR] [--only-dir] [--revoke]\n"
             "\n"
             "Shows the project's .gym.ini, and lets it set all that your own settings may.\n"
             "Any edit of the file ends the trust.\n",
    .options = OPTIONS,
    .examples = "  gym trust\n"
                "  gym trust --revoke\n",
    .run = run_trust,
};
