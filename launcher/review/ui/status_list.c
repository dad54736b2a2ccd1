#include "review/ui/status_list.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/changes/vcs/unsaved_work.h"

#include <string.h>
#include <sys/param.h>

enum {
    SHORT_LINES = 5, /* of each kind */
    SHORT_PROMPT = 50,
};

struct list_printer {
    FILE *out;
    bool shorten;
    size_t shown[CHANGE_KINDS];
    size_t omitted[CHANGE_KINDS];
};

char *status_list_prompt(const struct session *session)
{
    return status_list_headline(session->prompt ?: "");
}

char *status_list_headline(const char *text)
{
    size_t length = utf8_prefix(text, MIN(strcspn(text, "\r\n"), SHORT_PROMPT));
    AUTO_FREE char *start = xasprintf("%.*s%s", (int)length, text, text[length] ? "..." : "");

    return quote_name(start);
}

char *status_list_name(const struct change *change)
{
    AUTO_FREE char *path = xasprintf(
        "%s%s", change->path, S_ISDIR(change->mode ?: change->touched->base.mode) ? "/" : "");
    AUTO_FREE char *name = quote_name(path);
    AUTO_FREE char *from = change->kind == CHANGE_RENAMED ? quote_name(change->origin->path) : NULL;

    return from ? xasprintf("%s -> %s", from, name) : TAKE_PTR(name);
}

void status_list_of_group(const struct review *review, enum change_group group,
                          struct change_vec *changes)
{
    VEC_EACH (struct change *, change, &review->changes) {
        if (change_is_listed(change) && change_listed_group(change) == group)
            vec_push(changes, change);
    }
}

void status_list_of_selection(const struct review *review, enum selection selection,
                              struct change_vec *changes)
{
    for (enum change_group group = 0; group < GROUP_COUNT; group++) {
        VEC_EACH (struct change *, change, &review->changes) {
            if (change->selection == selection && change_is_listed(change) &&
                change_listed_group(change) == group)
                vec_push(changes, change);
        }
    }
}

const char *status_list_type_name(mode_t mode)
{
    if (S_ISREG(mode))
        return "file";
    if (S_ISDIR(mode))
        return "directory";
    return S_ISLNK(mode) ? "symlink" : "special file";
}

/* The details in brackets are what the kind and the name alone would not tell. */
static void print_change(FILE *out, const struct change *change)
{
    AUTO_FREE char *name = status_list_name(change);
    mode_t base_mode = change_base_mode(change);
    bool new_mode = base_mode && change->mode && base_mode != change->mode;
    bool set_id = S_ISREG(change->mode) && change->mode & (S_ISUID | S_ISGID);

    fprintf(out, "  %-9s %s", change_kind_name(change->kind), name);
    if (change->kind == CHANGE_TYPE)
        fprintf(out, "  (%s -> %s)", status_list_type_name(base_mode),
                status_list_type_name(change->mode));
    else if (new_mode)
        fprintf(out, "  (%o -> %o)", base_mode & ALLPERMS, change->mode & ALLPERMS);
    else if (set_id)
        fprintf(out, "  (mode %o)", change->mode & ALLPERMS);
    if (change->target) {
        AUTO_FREE char *target = quote_name(change->target);
        fprintf(out, "  (links to %s)", target);
    }
    if (change->moved_to) {
        AUTO_FREE char *moved_to = quote_name(change->moved_to);
        fprintf(out, "  (%s in the project)", moved_to);
    }
    if (change->touched->is_cut_short)
        fputs("  (cut short by a full quota or disk)", out);
    if (change_listed_conflict(change))
        fprintf(out, "  CONFLICT: %s", conflict_reason(change_listed_conflict(change)));
    fputc('\n', out);
}

static bool has_room(struct list_printer *printer, enum change_kind kind, size_t count)
{
    if (!printer->shorten || printer->shown[kind]++ < SHORT_LINES)
        return true;
    printer->omitted[kind] += count;
    return false;
}

static bool is_folded(const struct change *change)
{
    return change_listed_group(change) == GROUP_IGNORED && change->path[change->ignored_top] &&
           !change_listed_conflict(change);
}

