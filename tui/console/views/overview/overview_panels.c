/* The Overview's alerts, chart, bars and top causes. */
#include "overview.h"
#include "ward/console/chart.h"
#include "ward/console/names.h"
#include "ward/core/times.h"
#include "ward/report/overview_page.h"
#include "ward/store/automation/alerts.h"
#include "ward/store/causes/causes.h"

#include <inttypes.h>
#include <string.h>

enum { SLICES = 12, CHART_AXIS = 6, GAP = 2, HEIGHT_FOR_ALERTS = 22 };

/* Alerts */

static bool is_silent(const Board *board, const Alert *alert)
{
    return alert->silenced_until > board->cells.now;
}

static Pen alert_pen(const Board *board, const Alert *alert, Rect place)
{
    g_autofree char *key = g_strdup_printf("alert %" PRId64, alert->id);
    return spots_pen(board->spots, (Spot){PANEL_ALERTS, key, NULL, alert->id, place});
}

static void draw_alert(const Board *board, const Alert *alert, Rect line)
{
    const bool silent = is_silent(board, alert);
    g_autofree char *time = times_format_age(silent ? alert->silenced_until - board->cells.now
                                                    : MAX(0, board->cells.now - alert->since));
    Pen pen = alert_pen(board, alert, line);
    pen_printf(&pen, silent ? STYLE_QUIET : STYLE_BAD, "! %s  ", alert->name);
    g_autofree char *message =
        names_cut_within(alert->message, pen_room(&pen) - canvas_width("  for 23h 59m"));
    pen_put(&pen, silent ? STYLE_QUIET : STYLE_TEXT, message);
    pen_printf(&pen, STYLE_QUIET, silent ? "  silent for %s" : "  for %s", time);
    pen_put(&pen, STYLE_WARN, alert->undelivered ? "  undelivered" : NULL);
}

/* At the right end of *border, which shrinks. */
static void draw_other_alerts(const Board *board, Rect *border, int count)
{
    if (count == 0)
        return;
    g_autofree char *text = g_strdup_printf(" +%d more ", count);
    const Rect place = rect_take_right(border, canvas_width(text));
    Pen pen = spots_pen(board->spots, (Spot){PANEL_ALERTS, "more alerts", NULL, NONE, place});
    pen_put(&pen, STYLE_BAD, text);
}

/* Only a name on the border above, since the banner has the messages. */
static void draw_alert_name(const Board *board, Rect border)
{
    const Alert *alert = alert_at(board->alerts, 0);
    const bool silent = is_silent(board, alert);
    g_autofree char *text = g_strdup_printf(" ! %.20s%s ", alert->name, silent ? ", silent" : "");
    draw_other_alerts(board, &border, (int)board->alerts->len - 1);
    Pen pen = alert_pen(board, alert, rect_take_right(&border, canvas_width(text)));
    pen_put(&pen, silent ? STYLE_QUIET : STYLE_BAD, text);
}

void overview_draw_alerts(const Board *board, Rect *area)
{
    const int total = (int)board->alerts->len;
    if (total == 0)
        return;
    if (area->height < HEIGHT_FOR_ALERTS) {
        draw_alert_name(board, (Rect){area->x + 1, area->y - 1, area->width - 2, 1});
        return;
    }
    const int shown = MIN(total, area->height / 8);
    Rect box = rect_take_top(area, shown + 2);
    Rect inside = canvas_box(box, "Alerts", spots_is_in(board->spots, PANEL_ALERTS));
    for (int i = 0; i < shown; i++)
        draw_alert(board, alert_at(board->alerts, (guint)i), rect_take_top(&inside, 1));
    Rect border = rect_inset(rect_take_bottom(&box, 1), 1, 0);
    draw_other_alerts(board, &border, total - shown);
}

/* The chart */

static char *format_sum(const GArray *values, guint first, guint end)
{
    int64_t sum = 0;
    for (guint i = first; i < end; i++)
        sum += g_array_index(values, int64_t, i);
    return text_count(sum);
}

static char *format_minute(Instant at, const CellContext *cells, bool with_day)
{
    return times_format(at, cells->zone, with_day ? "%b %d %H:%M" : "%H:%M");
}

