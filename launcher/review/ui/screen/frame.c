#include "review/ui/screen/frame.h"

#include <sys/param.h>

enum {
    SCROLL_MARGIN = 3
};

static void draw_row(struct pen pen, enum style style, enum symbol left, const char *middle,
                     enum symbol right)
{
    paint(&pen, style, symbol(left));
    paint_at_end(&pen, style, symbol(right));
    while (pen.x < pen.end)
        paint(&pen, *middle == ' ' ? STYLE_PLAIN : style, middle);
}

void frame_draw(struct area area, enum style style)
{
    draw_row(pen_in(area, 0), style, SYMBOL_TOP_LEFT, symbol(SYMBOL_RULE), SYMBOL_TOP_RIGHT);
    for (int row = 1; row < area.height - 1; row++)
        draw_row(pen_in(area, row), style, SYMBOL_SIDE, " ", SYMBOL_SIDE);
    draw_row(pen_in(area, area.height - 1), style, SYMBOL_BOTTOM_LEFT, symbol(SYMBOL_RULE),
             SYMBOL_BOTTOM_RIGHT);
}

struct area area_inside(struct area frame)
{
    return (struct area){frame.top + 1, frame.left + 1, frame.height - 2, frame.width - 2};
}

struct pen pen_in_edge(struct area frame, bool at_bottom)
{
    struct pen pen = pen_in(frame, at_bottom ? frame.height - 1 : 0);

    pen.x += 2;
    pen.end -= 2;
    return pen;
}

void scroller_move(struct scroller *scroller, long rows)
{
    long last = (long)scroller->count - 1;

    scroller->cursor = (size_t)MAX(0, MIN(last, (long)scroller->cursor + rows));
}

void scroller_place(struct scroller *scroller, struct area frame, enum style style)
{
    long height = MAX(1, frame.height - 2);
    long count = (long)scroller->count;
    long margin = MIN(SCROLL_MARGIN, (height - 1) / 2);

    scroller_move(scroller, 0);
    long cursor = (long)scroller->cursor;
    long top = MIN(MAX((long)scroller->top, cursor + margin + 1 - height), cursor - margin);
    top = MAX(0, MIN(top, count - height));
    scroller->top = (size_t)top;
    if (count <= height)
        return;
    long size = MAX(1, height * height / count);
    long start = (height - size) * top / (count - height);
    for (long row = start; row < start + size; row++) {
        struct pen pen = pen_in(frame, (int)row + 1);
        paint_at_end(&pen, style, symbol(SYMBOL_THUMB));
    }
}
