/* The Overview's figures: three lines of them or, where there is room, four panels. */
#include "overview.h"
#include "ward/console/chart.h"
#include "ward/console/names.h"
#include "ward/core/times.h"
#include "ward/report/overview_page.h"

#include <math.h>

enum { LINES = 3, PANELS = 4, PANEL_LINES = 5, ROOMY_WIDTH = 130, ROOMY_HEIGHT = 32, GAP = 3 };
enum { LABEL_WIDTH = 15, VALUE_WIDTH = 10, NO_LINE = -1, BOX_TRIM = 8 };

typedef struct {
    OverviewPanel panel;
    int line; /* in the short form, where those that come last may not fit */
    const char *label;
    char *value;
    Style style;
    const char *filter;
    const char *meaning;
    int64_t share; /* of the backlog, for a bar */
} Figure;

static void clear_figure(gpointer figure)
{
    g_free(((Figure *)figure)->value);
}

static void add(GArray *figures, Figure figure)
{
    g_array_append_val(figures, figure);
}

static char *format_pace(double per_minute)
{
    g_autofree char *whole = text_count(llround(per_minute));
    return per_minute > 0 && per_minute < 9.95 ? g_strdup_printf("%.1f/min", per_minute)
                                               : g_strconcat(whole, "/min", NULL);
}

static void add_share(GArray *figures, Figure figure)
{
    figure.value = text_count(figure.share);
    figure.style = figure.share > 0 ? figure.style : STYLE_QUIET;
    add(figures, figure);
}

static void add_backlog(GArray *figures, const Overview *overview)
{
    add(figures, (Figure){PANEL_BACKLOG, 0, "unresolved", text_count(overview->backlog),
                          STYLE_STRONG, "", "every entry that is not resolved or discarded", 0});
    add(figures, (Figure){PANEL_BACKLOG, 0, "oldest", times_format_age(overview->oldest),
                          STYLE_STRONG, "", "since the earliest failure in the backlog", 0});
    add(figures,
        (Figure){PANEL_BACKLOG, 0, "in", format_pace(overview->in_per_minute), STYLE_ARRIVALS,
                 "state:any age:..15m", "arrived or reopened, over the last 15 minutes", 0});
    add(figures,
        (Figure){PANEL_BACKLOG, 0, "out", format_pace(overview->out_per_minute), STYLE_RESOLUTIONS,
                 "state:closed changed:15m", "resolved or discarded, over the last 15 minutes", 0});
}

static void add_states(GArray *figures, const Overview *overview)
{
    static const Figure states[STATE_RESOLVED] = {
        [STATE_OPEN] = {.label = "open", .filter = "state:open", .meaning = "needs triage"},
        [STATE_HELD] = {.label = "held for a fix", .filter = "state:held", .meaning = "set aside"},
        [STATE_PARKED] = {.label = "parked", .filter = "state:parked", .meaning = "needs a person"},
        [STATE_QUEUED] = {.label = "queued", .filter = "state:queued", .meaning = "in a batch"},
        [STATE_SENT] = {.label = "sent", .filter = "state:sent", .meaning = "no outcome yet"},
    };
    for (State state = 0; state < STATE_RESOLVED; state++) {
        Figure figure = states[state];
        figure.panel = PANEL_STATES;
        figure.line = 1;
        figure.style = style_of_word(state_names[state]);
        figure.share = overview_in_state(overview, state);
        add_share(figures, figure);
    }
}

static void add_attention(GArray *figures, const Overview *overview)
{
    add_share(figures, (Figure){PANEL_ATTENTION, 0, "unowned", NULL, STYLE_TEXT, "owner:none",
                                "no one has taken them", overview->unowned});
    add_share(figures, (Figure){PANEL_ATTENTION, 2, "overdue", NULL, STYLE_BAD, "is:overdue",
                                "older than their route allows", overview->overdue});
    add_share(figures, (Figure){PANEL_ATTENTION, 2, "repeats", NULL, STYLE_WARN, "failures:2..",
                                "failed more than once", overview->repeats});
    add(figures, (Figure){PANEL_ATTENTION, NO_LINE, "age p50", times_format_age(overview->age_p50),
                          STYLE_TEXT, "", "half of the backlog is younger", 0});
    add(figures, (Figure){PANEL_ATTENTION, NO_LINE, "age p95", times_format_age(overview->age_p95),
                          STYLE_TEXT, "", "one entry in twenty is older", 0});
}

static const char *keep_filter(GPtrArray *filters, const char *terms, const char *since)
{
    char *filter = g_strconcat(terms, since, NULL);
    g_ptr_array_add(filters, filter);
    return filter;
}

/* The filters that it makes belong to `filters`. */
static void add_window(GArray *figures, const Overview *overview, GPtrArray *filters)
{
    g_autofree char *since = times_format_iso(overview->since);
    const char *arrived = keep_filter(filters, "state:any since:", since);
    const char *replayed =
        keep_filter(filters, "evidence:confirmed,consumed,quiet changed:", since);
    const char *resolved = keep_filter(filters, "state:resolved changed:", since);
    const char *discarded = keep_filter(filters, "state:discarded changed:", since);
    const double success = overview->replay_success;
    char *percent = isnan(success) ? g_strdup("-") : text_percent(success, true);
    add(figures, (Figure){PANEL_WINDOW, 2, "replays ok", percent,
                          isnan(success) ? STYLE_QUIET
                          : success < 80 ? STYLE_BAD
                                         : STYLE_GOOD,
                          replayed, "of the replays whose outcome came in this window", 0});
    add(figures,
        (Figure){PANEL_WINDOW, 2, "time to resolve", times_format_age(overview->time_to_resolution),
                 STYLE_TEXT, resolved, "the mean in this window, from the first failure", 0});
    add(figures, (Figure){PANEL_WINDOW, 2, "arrived", text_count(overview->arrived), STYLE_TEXT,
                          arrived, "first failed in this window", 0});
    add(figures, (Figure){PANEL_WINDOW, 2, "resolved", text_count(overview->resolved), STYLE_TEXT,
                          resolved, "in this window", 0});
    add(figures, (Figure){PANEL_WINDOW, 2, "discarded", text_count(overview->discarded), STYLE_TEXT,
                          discarded, "in this window", 0});
}