/* A stretch of time that the cursor can rest on. The lower border points at it and sums it up. */
static void add_slice(const Board *board, Rect box, Rect plot, int slice)
{
    const Overview *overview = board->overview;
    const guint first = overview->arrivals->len * (guint)slice / SLICES;
    const guint end = overview->arrivals->len * (guint)(slice + 1) / SLICES;
    const Instant from = overview->since + first * overview->step;
    const Instant until = overview->since + end * overview->step;
    g_autofree char *since_term = times_format_iso(from);
    g_autofree char *until_term = times_format_iso(until);
    g_autofree char *filter =
        g_strdup_printf("state:any since:%s until:%s", since_term, until_term);
    g_autofree char *key = g_strdup_printf("slice %d", slice);
    const int left = plot.x + plot.width * slice / SLICES;
    const Rect place = {left, plot.y, plot.x + plot.width * (slice + 1) / SLICES - left,
                        plot.height};
    if (!spots_add(board->spots, (Spot){PANEL_FLOW, key, filter, NONE, place}))
        return;

    const bool with_day = until - from > G_TIME_SPAN_HOUR * 4;
    g_autofree char *start = format_minute(from, &board->cells, with_day);
    g_autofree char *length = times_format_duration(until - from);
    g_autofree char *in = format_sum(overview->arrivals, first, end);
    g_autofree char *out = format_sum(overview->closures, first, end);
    g_autofree char *text = g_strdup_printf(" %s +%s: in %s, out %s ", start, length, in, out);
    const Pen border = canvas_box_pen(rect_take_bottom(&box, 1));
    Pen before = {border.x, border.y, place.x, STYLE_TEXT};
    Pen after = {place.x, border.y, border.end, STYLE_TEXT};
    pen_repeat(&after, STYLE_ACCENT, glyph(GLYPH_UP), place.width);
    if (pen_room(&after) > pen_room(&before))
        pen_put(&after, STYLE_STRONG, text);
    else
        pen_right(&before, STYLE_STRONG, text);
}

void overview_draw_flow(const Board *board, Rect area)
{
    const Overview *overview = board->overview;
    const bool hourly = overview->step >= G_TIME_SPAN_HOUR;
    g_autofree char *title = g_strdup_printf(
        "%s per %s, last %s", area.width > 56 ? "Arrivals and resolutions" : "In and out",
        hourly ? "hour" : "minute", board->window);
    Rect inside = canvas_box(area, title, spots_is_in(board->spots, PANEL_FLOW));
    const Chart chart = {
        .upper = {"in", STYLE_ARRIVALS, overview->arrivals},
        .lower = {"out", STYLE_RESOLUTIONS, overview->closures},
        .scale = (double)(hourly ? G_TIME_SPAN_HOUR : G_TIME_SPAN_MINUTE) / (double)overview->step,
        .from = overview->since,
        .until = overview->since + overview->step * overview->arrivals->len,
        .zone = board->cells.zone,
    };
    chart_draw(&chart, inside);
    rect_take_left(&inside, CHART_AXIS);
    for (int slice = SLICES - 1; slice >= 0; slice--) /* so that Tab lands on the newest */
        add_slice(board, area, inside, slice);
}

/* Bars */

typedef struct {
    const char *label;
    const char *filter;
    int64_t count;
} Bar;

static void draw_bars(const Board *board, OverviewPanel panel, Rect inside, const Bar *bars,
                      int count)
{
    int64_t most = 0;
    int label_width = 0;
    for (int i = 0; i < count; i++) {
        most = MAX(most, bars[i].count);
        label_width = MAX(label_width, canvas_width(bars[i].label));
    }
    g_autofree char *widest = text_count(most);
    for (int i = 0; i < count; i++) {
        g_autofree char *number = text_count(bars[i].count);
        Pen pen = spots_pen(board->spots, (Spot){(int)panel, bars[i].label, bars[i].filter, NONE,
                                                 rect_take_top(&inside, 1)});
        pen_cell(&pen, STYLE_TEXT, bars[i].label, label_width + 1, TEXT_LEFT);
        chart_bar(&pen, STYLE_BAR, bars[i].count, most, pen_room(&pen) - canvas_width(widest) - 1);
        pen_right(&pen, bars[i].count ? STYLE_STRONG : STYLE_QUIET, number);
    }
}

static void draw_footnote(Rect box, const char *text)
{
    Pen pen = canvas_box_pen(rect_take_bottom(&box, 1));
    pen_right(&pen, STYLE_QUIET, text);
}

