#include "ward/report/paper/paper.h"

#include "ward/core/times.h"

static const char *const tone_names[] = {"plain", "heading", "quiet", "good", "warn", "bad", NULL};

SHAPE_DEFINE(point_shape, Point, FIELD_OF(Point, tone, tone_names), FIELD(Point, label, TEXT),
             FIELD(Point, text, TEXT), FIELD(Point, terse, BOOL));

static void block_free(Block *block)
{
    g_free(block->title);
    g_free(block->text);
    g_ptr_array_unref(block->points);
    g_ptr_array_unref(block->cells);
    g_clear_pointer(&block->curve, g_array_unref);
    g_free(block->ends[0]);
    g_free(block->ends[1]);
    g_free(block);
}

Paper *paper_new(const char *title)
{
    Paper *paper = g_new(Paper, 1);
    *paper = (Paper){g_strdup(title), g_ptr_array_new_with_free_func((GDestroyNotify)block_free)};
    return paper;
}

void paper_free(Paper *paper)
{
    g_free(paper->title);
    g_ptr_array_unref(paper->blocks);
    g_free(paper);
}

Block *paper_add(Paper *paper, BlockKind kind, Tone tone, const char *title, const char *text)
{
    Block *block = g_new(Block, 1);
    *block = (Block){.kind = kind,
                     .title = g_strdup(title),
                     .tone = tone,
                     .text = g_strdup(text),
                     .points = rows_new(),
                     .cells = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev)};
    g_ptr_array_add(paper->blocks, block);
    return block;
}

Point *block_add_point(Block *block, Tone tone, const char *label, const char *text)
{
    Point *point = point_new();
    point->tone = tone;
    point->label = g_strdup(label);
    point->text = g_strdup(text);
    g_ptr_array_add(block->points, point);
    return point;
}

char *paper_time(Instant at, GTimeZone *zone)
{
    return at == NONE ? g_strdup("") : times_format(at, zone, "%b %d %H:%M");
}

char *paper_sparkline(const GArray *curve, int width, bool unicode)
{
    enum { LEVELS = 7 };
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    int64_t most = 1;
    for (guint i = 0; i < curve->len; i++)
        most = MAX(most, g_array_index(curve, int64_t, i));
    GString *out = g_string_new(NULL);
    for (guint column = 0; column < (guint)width && curve->len > 0; column++) {
        const guint first = column * curve->len / (guint)width;
        const guint end = MAX(first + 1, (column + 1) * curve->len / (guint)width);
        int64_t value = 0;
        for (guint i = first; i < end; i++)
            value = MAX(value, g_array_index(curve, int64_t, i));
        /* Rounded up, so that the lowest level means none. */
        g_string_append(out, (unicode ? blocks : marks)[(value * LEVELS + most - 1) / most]);
    }
    return g_string_free(out, false);
}
