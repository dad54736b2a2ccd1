#include "review/text/merge3.h"

#include <stdint.h>
#include <sys/param.h>

/* One side's way through the base. */
struct strand {
    const struct comparison *comparison;
    size_t next; /* the first edit that lies ahead */
};

/* The line of this side that a line of the base has become, given the edits that lie behind. */
static size_t follow(const struct strand *strand, size_t base_line)
{
    if (strand->next == 0)
        return base_line;
    const struct edit *last = &strand->comparison->edits[strand->next - 1];
    return last->new.end + (base_line - last->old.end);
}

static size_t next_start(const struct strand *strand)
{
    const struct comparison *comparison = strand->comparison;

    return strand->next < comparison->count ? comparison->edits[strand->next].old.start : SIZE_MAX;
}

/* Passes the next edit if it overlaps or touches `knot`, which grows to hold it. */
static bool take_into(struct span *knot, struct strand *strand)
{
    if (next_start(strand) > knot->end)
        return false;
    size_t end = strand->comparison->edits[strand->next++].old.end;
    knot->end = MAX(knot->end, end);
    return true;
}

/* Markers end as the text's first line does. */
static const char *line_end(const struct text *text)
{
    size_t length = text->count > 0 ? text->starts[1] : 0;

    return length >= 2 && text->bytes[length - 2] == '\r' ? "\r\n" : "\n";
}

static void add_marker(struct buf *out, const char *marker, const char *end)
{
    if (out->length > 0 && out->data[out->length - 1] != '\n')
        buf_add_string(out, end);
    buf_add_string(out, marker);
    buf_add_string(out, end);
}

/* In a clash, `old` is the host's lines and `new` the session's. */
static void add_marked(const struct text *host, const struct text *session, struct edit clash,
                       struct buf *out)
{
    const char *end = line_end(host->count > 0 ? host : session);

    add_marker(out, "<<<<<<< project", end);
    text_copy(host, clash.old, out);
    add_marker(out, "=======", end);
    text_copy(session, clash.new, out);
    add_marker(out, ">>>>>>> session", end);
}

/* Adds a part that both sides have edited, and returns whether they clash. */
static bool add_contested(const struct text *host, const struct text *session, struct edit part,
                          enum conflict_strategy strategy, struct buf *out)
{
    struct edit clash = edit_trim(part, host, session);
    bool clashes = clash.old.start < clash.old.end || clash.new.start < clash.new.end;

    if (clashes && strategy == STRATEGY_MARKERS) {
        text_copy(host, (struct span){part.old.start, clash.old.start}, out);
        add_marked(host, session, clash, out);
        text_copy(host, (struct span){clash.old.end, part.old.end}, out);
    } else if (strategy == STRATEGY_SESSION) {
        text_copy(session, part.new, out);
    } else {
        text_copy(host, part.old, out);
    }
    return clashes;
}

/* Adds the edits that hang together from `knot`, a place in the base, and widens it to them. */
static bool add_knot(struct strand *host, struct strand *session, struct span *knot,
                     enum conflict_strategy strategy, struct buf *out)
{
    struct edit part = {{.start = follow(host, knot->start)},
                        {.start = follow(session, knot->start)}};
    size_t host_before = host->next;
    size_t session_before = session->next;

    while (take_into(knot, host) || take_into(knot, session))
        continue;
    part.old.end = follow(host, knot->end);
    part.new.end = follow(session, knot->end);
    if (host->next > host_before && session->next > session_before)
        return add_contested(&host->comparison->new, &session->comparison->new, part, strategy,
                             out);
    if (host->next > host_before)
        text_copy(&host->comparison->new, part.old, out);
    else
        text_copy(&session->comparison->new, part.new, out);
    return false;
}

size_t merge3(const struct comparison *host, const struct comparison *session,
              enum conflict_strategy strategy, struct buf *out)
{
    struct strand host_strand = {.comparison = host};
    struct strand session_strand = {.comparison = session};
    const struct text *base = &host->old;
    struct span knot = {0};
    size_t clashes = 0;

    while (host_strand.next < host->count || session_strand.next < session->count) {
        size_t start = MIN(next_start(&host_strand), next_start(&session_strand));
        text_copy(base, (struct span){knot.end, start}, out);
        knot = (struct span){start, start};
        clashes += add_knot(&host_strand, &session_strand, &knot, strategy, out);
    }
    text_copy(base, (struct span){knot.end, base->count}, out);
    return clashes;
}

void merge3_without_base(const struct comparison *host_to_session, struct buf *out)
{
    const struct text *host = &host_to_session->old;
    size_t done = 0;

    for (size_t i = 0; i < host_to_session->count; i++) {
        struct edit clash = host_to_session->edits[i];
        text_copy(host, (struct span){done, clash.old.start}, out);
        add_marked(host, &host_to_session->new, clash, out);
        done = clash.old.end;
    }
    text_copy(host, (struct span){done, host->count}, out);
}