void overview_draw_ages(const Board *board, Rect area)
{
    const Overview *overview = board->overview;
    Bar bars[AGE_BAND_COUNT];
    for (int i = 0; i < AGE_BAND_COUNT; i++)
        bars[i] = (Bar){overview_age_bands[i].label, overview_age_bands[i].term,
                        g_array_index(overview->age_bands, int64_t, i)};
    draw_bars(board, PANEL_AGE, canvas_box(area, "Age", spots_is_in(board->spots, PANEL_AGE)), bars,
              AGE_BAND_COUNT);
    g_autofree char *p50 = times_format_age(overview->age_p50);
    g_autofree char *p95 = times_format_age(overview->age_p95);
    g_autofree char *text = g_strdup_printf(" p50 %s  p95 %s ", p50, p95);
    if (overview->backlog > 0)
        draw_footnote(area, text);
}

static void draw_more(Rect box, int64_t hidden)
{
    g_autofree char *count = text_count(hidden);
    g_autofree char *text = g_strdup_printf(" %s more ", count);
    if (hidden > 0)
        draw_footnote(box, text);
}

void overview_draw_reasons(const Board *board, Rect area)
{
    g_autoptr(GPtrArray) filters = g_ptr_array_new_with_free_func(g_free);
    Bar bars[REASON_COUNT];
    int count = 0;
    for (Reason reason = 0; reason < REASON_COUNT; reason++) {
        const int64_t entries = overview_of_reason(board->overview, reason);
        if (entries == 0)
            continue;
        int at = count++;
        for (; at > 0 && bars[at - 1].count < entries; at--)
            bars[at] = bars[at - 1];
        char *filter = view_term("reason", reason_names[reason]);
        g_ptr_array_add(filters, filter);
        bars[at] = (Bar){reason_names[reason], filter, entries};
    }
    const Rect inside = canvas_box(area, "Reasons", spots_is_in(board->spots, PANEL_REASONS));
    draw_bars(board, PANEL_REASONS, inside, bars, MIN(count, inside.height));
    draw_more(area, count - inside.height);
}

/* Top causes */

/* A width of 0 leaves the column out. */
typedef struct {
    int backlog;
    int trend;
    int stake;
    int first;
    int last;
    int owner;
    int route;
} CauseWidths;

static char *format_ago(const Board *board, const CauseRow *cause, const char *field)
{
    return layout_cell(&cause->row, &(Column){.field = field, .format = CELL_AGO}, &board->cells);
}

/* As many whole sums as fit, and at least one: one that is cut would be wrong. */
static char *format_stake(const char *stake, int width)
{
    if (!stake || canvas_width(stake) <= width)
        return g_strdup(stake);
    char *best = NULL;
    for (const char *end = stake; *end; end++) {
        if (!g_str_has_prefix(end, ", ") && !g_str_has_prefix(end, "; ") &&
            !g_str_has_prefix(end, " and "))
            continue;
        g_autofree char *text =
            g_strdup_printf("%.*s +%s", (int)(end - stake), stake, glyph(GLYPH_ELLIPSIS));
        if (best && canvas_width(text) > width)
            break;
        g_free(best);
        best = g_steal_pointer(&text);
    }
    return best ? best : g_strdup(stake);
}

static CauseWidths measure_causes(const Rows *causes, guint count, int width)
{
    CauseWidths widths = {.trend = width >= 130 ? CAUSE_TREND_HOURS : 0,
                          .first = canvas_width("59m"),
                          .last = canvas_width("arriving")};
    const int route = MAX(width / 5 + 1, (width - 70) * 2 / 3);
    for (guint i = 0; i < count; i++) {
        const CauseRow *cause = cause_row_at(causes, i);
        g_autofree char *backlog = text_count(cause->backlog);
        widths.backlog = MAX(widths.backlog, canvas_width(backlog));
        widths.owner = MAX(widths.owner, MIN(canvas_width(cause->owner), MAX(8, width / 10)));
        widths.route = MAX(widths.route, MIN(canvas_width(cause->route), route));
        g_autofree char *stake = format_stake(cause->stake, width / 6);
        widths.stake = MAX(widths.stake, canvas_width(stake));
    }
    widths.stake = width >= 100 ? widths.stake : 0;
    return widths;
}

static void put_cell(Pen *pen, Style style, const char *text, int width, TextAlign align)
{
    if (width > 0) {
        pen_cell(pen, text ? style : STYLE_QUIET, text ? text : "-", width, align);
        pen_skip(pen, GAP);
    }
}

