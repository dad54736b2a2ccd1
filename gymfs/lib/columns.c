#include "lib/columns.h"

#include "lib/alloc.h"
#include "lib/buf.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    GAP = 2
};

void columns_format(const struct strvec *cells, size_t columns, struct strvec *lines)
{
    AUTO_FREE size_t *widths = xzalloc(columns * sizeof *widths);
    AUTO_BUF struct buf line = {0};
    size_t start = 0;

    VEC_EACH (const char *, cell, cells)
        widths[cell_at % columns] = MAX(widths[cell_at % columns], strlen(cell));
    VEC_EACH (const char *, cell, cells) {
        size_t width = widths[cell_at % columns];
        buf_printf(&line, "%*s%s", *cell ? (int)(start - line.length) : 0, "", cell);
        start += width ? width + GAP : 0;
        if ((cell_at + 1) % columns > 0)
            continue;
        vec_push(lines, buf_take(&line));
        start = 0;
    }
}

void columns_print(const struct strvec *cells, size_t columns)
{
    AUTO_OWNED struct strvec lines = {0};

    columns_format(cells, columns, &lines);
    VEC_EACH (const char *, line, &lines)
        puts(line);
}
