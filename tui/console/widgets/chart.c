#include "ward/console/chart.h"

#include <math.h>

enum { AXIS_WIDTH = 6, LABEL_SPACING = 11 };

static int eighths(double value, double most, int cells)
{
    if (value <= 0 || most <= 0)
        return 0;
    return MAX(1, (int)lround(MIN(value / most, 1) * cells * 8));
}

void chart_bar(Pen *pen, Style style, int64_t value, int64_t most, int width)
{
    const int length = eighths((double)value, (double)most, width);
    Pen bar = *pen;
    pen_repeat(&bar, style, glyph_widening(8), length / 8);
    if (width > 0 && length % 8)
        pen_put(&bar, style, glyph_widening(length % 8));
    pen_skip(pen, width);
}

/* The mean of the values that fall in one of `width` columns. */
static double column_value(const GArray *values, int column, int width)
{
    if (!values || !values->len)
        return 0;
    const guint first = (guint)column * values->len / (guint)width;
    const guint end = MAX(first + 1, (guint)(column + 1) * values->len / (guint)width);
    double sum = 0;
    for (guint i = first; i < end; i++)
        sum += (double)MAX(0, g_array_index(values, int64_t, i));
    return sum / (end - first);
}

static double peak(const GArray *values, int width)
{
    double most = 0;
    for (int column = 0; column < width; column++)
        most = fmax(most, column_value(values, column, width));
    return most;
}

/* One of the `height` lines of a plot; level 0 is the lowest, where zero shows as a faint floor. */
static void draw_level(Pen pen, const ChartPlot *plot, double most, int level, int height,
                       int width)
{
    for (int column = 0; column < width; column++) {
        const int filled = eighths(column_value(plot->values, column, width), most, height);
        if (filled > level * 8)
            pen_repeat(&pen, plot->style, glyph_rising(filled - level * 8), 1);
        else if (level == 0)
            pen_repeat(&pen, STYLE_BORDER, glyph_unicode() ? "_" : " ", 1);
        else
            pen_skip(&pen, 1);
    }
}

void chart_sparkline(Pen *pen, Style style, const GArray *values, int width)
{
    /* The peak stops short of the top, so that the lines of a table do not run together. */
    const double top = peak(values, width) * 8 / 7;
    draw_level(*pen, &(ChartPlot){NULL, style, values}, top, 0, 1, width);
    pen_skip(pen, width);
}

void chart_progress(Pen *pen, const ChartPart *parts, int part_count, int width)
{
    int64_t total = 0;
    int to_show = 0;
    for (int i = 0; i < part_count; i++) {
        total += MAX(0, parts[i].count);
        to_show += parts[i].count > 0;
    }
    Pen bar = *pen;
    int64_t sum = 0;
    int used = 0;
    for (int i = 0; i < part_count; i++) {
        if (parts[i].count <= 0)
            continue;
        sum += parts[i].count;
        to_show--;
        const int end = MIN(MAX(used + 1, (int)(sum * width / total)), width - to_show);
        pen_repeat(&bar, parts[i].style, glyph(parts[i].glyph), end - used);
        used = MAX(used, end);
    }
    pen_repeat(&bar, STYLE_BORDER, glyph(GLYPH_LIGHT), width - used);
    pen_skip(pen, width);
}

static char *format_peak(double value)
{
    if (value >= 999500)
        return g_strdup_printf("%.0fM", value / 1e6);
    if (value >= 9999.5)
        return g_strdup_printf("%.0fk", value / 1e3);
    if (value > 0 && value < 0.1)
        return g_strdup("<0.1");
    return g_strdup_printf(value < 9.95 ? "%.2g" : "%.0f", value);
}

static void draw_plot(const ChartPlot *plot, Rect area, double most, const char *top)
{
    for (int line = 0; line < area.height; line++) {
        Pen pen = pen_at(area, line);
        if (line == area.height - 1)
            pen_cell(&pen, plot->style, plot->label, AXIS_WIDTH - 2, TEXT_RIGHT);
        else
            pen_cell(&pen, STYLE_QUIET, line == 0 ? top : NULL, AXIS_WIDTH - 2, TEXT_RIGHT);
        pen_skip(&pen, 1);
        pen_put(&pen, STYLE_BORDER, glyph(GLYPH_AXIS));
        draw_level(pen, plot, most, area.height - 1 - line, area.height, pen_room(&pen));
    }
}

/* Labels stand at round times of the zone, as close as they fit. */
static void draw_times(const Chart *chart, Pen pen)
{
    static const int minutes[] = {2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080};
    const int width = pen_room(&pen);
    const Duration span = chart->until - chart->from;
    pen_right(&pen, STYLE_QUIET, " now");
    if (span <= 0 || chart->from < 0)
        return;
    Duration step = G_TIME_SPAN_MINUTE;
    for (size_t i = 0; i < G_N_ELEMENTS(minutes) && step * width < span * LABEL_SPACING; i++)
        step = minutes[i] * G_TIME_SPAN_MINUTE;
    if (span > G_TIME_SPAN_DAY) /* a time of day would come twice */
        step = MAX(step, G_TIME_SPAN_DAY);
    const int interval = g_time_zone_find_interval(chart->zone, G_TIME_TYPE_UNIVERSAL,
                                                   chart->until / G_TIME_SPAN_SECOND);
    const Duration offset = g_time_zone_get_offset(chart->zone, interval) * G_TIME_SPAN_SECOND;
    for (Instant at = (chart->from + offset + step - 1) / step * step - offset; at < chart->until;
         at += step) {
        g_autoptr(GDateTime) time =
            g_date_time_new_from_unix_utc((at + offset) / G_TIME_SPAN_SECOND);
        g_autofree char *label =
            g_date_time_format(time, step < G_TIME_SPAN_DAY ? "%H:%M" : "%b %d");
        Pen place = pen;
        pen_skip(&place, (int)((at - chart->from) * width / span));
        pen_fact(&place, label, STYLE_QUIET, NULL);
    }
}

void chart_draw(const Chart *chart, Rect area)
{
    const int width = area.width - AXIS_WIDTH;
    if (width <= 0)
        return;
    Pen times = pen_at(rect_take_bottom(&area, 1), 0);
    pen_skip(&times, AXIS_WIDTH);
    draw_times(chart, times);

    /* Each has its own scale, or an outage's peak would flatten all that resolves. */
    const double upper = peak(chart->upper.values, width);
    const double lower = peak(chart->lower.values, width);
    g_autofree char *upper_top = format_peak(upper * chart->scale);
    g_autofree char *lower_top = format_peak(lower * chart->scale);
    const int height = area.height / 2;
    draw_plot(&chart->lower, rect_take_bottom(&area, height), lower,
              g_str_equal(upper_top, lower_top) ? NULL : lower_top);
    draw_plot(&chart->upper, rect_take_bottom(&area, height), upper, upper_top);
}