static char *format_outlook(const Overview *overview, Style *style)
{
    g_autofree char *words = overview_page_outlook(overview);
    const bool shrinking = overview->clears_in != NONE;
    const bool growing = overview->growing && overview->scheduled == 0;
    *style = growing ? STYLE_BAD : shrinking || !overview->backlog ? STYLE_GOOD : STYLE_WARN;
    if (!growing && !shrinking)
        return g_steal_pointer(&words);
    return g_strdup_printf("%s %s", glyph(shrinking ? GLYPH_DOWN : GLYPH_UP), words);
}

/* On the lower border: what the figure under the cursor counts. */
static void explain(const Board *board, const Figure *figure, Rect box)
{
    if (!spots_is_on(board->spots, figure->label))
        return;
    g_autofree char *text = g_strdup_printf(" %s: %s ", figure->label, figure->meaning);
    Pen pen = canvas_box_pen(rect_take_bottom(&box, 1));
    pen_put(&pen, STYLE_QUIET, text);
}

static void draw_line(const Board *board, const GArray *figures, Rect box, int line)
{
    Pen room = pen_at(rect_inset(box, 2, 1), line);
    for (guint i = 0; i < figures->len; i++) {
        const Figure *figure = &g_array_index(figures, Figure, i);
        const int width = canvas_width(figure->label) + 1 + canvas_width(figure->value);
        if (figure->line != line || width > pen_room(&room))
            continue;
        Pen pen = spots_pen(
            board->spots,
            (Spot){PANEL_BACKLOG, figure->label, figure->filter, NONE, {room.x, room.y, width, 1}});
        if (i == 0)
            pen_printf(&pen, figure->style, "%s %s", figure->value, figure->label);
        else
            pen_fact(&pen, figure->label, figure->style, figure->value);
        pen_skip(&room, width + (box.width < 90 && board->overview->backlog > 99999 ? 2 : GAP));
        explain(board, figure, box);
    }
}

static void draw_panel(const Board *board, const GArray *figures, OverviewPanel panel, Rect inside,
                       Rect strip)
{
    for (guint i = 0; i < figures->len; i++) {
        const Figure *figure = &g_array_index(figures, Figure, i);
        if (figure->panel != panel)
            continue;
        Pen pen = spots_pen(board->spots, (Spot){(int)panel, figure->label, figure->filter, NONE,
                                                 rect_take_top(&inside, 1)});
        pen_cell(&pen, STYLE_QUIET, figure->label, LABEL_WIDTH, TEXT_LEFT);
        pen_cell(&pen, figure->style, figure->value, VALUE_WIDTH, TEXT_RIGHT);
        pen_skip(&pen, 2);
        chart_bar(&pen, figure->style == STYLE_TEXT ? STYLE_BAR : figure->style, figure->share,
                  board->overview->backlog, pen_room(&pen));
        const int shift = MIN(inside.x - 2, MAX(0, strip.width - 70)) - strip.x;
        explain(board, figure, (Rect){strip.x + shift, strip.y, strip.width - shift, strip.height});
    }
}

void overview_draw_figures(const Board *board, Rect *area)
{
    const Overview *overview = board->overview;
    g_autoptr(GPtrArray) filters = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) figures = g_array_new(false, false, sizeof(Figure));
    g_array_set_clear_func(figures, clear_figure);
    add_backlog(figures, overview);
    add_states(figures, overview);
    add_attention(figures, overview);
    add_window(figures, overview, filters);

    Style style = STYLE_TEXT;
    g_autofree char *outlook = format_outlook(overview, &style);
    g_autofree char *remark = g_strdup_printf(" %s ", outlook);
    g_autofree char *whole =
        overview->route ? g_strconcat("Backlog of ", overview->route, NULL) : g_strdup("Backlog");
    const bool is_short = area->width < ROOMY_WIDTH || area->height < ROOMY_HEIGHT;
    g_autofree char *title = names_cut_within(
        whole, (is_short ? area->width - canvas_width(remark) : area->width / PANELS) - BOX_TRIM);

    if (is_short) {
        const Rect box = rect_take_top(area, LINES + 2);
        canvas_box(box, title, spots_is_in(board->spots, PANEL_BACKLOG));
        Pen border = canvas_box_pen(box);
        pen_right(&border, style, remark);
        for (int line = 0; line < LINES; line++)
            draw_line(board, figures, box, line);
        return;
    }

    g_autofree char *window = g_strconcat("Last ", board->window, NULL);
    const char *const titles[PANELS] = {title, "States", "Attention", window};
    const Rect strip = rect_take_top(area, PANEL_LINES + 2);
    Rect rest = strip;
    Rect insides[PANELS];
    for (int i = 0; i < PANELS; i++)
        insides[i] = canvas_box(rect_take_left(&rest, rest.width / (PANELS - i)), titles[i],
                                spots_is_in(board->spots, i));
    for (int i = 0; i < PANELS; i++)
        draw_panel(board, figures, (OverviewPanel)i, insides[i], strip);
    Pen last = pen_at(insides[PANEL_BACKLOG], PANEL_LINES - 1);
    pen_put(&last, style, outlook);
}
