/* The questions of `gym merge -p` about one file, and what each key does. */
#include "review/ui/interactive/file_hunks.h"

#include "lib/alloc.h"
#include "lib/units.h"
#include "review/ui/color_pager.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

struct dialogue {
    struct file_hunks *file;
    const char *project;
    size_t at;
    bool has_quit;
};

struct prompt_key {
    char letter;
    /* `argument` is what was typed behind the letter. */
    void (*press)(struct dialogue *dialogue, const char *argument);
    bool (*is_possible)(const struct dialogue *dialogue); /* NULL: always */
    const char *help;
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

static bool has_open_after(const struct dialogue *dialogue)
{
    return hunk_at(dialogue, find_open(dialogue, true));
}

static bool has_open_before(const struct dialogue *dialogue)
{
    return hunk_at(dialogue, find_open(dialogue, false));
}

static bool has_next(const struct dialogue *dialogue)
{
    return hunk_at(dialogue, dialogue->at + 1);
}

static bool has_previous(const struct dialogue *dialogue)
{
    return dialogue->at > 0;
}

static bool has_others(const struct dialogue *dialogue)
{
    return dialogue->file->hunks.count > 1;
}

static bool can_split(const struct dialogue *dialogue)
{
    const struct hunk *hunk = hunk_at(dialogue, dialogue->at);

    return hunk->kind == HUNK_LINES && hunk->count > 1;
}

static bool can_edit(const struct dialogue *dialogue)
{
    const struct file_hunks *file = dialogue->file;

    return hunk_at(dialogue, dialogue->at)->kind == HUNK_LINES ||
           (file->change->kind == CHANGE_ADDED && file_hunks_is_divisible(file));
}

/* As in git, the first hunk comes after the last. */
static void to_next_open(struct dialogue *dialogue, UNUSED const char *argument)
{
    dialogue->at = has_open_after(dialogue) ? find_open(dialogue, true) : 0;
}

static void to_previous_open(struct dialogue *dialogue, UNUSED const char *argument)
{
    dialogue->at = find_open(dialogue, false);
}

static void to_next(struct dialogue *dialogue, UNUSED const char *argument)
{
    dialogue->at++;
}

static void to_previous(struct dialogue *dialogue, UNUSED const char *argument)
{
    dialogue->at--;
}

static void accept_one(struct dialogue *dialogue, const char *argument)
{
    hunk_at(dialogue, dialogue->at)->answer = ANSWER_YES;
    to_next_open(dialogue, argument);
}

static void decline_one(struct dialogue *dialogue, const char *argument)
{
    hunk_at(dialogue, dialogue->at)->answer = ANSWER_NO;
    to_next_open(dialogue, argument);
}

static void answer_rest(struct dialogue *dialogue, enum answer answer)
{
    for (struct hunk *hunk; (hunk = hunk_at(dialogue, dialogue->at)); dialogue->at++) {
        if (hunk->answer == ANSWER_OPEN)
            hunk->answer = answer;
    }
    dialogue->at = 0;
}

static void accept_rest(struct dialogue *dialogue, UNUSED const char *argument)
{
    answer_rest(dialogue, ANSWER_YES);
}

static void decline_rest(struct dialogue *dialogue, UNUSED const char *argument)
{
    answer_rest(dialogue, ANSWER_NO);
}

static void quit(struct dialogue *dialogue, UNUSED const char *argument)
{
    dialogue->has_quit = true;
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

static bool to_match(struct dialogue *dialogue, const regex_t *regex)
{
    size_t count = dialogue->file->hunks.count;

    for (size_t i = 0; i < count; i++) {
        AUTO_BUF struct buf patch = {0};
        size_t index = (dialogue->at + i) % count;
        hunk_format(dialogue->file, index, &patch);
        if (regexec(regex, patch.data ?: "", 0, NULL, 0) == 0) {
            dialogue->at = index;
            return true;
        }
    }
    return false;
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
    if (!to_match(dialogue, &regex))
        puts("No hunk of this file matches.");
    regfree(&regex);
}

static void split(struct dialogue *dialogue, UNUSED const char *argument)
{
    printf("Split into %zu hunks.\n", hunk_at(dialogue, dialogue->at)->count);
    file_hunks_split(dialogue->file, dialogue->at);
}

static bool wants_to_edit_again(struct dialogue *dialogue)
{
    for (;;) {
        AUTO_FREE char *reply =
            prompt(dialogue,
                   "The edited hunk does not fit the file. Edit again (n drops the edit) [y,n]? ");
        if (!reply || tolower(*reply) == 'y' || tolower(*reply) == 'n')
            return reply && tolower(*reply) == 'y';
    }
}

static void edit(struct dialogue *dialogue, const char *argument)
{
    AUTO_BUF struct buf patch = {0};
    enum hunk_edit_result result;

    do
        result = hunk_edit(dialogue->file, dialogue->at, dialogue->project, &patch);
    while (result == HUNK_EDIT_INVALID && wants_to_edit_again(dialogue));
    if (result == HUNK_EDIT_DONE)
        to_next_open(dialogue, argument);
}

static const struct prompt_key KEYS[] = {
    {'y', accept_one, NULL, "merge this"},
    {'n', decline_one, NULL, "leave this in the session"},
    {'q', quit, NULL, "quit: merge what was accepted so far, and leave the rest"},
    {'a', accept_rest, NULL, "merge this and the later hunks of the file"},
    {'d', decline_rest, NULL, "leave this and the later hunks of the file"},
    {'k', to_previous_open, has_open_before, "go to the previous undecided hunk"},
    {'K', to_previous, has_previous, "go to the previous hunk"},
    {'j', to_next_open, has_open_after, "go to the next undecided hunk"},
    {'J', to_next, has_next, "go to the next hunk"},
    {'g', go_to, has_others, "go to a hunk by its number"},
    {'/', search, has_others, "go to a hunk that matches a regex"},
    {'s', split, can_split, "split this hunk into smaller ones"},
    {'e', edit, can_edit, "edit this hunk, and merge the result"},
};

static bool is_offered(const struct dialogue *dialogue, const struct prompt_key *key)
{
    return !key->is_possible || key->is_possible(dialogue);
}

static const char *subject(const struct dialogue *dialogue)
{
    static const char *const subjects[CHANGE_KINDS] = {
        [CHANGE_ADDED] = "addition", [CHANGE_MODIFIED] = "file",    [CHANGE_DELETED] = "deletion",
        [CHANGE_RENAMED] = "rename", [CHANGE_MODE] = "mode change", [CHANGE_TYPE] = "type change",
    };
    enum hunk_kind kind = hunk_at(dialogue, dialogue->at)->kind;

    if (kind == HUNK_LINES)
        return "hunk";
    return subjects[kind == HUNK_MODE ? CHANGE_MODE : dialogue->file->change->kind];
}

static char *make_question(const struct dialogue *dialogue)
{
    AUTO_BUF struct buf letters = {0};

    for (size_t i = 0; i < LENGTH(KEYS); i++) {
        if (is_offered(dialogue, &KEYS[i]))
            buf_add(&letters, (char[]){KEYS[i].letter, ','}, 2);
    }
    return xasprintf("(%zu/%zu) Merge this %s [%s?]? ", dialogue->at + 1,
                     dialogue->file->hunks.count, subject(dialogue), letters.data);
}

static void print_help(const struct dialogue *dialogue)
{
    for (size_t i = 0; i < LENGTH(KEYS); i++) {
        if (is_offered(dialogue, &KEYS[i]))
            printf("%c - %s\n", KEYS[i].letter, KEYS[i].help);
    }
    puts("? - print this help\nCtrl-C merges nothing.");
}

/* The keys that are always offered may be typed as capitals too. */
static const struct prompt_key *find_key(char letter)
{
    for (size_t i = 0; i < LENGTH(KEYS); i++) {
        if (KEYS[i].letter == letter || (!KEYS[i].is_possible && KEYS[i].letter == tolower(letter)))
            return &KEYS[i];
    }
    return NULL;
}

/* Returns whether a key was pressed, after which the hunk is shown anew. */
static bool take_reply(struct dialogue *dialogue)
{
    AUTO_FREE char *question = make_question(dialogue);
    AUTO_FREE char *reply = prompt(dialogue, question);

    if (!reply || !*reply || *reply == 'p')
        return true;
    const struct prompt_key *key = find_key(*reply);
    if (!key)
        print_help(dialogue);
    else if (!is_offered(dialogue, key))
        printf("There is no way to %s here.\n", key->help);
    else
        key->press(dialogue, reply + 1 + strspn(reply + 1, " "));
    return key != NULL;
}

static bool is_done(const struct dialogue *dialogue)
{
    return hunk_at(dialogue, dialogue->at)->answer != ANSWER_OPEN && !has_open_after(dialogue) &&
           !has_open_before(dialogue);
}

bool prompt_for_hunks(struct file_hunks *file, const char *project)
{
    struct dialogue dialogue = {.file = file, .project = project};

    hunk_print_title(file);
    while (!dialogue.has_quit && !is_done(&dialogue)) {
        hunk_print(file, dialogue.at);
        while (!take_reply(&dialogue))
            continue;
    }
    putchar('\n');
    return !dialogue.has_quit;
}
