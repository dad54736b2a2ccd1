#include "run/gymsh/syntax.h"

#include "lib/alloc.h"

struct word *syntax_word(struct syntax *syntax, const char *text)
{
    struct word *word = syntax_new(syntax, sizeof *word);

    word->text = text;
    return word;
}

bool syntax_enter(struct syntax *syntax)
{
    syntax->is_too_deep |= syntax->depth == MAX_NESTING;
    if (syntax->is_too_deep)
        return false;
    syntax->depth++;
    return true;
}

void syntax_leave(struct syntax *syntax)
{
    syntax->depth--;
}

void *syntax_keep(struct syntax *syntax, void *block)
{
    vec_push(&syntax->blocks, block);
    return block;
}

void *syntax_new(struct syntax *syntax, size_t size)
{
    return syntax_keep(syntax, xzalloc(size));
}

void syntax_push_raw(struct syntax *syntax, struct raw_vec *list, void *item)
{
    if (!list->items)
        vec_push(&syntax->lists, list);
    raw_vec_push(list, item);
}

void syntax_clear(struct syntax *syntax)
{
    VEC_EACH (struct raw_vec *, list, &syntax->lists)
        raw_vec_clear(list);
    vec_clear(&syntax->lists);
    vec_free_items(&syntax->blocks);
}