/* Prints the run of changes in one ignored directory that begins at `start`; returns its end. */
static size_t print_folded(struct list_printer *printer, const struct change_vec *changes,
                           size_t start)
{
    const struct change *first = changes->items[start];
    AUTO_FREE char *top = xstrndup(first->path, first->ignored_top + 1);
    AUTO_FREE char *name = quote_name(top);
    size_t counts[CHANGE_KINDS] = {0};
    size_t end = start;

    for (const struct change *next; (next = vec_at(changes, end)); end++) {
        if (!is_folded(next) || strncmp(next->path, top, strlen(top)) != 0)
            break;
        counts[next->kind]++;
    }
    for (enum change_kind kind = 0; kind < CHANGE_KINDS; kind++) {
        if (counts[kind] > 0 && has_room(printer, kind, counts[kind]))
            fprintf(printer->out, "  %-9s %s  (%zu file%s)\n", change_kind_name(kind), name,
                    counts[kind], plural(counts[kind]));
    }
    return end;
}

void status_list_print(FILE *out, const struct change_vec *changes, bool shorten)
{
    struct list_printer printer = {.out = out, .shorten = shorten};

    for (size_t i = 0; i < changes->count;) {
        const struct change *change = changes->items[i];
        if (is_folded(change)) {
            i = print_folded(&printer, changes, i);
            continue;
        }
        i++;
        if (has_room(&printer, change->kind, 1))
            print_change(out, change);
    }
    for (enum change_kind kind = 0; kind < CHANGE_KINDS; kind++) {
        if (printer.omitted[kind] > 0)
            fprintf(out, "  %-9s ... and %zu more\n", change_kind_name(kind),
                    printer.omitted[kind]);
    }
}

static void print_pending_ref(FILE *out, const struct pending_ref *ref)
{
    AUTO_FREE char *name = quote_name(ref->name);
    AUTO_FREE char *git_dir = quote_name(ref->git_dir);

    if (ref->is_file) {
        AUTO_FREE char *path = pending_file_path(ref);
        AUTO_FREE char *shown = quote_name(path);
        fprintf(out, "  %-9s %s\n", "written", shown);
        return;
    }
    fprintf(out, "  %-9.9s %s", *ref->id ? ref->id : "changed", name);
    if (strcmp(ref->git_dir, ".git") != 0)
        fprintf(out, "  (in %s)", git_dir);
    fputc('\n', out);
}

void status_list_print_refs(FILE *out, const struct pending_ref_vec *refs, bool shorten)
{
    size_t shown = shorten && refs->count > SHORT_LINES ? SHORT_LINES : refs->count;

    for (size_t i = 0; i < shown; i++)
        print_pending_ref(out, refs->items[i]);
    if (shown < refs->count)
        fprintf(out, "  ... and %zu more\n", refs->count - shown);
}

void status_list_print_pending(FILE *out, const struct review *review, bool shorten)
{
    AUTO_FREE char *flag = session_flag(review->session);
    AUTO_VEC struct pending_ref_vec commits = {0};
    AUTO_VEC struct pending_ref_vec hooks = {0};
    AUTO_VEC struct pending_ref_vec contents = {0};

    VEC_EACH (struct pending_ref *, ref, &review->pending_refs) {
        struct pending_ref_vec *others = ref->is_hook_or_config ? &hooks : &contents;
        vec_push(ref->is_contents ? others : &commits, ref);
    }
    if (commits.count > 0)
        fprintf(out,
                "Commits that only the session has (a merge takes files; `gym branch %s` takes "
                "these):\n",
                flag);
    status_list_print_refs(out, &commits, shorten);
    if (hooks.count > 0)
        fputs("Hooks and config that the session wrote (never merged; read them before you copy "
              "them):\n",
              out);
    status_list_print_refs(out, &hooks, shorten);
    if (contents.count > 0)
        fprintf(out,
                "Other work that only the session's version control has (no merge or branch "
                "takes these; see `gym shell %s`):\n",
                flag);
    status_list_print_refs(out, &contents, shorten);
}
