/* The questions of `gym merge -p` about one file, and what each key does. */
#include "review/ui/interactive/file_hunks.h"

#include "lib/alloc.h"
#include "lib/units.h"
#include "review/ui/color_pager.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

static const struct {
    char letter;
    const char *help;
} KEYS[] = {
    {'y', "merge this"},
    {'n', "leave this in the session"},
    {'q', "quit: merge what was accepted so far, and leave the rest"},
    {'a', "merge this and the later hunks of the file"},
    {'d', "leave this and the later hunks of the file"},
    {'k', "go to the previous undecided hunk"},
    {'K', "go to the previous hunk"},
    {'j', "go to the next undecided hunk"},
    {'J', "go to the next hunk"},
    {'g', "go to a hunk by its number"},
    {'/', "go to a hunk that matches a regex"},
    {'s', "split this hunk into smaller ones"},
    {'e', "edit this hunk, and merge the result"},
};

struct dialogue {
    struct file_hunks *file;
    const char *project;
    size_t at;
    bool has_quit;
};

static struct hunk *hunk_at(const struct dialogue *dialogue, size_t index)
{
    return vec_at(&dialogue->file->hunks, index);
}

/* Reads a reply, without the space around it. At the end of the input, quits and returns NULL. */
static char *prompt(struct dialogue *dialogue, const char *question)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;

    color_write(COLOR_HEADER, question, strlen(question));
    fflush(stdout);
    ssize_t length = getline(&line, &capacity, stdin);
    if (length < 0 || !isatty(STDIN_FILENO))
        putchar('\n');
    dialogue->has_quit = length < 0;
    if (length < 0)
        return NULL;
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        line[--length] = '\0';
    return xstrdup(line + strspn(line, " \t"));
}

/* The index of the nearest hunk in that direction without an answer; out of range if none. */
static size_t find_open(const struct dialogue *dialogue, bool forwards)
{
    size_t index = dialogue->at;

    do
        index = forwards ? index + 1 : index - 1;
    while (hunk_at(dialogue, index) && hunk_at(dialogue, index)->answer != ANSWER_OPEN);
    return index;
}

static void go_to(struct dialogue *dialogue, const char *argument)
{
    AUTO_FREE char *typed = NULL;
    uint64_t number = 0;

    if (!*argument) {
        hunk_print_overview(dialogue->file);
        argument = typed = prompt(dialogue, "Go to which hunk? ");
    }
    if (!argument || !*argument)
        return;
    if (count_parse(argument, &number) == 0 && hunk_at(dialogue, number - 1))
        dialogue->at = number - 1;
    else
        printf("Give a number from 1 to %zu.\n", dialogue->file->hunks.count);
}

static void search(struct dialogue *dialogue, const char *argument)
{
    AUTO_FREE char *typed = NULL;
    char error_text[128];
    regex_t regex;

    if (!*argument)
        argument = typed = prompt(dialogue, "Search for which regex? ");
    if (!argument || !*argument)
        return;
    int error = regcomp(&regex, argument, REG_EXTENDED | REG_NOSUB | REG_NEWLINE);
    if (error) {
        regerror(error, &regex, error_text, sizeof error_text);
        printf("That is no regex: %s.\n", error_text);
        return;
    }
    size_t count = dialogue->file->hunks.count;
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        AUTO_BUF struct buf patch = {0};
        hunk_format(dialogue->file, dialogue->at, &patch);
        found = regexec(&regex, patch.data ?: "", 0, NULL, 0) == 0;
        dialogue->at = (dialogue->at + !found) % count;
    }
    if (!found)
        puts("No hunk of this file matches.");
    regfree(&regex);
}

/* Returns whether the hunk has got an answer. */
static bool edit(struct dialogue *dialogue)
{
    AUTO_BUF struct buf patch = {0};
    enum hunk_edit_result result;

    while ((result = hunk_edit(dialogue->file, dialogue->at, dialogue->project, &patch)) ==
           HUNK_EDIT_INVALID) {
        int answer = 0;
        while (answer != 'y' && answer != 'n') {
            AUTO_FREE char *reply = prompt(
                dialogue,
                "The edited hunk does not fit the file. Edit again (n drops the edit) [y,n]? ");
            answer = reply ? tolower(*reply) : 'n';
        }
        if (answer == 'n')
            break;
    }
    return result == HUNK_EDIT_DONE;
}