static void draw_cause(const Board *board, const CauseRow *cause, CauseWidths widths, Rect line)
{
    g_autofree char *term = g_strdup_printf("cause:%" PRId64, cause->id);
    g_autofree char *backlog = text_count(cause->backlog);
    g_autofree char *first = format_ago(board, cause, "first_seen");
    g_autofree char *last = format_ago(board, cause, "last_seen");
    g_autofree char *seen =
        cause->arriving ? g_strdup("arriving") : g_strconcat("last ", last, NULL);
    g_autofree char *route = names_cut(cause->route, widths.route);
    Pen pen = spots_pen(board->spots, (Spot){PANEL_CAUSES, term, term, cause->id, line});
    put_cell(&pen, STYLE_STRONG, backlog, widths.backlog, TEXT_RIGHT);
    g_autofree char *stake = format_stake(cause->stake, widths.stake);
    put_cell(&pen, STYLE_TEXT, stake, widths.stake, TEXT_RIGHT);
    chart_sparkline(&pen, STYLE_BAR, cause->trend, widths.trend);
    pen_skip(&pen, widths.trend ? GAP : 0);
    put_cell(&pen, cause->overdue ? STYLE_BAD : STYLE_QUIET, first, widths.first, TEXT_RIGHT);
    put_cell(&pen, cause->arriving ? STYLE_WARN : STYLE_QUIET, seen, widths.last, TEXT_LEFT);
    put_cell(&pen, STYLE_ACCENT, cause->owner, widths.owner, TEXT_LEFT);
    put_cell(&pen, STYLE_QUIET, route, widths.route, TEXT_LEFT);
    pen_put(&pen, STYLE_QUIET, cause->muted ? "muted " : NULL);
    pen_put(&pen, STYLE_BAD, cause->regressed ? "REGRESSED " : NULL);
    pen_put(&pen, STYLE_WARN, cause->is_new ? "NEW " : NULL);
    pen_put(&pen, STYLE_BAD, cause->spiking ? "SPIKE " : NULL);
    /* Where the title would be cut, the message says more than the exception before it. */
    const bool is_long = canvas_width(cause->title) > pen_room(&pen);
    pen_put(&pen, STYLE_TEXT,
            is_long && cause->template && *cause->template ? cause->template : cause->title);
    if (cause->note && pen_room(&pen) > 20)
        pen_printf(&pen, STYLE_QUIET, "  %s %s: %s", glyph(GLYPH_DOT), cause->note_by, cause->note);
}

/* On the lower border, for the cause under the cursor or else the first. */
static void draw_cause_remark(const Board *board, guint count, Pen pen)
{
    const CauseRow *cause = cause_row_at(board->causes, 0);
    for (guint i = 0; i < count; i++) {
        g_autofree char *key =
            g_strdup_printf("cause:%" PRId64, cause_row_at(board->causes, i)->id);
        cause = spots_is_on(board->spots, key) ? cause_row_at(board->causes, i) : cause;
    }
    g_autofree char *pulse =
        overview_page_pulse(cause->route_last_seen, cause->lag_words, board->cells.now);
    g_autofree char *route = g_strdup_printf(" route: %s ", pulse);
    g_autofree char *stake = format_stake(cause->stake, pen_room(&pen) - canvas_width(route) -
                                                            canvas_width(" . 999 more "));
    if (stake)
        pen_printf(&pen, STYLE_STRONG, " %s %s", stake, glyph(GLYPH_DOT));
    pen_put(&pen, STYLE_QUIET, route);
}

static void draw_whole_stake(const Board *board, Pen pen)
{
    g_autofree char *stake =
        format_stake(board->stake, pen_room(&pen) - canvas_width(" Top causes - in all  "));
    g_autofree char *text = g_strdup_printf(" in all %s ", stake);
    if (*stake)
        pen_right(&pen, STYLE_STRONG, text);
}

void overview_draw_causes(const Board *board, Rect area)
{
    Rect inside = canvas_box(area, "Top causes", spots_is_in(board->spots, PANEL_CAUSES));
    draw_whole_stake(board, canvas_box_pen(area));
    const guint count = MIN(board->causes->len, (guint)inside.height);
    const CauseWidths widths = measure_causes(board->causes, count, inside.width);
    if (board->causes->len == 0 && board->overview->backlog == 0)
        canvas_notice(inside, "Nothing is waiting\nEvery entry is resolved or discarded.");
    for (guint i = 0; i < count; i++)
        draw_cause(board, cause_row_at(board->causes, i), widths, rect_take_top(&inside, 1));
    if (count > 0)
        draw_cause_remark(board, count,
                          canvas_box_pen((Rect){area.x, area.y + area.height - 1, area.width, 1}));
    draw_more(area, board->overview->causes - count);
}
