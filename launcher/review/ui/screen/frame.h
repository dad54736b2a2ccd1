/* The frames around panes and dialogs, and scrolling in them. */
#pragma once

#include "review/ui/screen/paint.h"

/* Clears the area, and draws a frame along its edges. */
void frame_draw(struct area area, enum style style);
struct area area_inside(struct area frame);
/* The pen for a label in the top or the bottom edge of a frame. */
struct pen pen_in_edge(struct area frame, bool at_bottom);

/* A window on `count` rows, of which one has the cursor. */
struct scroller {
    size_t count;
    size_t cursor;
    size_t top;
};

/* Moves the cursor, but not beyond the ends. */
void scroller_move(struct scroller *scroller, long rows);
/* Scrolls until the cursor shows in the frame, and marks the position in its right edge. */
void scroller_place(struct scroller *scroller, struct area frame, enum style style);