static bool is_offered(const struct dialogue *dialogue, char key)
{
    const struct file_hunks *file = dialogue->file;
    const struct hunk *hunk = hunk_at(dialogue, dialogue->at);

    switch (key) {
    case 'j':
    case 'k':
        return hunk_at(dialogue, find_open(dialogue, key == 'j'));
    case 'J':
    case 'K':
        return hunk_at(dialogue, key == 'J' ? dialogue->at + 1 : dialogue->at - 1);
    case 'g':
    case '/':
        return file->hunks.count > 1;
    case 's':
        return hunk->kind == HUNK_LINES && hunk->count > 1;
    case 'e':
        return hunk->kind == HUNK_LINES ||
               (file->change->kind == CHANGE_ADDED && file_hunks_is_divisible(file));
    default:
        return true;
    }
}

/* As in git, the first hunk comes after the last. */
static void to_next_open(struct dialogue *dialogue)
{
    dialogue->at = is_offered(dialogue, 'j') ? find_open(dialogue, true) : 0;
}

/* `argument` is what was typed behind the key. */
static void press(struct dialogue *dialogue, char key, const char *argument)
{
    struct hunk *hunk = hunk_at(dialogue, dialogue->at);
    enum answer answer = key == 'y' || key == 'a' ? ANSWER_YES : ANSWER_NO;

    switch (key) {
    case 'y':
    case 'n':
        hunk->answer = answer;
        to_next_open(dialogue);
        break;
    case 'a':
    case 'd':
        for (; hunk; hunk = hunk_at(dialogue, ++dialogue->at))
            hunk->answer = hunk->answer == ANSWER_OPEN ? answer : hunk->answer;
        dialogue->at = 0;
        break;
    case 'j':
    case 'k':
        dialogue->at = find_open(dialogue, key == 'j');
        break;
    case 'J':
    case 'K':
        dialogue->at = key == 'J' ? dialogue->at + 1 : dialogue->at - 1;
        break;
    case 'g':
        go_to(dialogue, argument);
        break;
    case '/':
        search(dialogue, argument);
        break;
    case 's':
        printf("Split into %zu hunks.\n", hunk->count);
        file_hunks_split(dialogue->file, dialogue->at);
        break;
    case 'e':
        if (edit(dialogue))
            to_next_open(dialogue);
        break;
    default:
        dialogue->has_quit = true;
    }
}

static char *make_question(const struct dialogue *dialogue)
{
    static const char *const subjects[CHANGE_KINDS] = {
        [CHANGE_ADDED] = "addition", [CHANGE_MODIFIED] = "file",    [CHANGE_DELETED] = "deletion",
        [CHANGE_RENAMED] = "rename", [CHANGE_MODE] = "mode change", [CHANGE_TYPE] = "type change",
    };
    enum hunk_kind kind = hunk_at(dialogue, dialogue->at)->kind;
    const char *subject = subjects[kind == HUNK_MODE ? CHANGE_MODE : dialogue->file->change->kind];
    AUTO_BUF struct buf letters = {0};

    for (size_t i = 0; i < LENGTH(KEYS); i++) {
        if (is_offered(dialogue, KEYS[i].letter))
            buf_printf(&letters, "%c,", KEYS[i].letter);
    }
    return xasprintf("(%zu/%zu) Merge this %s [%s?]? ", dialogue->at + 1,
                     dialogue->file->hunks.count, kind == HUNK_LINES ? "hunk" : subject,
                     letters.data);
}

/* Returns whether a key was pressed, after which the hunk is shown anew. */
static bool take_reply(struct dialogue *dialogue)
{
    AUTO_FREE char *question = make_question(dialogue);
    AUTO_FREE char *reply = prompt(dialogue, question);

    if (!reply || !*reply || *reply == 'p')
        return true;
    /* The keys that are always offered may be typed as capitals too. */
    if (strchr("YNQAD", *reply))
        *reply = (char)tolower(*reply);
    for (size_t i = 0; i < LENGTH(KEYS); i++) {
        if (KEYS[i].letter != *reply)
            continue;
        if (is_offered(dialogue, *reply))
            press(dialogue, *reply, reply + 1 + strspn(reply + 1, " "));
        else
            printf("There is no way to %s here.\n", KEYS[i].help);
        return true;
    }
    for (size_t i = 0; i < LENGTH(KEYS); i++) {
        if (is_offered(dialogue, KEYS[i].letter))
            printf("%c - %s\n", KEYS[i].letter, KEYS[i].help);
    }
    puts("? - print this help\nCtrl-C merges nothing.");
    return false;
}

bool prompt_for_hunks(struct file_hunks *file, const char *project)
{
    struct dialogue dialogue = {.file = file, .project = project};

    hunk_print_title(file);
    while (!dialogue.has_quit && (hunk_at(&dialogue, dialogue.at)->answer == ANSWER_OPEN ||
                                  is_offered(&dialogue, 'j') || is_offered(&dialogue, 'k'))) {
        hunk_print(file, dialogue.at);
        while (!take_reply(&dialogue))
            continue;
    }
    putchar('\n');
    return !dialogue.has_quit;
}
