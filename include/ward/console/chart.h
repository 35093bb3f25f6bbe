/* Figures as pictures. A value above zero always shows. */
#pragma once

#include "ward/console/canvas.h"

/* These three take exactly `width` columns of the pen's line. */
void chart_bar(Pen *pen, Style style, int64_t value, int64_t most, int width);

/* values, of int64_t and oldest first, are stretched or merged to fit; they may be NULL. */
void chart_sparkline(Pen *pen, Style style, const GArray *values, int width);

typedef struct {
    int64_t count;
    Style style;
    Glyph glyph; /* so that the parts differ without colour */
} ChartPart;

void chart_progress(Pen *pen, const ChartPart *parts, int part_count, int width);

typedef struct {
    const char *label; /* at most four columns: "in", "out" */
    Style style;
    const GArray *values; /* of int64_t, oldest first, evenly spread from `from` to `until` */
} ChartPlot;

typedef struct {
    ChartPlot upper;
    ChartPlot lower;
    double scale; /* turns a value into the axis's unit, such as a bucket's count into a rate */
    Instant from;
    Instant until; /* labelled "now" */
    GTimeZone *zone;
} Chart;

/* Two plots on one scale, over a line of times. Needs three lines. */
void chart_draw(const Chart *chart, Rect area);
