#include "review/notes/comments.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "review/notes/notes_file.h"

#define COMMENTS_FILE "comments.json"

void comments_clear(struct comment_vec *comments)
{
    VEC_EACH (struct comment *, comment, comments) {
        free(comment->path);
        free(comment->quote);
        free(comment->text);
    }
    vec_free_items(comments);
}

static char *text_at(const json_t *item, const char *key)
{
    return json_get_text(item, key) ?: xstrdup("");
}

void comments_read(const struct session *session, struct comment_vec *comments)
{
    AUTO_JSON json_t *stored = notes_read(session, COMMENTS_FILE);

    JSON_EACH (item, stored) {
        vec_push(comments, NEW(struct comment, text_at(item, "path"), json_get_count(item, "line"),
                               text_at(item, "quote"), text_at(item, "text")));
    }
}

static json_t *json_of_comment(const struct comment *comment)
{
    json_t *item = allocated(json_object());

    json_set_text(item, "path", comment->path);
    json_set_count(item, "line", comment->line);
    json_set_text(item, "quote", comment->quote);
    json_set_text(item, "text", comment->text);
    return item;
}

static bool is_among(const json_t *item, const struct comment_vec *comments)
{
    VEC_EACH (const struct comment *, comment, comments) {
        AUTO_JSON json_t *other = json_of_comment(comment);
        if (json_equal(item, other))
            return true;
    }
    return false;
}

int comments_replace(const struct session *session, const struct comment_vec *old,
                     const struct comment *new)
{
    AUTO_CLOSE int lock = notes_lock(session);

    if (lock < 0)
        return lock;
    AUTO_JSON json_t *stored = notes_read(session, COMMENTS_FILE);
    AUTO_JSON json_t *kept = allocated(json_array());
    JSON_EACH (item, stored) {
        if (!is_among(item, old))
            json_array_append(kept, item);
    }
    if (new)
        json_array_append_new(kept, json_of_comment(new));
    return notes_write(lock, COMMENTS_FILE, kept, true);
}

/* The agent's interface shows its prompt, so nothing in that may act on a terminal. */
char *comments_as_prompt(const struct comment_vec *comments)
{
    char *prompt = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&prompt, &length));

    fputs("I have reviewed your changes. Please address these comments.", out);
    VEC_EACH (const struct comment *, comment, comments) {
        AUTO_FREE char *name = quote_name(comment->path);
        AUTO_FREE char *quote = xstrdup(comment->quote);
        fprintf(out, "\n\n%s", name);
        if (comment->line > 0)
            fprintf(out, ":%zu", comment->line);
        for (char *rest = quote, *line; (line = strsep(&rest, "\n")) && *line;) {
            fputs("\n> ", out);
            print_escaped(out, line, strlen(line));
        }
        fputc('\n', out);
        print_escaped(out, comment->text, strlen(comment->text));
    }
    fclose(out);
    return prompt;
}
