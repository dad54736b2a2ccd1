#include "review/ui/screen/file_parts.h"

size_t part_of_old_line(size_t line)
{
    return MODE_PART + 1 + line;
}

size_t part_of_new_line(const struct comparison *lines, size_t line)
{
    return part_of_old_line(lines->old.count + line);
}

bool parts_include_mode(const struct listed_file *file, const struct file_sides *sides)
{
    const struct change *change = file->change;

    return sides->divisible && !sides->settles_by_line && change->kind == CHANGE_MODIFIED &&
           change->mode != change->touched->base.mode;
}

enum choice part_choice(const struct listed_file *file, size_t part)
{
    if (file->choice != CHOICE_PARTS)
        return file->choice;
    return part < file->parts.length ? (enum choice)file->parts.data[part] : CHOICE_OPEN;
}

void part_choose(struct listed_file *file, const struct file_sides *sides, size_t part,
                 enum choice choice)
{
    if (file->choice != CHOICE_PARTS) {
        size_t count = part_of_new_line(sides->divisible, sides->divisible->new.count);
        int before = sides->settles_by_line ? CHOICE_OPEN : (int)file->choice;
        memset(buf_reserve(&file->parts, count), before, count);
        buf_advance(&file->parts, count);
        file->choice = CHOICE_PARTS;
    }
    file->parts.data[part] = (char)choice;
}

void parts_choose_edit(struct listed_file *file, const struct file_sides *sides,
                       const struct edit *edit, enum choice old, enum choice new)
{
    for (size_t line = edit->old.start; line < edit->old.end; line++)
        part_choose(file, sides, part_of_old_line(line), old);
    for (size_t line = edit->new.start; line < edit->new.end; line++)
        part_choose(file, sides, part_of_new_line(sides->divisible, line), new);
}

/* Has a bit for each choice that some part has. */
static unsigned choices_of(const struct listed_file *file, const struct file_sides *sides)
{
    const struct comparison *lines = sides->divisible;
    unsigned bits = parts_include_mode(file, sides) ? 1U << part_choice(file, MODE_PART) : 0;

    for (const struct edit *edit = lines->edits; edit < lines->edits + lines->count; edit++) {
        for (size_t line = edit->old.start; line < edit->old.end; line++)
            bits |= 1U << part_choice(file, part_of_old_line(line));
        for (size_t line = edit->new.start; line < edit->new.end; line++)
            bits |= 1U << part_choice(file, part_of_new_line(lines, line));
    }
    return bits;
}

bool parts_any(const struct listed_file *file, const struct file_sides *sides, enum choice choice)
{
    return choices_of(file, sides) & 1U << choice;
}

/* A conflict that the project wins everywhere is still merged, for the session's other edits. */
void parts_sum_up(struct listed_file *file, const struct file_sides *sides)
{
    unsigned bits = choices_of(file, sides);
    enum choice last = sides->settles_by_line ? CHOICE_OPEN : CHOICE_DROP;

    file->is_settled = sides->settles_by_line && !(bits & 1U << CHOICE_OPEN);
    for (enum choice choice = CHOICE_OPEN; choice <= last; choice++) {
        if (bits == 1U << choice)
            file_choose(file, choice);
    }
}

struct composer {
    const struct listed_file *file;
    const struct comparison *lines;
    bool with_open;
    struct buf *out;
};

static bool counts(const struct composer *composer, size_t part)
{
    enum choice choice = part_choice(composer->file, part);

    return choice == CHOICE_TAKE || (choice == CHOICE_OPEN && composer->with_open);
}

/* A last line without a newline gets one, if the choice puts another line behind it. */
static void add_lines(struct buf *out, const struct text *text, size_t start, size_t end)
{
    if (start < end && out->length > 0 && out->data[out->length - 1] != '\n')
        buf_add_char(out, '\n');
    text_copy(text, (struct span){start, end}, out);
}

/*
 * The Nth added line takes the place of the Nth removed one. If all old lines stay, the added ones
 * follow them.
 */
static void add_edit(const struct composer *composer, const struct edit *edit)
{
    const struct comparison *lines = composer->lines;
    size_t old = edit->old.start;
    bool removes = false;

    for (size_t line = old; line < edit->old.end; line++)
        removes |= counts(composer, part_of_old_line(line));
    if (!removes) {
        add_lines(composer->out, &lines->old, old, edit->old.end);
        old = edit->old.end;
    }
    for (size_t new = edit->new.start; old < edit->old.end || new < edit->new.end; old++, new ++) {
        if (old < edit->old.end && !counts(composer, part_of_old_line(old)))
            add_lines(composer->out, &lines->old, old, old + 1);
        if (new < edit->new.end && counts(composer, part_of_new_line(lines, new)))
            add_lines(composer->out, &lines->new, new, new + 1);
    }
}

mode_t parts_compose(const struct listed_file *file, const struct file_sides *sides, bool with_open,
                     struct buf *out)
{
    const struct comparison *lines = sides->divisible;
    const struct composer composer = {file, lines, with_open, out};
    size_t done = 0;

    for (size_t i = 0; i < lines->count; i++) {
        add_lines(out, &lines->old, done, lines->edits[i].old.start);
        add_edit(&composer, &lines->edits[i]);
        done = lines->edits[i].old.end;
    }
    add_lines(out, &lines->old, done, lines->old.count);
    bool keeps_old_mode = parts_include_mode(file, sides) && !counts(&composer, MODE_PART);
    return keeps_old_mode ? file->change->touched->base.mode : file->change->mode;
}
