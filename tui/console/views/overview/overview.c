/* Overview: is it getting better or worse, and where? */
#include "overview.h"

#include "ward/console/registry.h"
#include "ward/store/automation/alerts.h"
#include "ward/store/causes/causes.h"

enum { LEAST_CAUSES = 5, MOST_CAUSES = 40, USUAL_WINDOW = 1, WIDTH_FOR_REASONS = 72 };

static const struct {
    const char *name;
    Duration length;
} windows[] = {
    {"1h", G_TIME_SPAN_HOUR},    {"6h", 6 * G_TIME_SPAN_HOUR},  {"24h", G_TIME_SPAN_DAY},
    {"7d", 7 * G_TIME_SPAN_DAY}, {"30d", 30 * G_TIME_SPAN_DAY},
};

typedef struct {
    View view;
    Spots *spots;
    guint window;
} OverviewView;

/* Its rows are the top causes. */
typedef struct {
    Snapshot snapshot;
    guint window;
    Overview *overview;
    Rows *alerts;
    char *stake;
    GStrv routes;
} OverviewSnapshot;

static const OverviewSnapshot *latest(const View *view)
{
    return (const OverviewSnapshot *)view->snapshots[FEED_MAIN];
}

static bool ask(View *view, Snapshot *snapshot)
{
    const OverviewView *self = (OverviewView *)view;
    ((OverviewSnapshot *)snapshot)->window = self->window;
    return true;
}

static bool load_backlog(OverviewSnapshot *own, Hospital *hospital, GError **error)
{
    Snapshot *snapshot = &own->snapshot;
    g_clear_pointer(&own->overview, overview_free);
    g_clear_pointer(&snapshot->rows, g_ptr_array_unref);
    own->overview = overview_get(hospital, NULL, windows[own->window].length, error);
    if (own->overview)
        snapshot->rows = causes_list(hospital, snapshot->filter, MOST_CAUSES, error);
    return snapshot->rows != NULL;
}

/* The newest of each name first, so that one rule that fires often does not fill the panel. */
static Rows *load_alerts(Hospital *hospital, GError **error)
{
    Rows *alerts = alerts_list(hospital, false, error);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; alerts && i < alerts->len; i++) {
        if (g_hash_table_add(names, alert_at(alerts, i)->name))
            g_ptr_array_insert(alerts, (gint)g_hash_table_size(names) - 1,
                               g_ptr_array_steal_index(alerts, i));
    }
    return alerts;
}

static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    OverviewSnapshot *own = (OverviewSnapshot *)snapshot;
    /* The last entry may close, or the first arrive, between the figures and the causes. */
    if (load_backlog(own, hospital, error) && !own->overview->backlog != !snapshot->rows->len)
        load_backlog(own, hospital, error);
    if (snapshot->rows)
        own->alerts = load_alerts(hospital, error);
    if (own->alerts)
        own->stake = overview_stake(hospital, error);
    if (own->stake)
        own->routes = overview_routes(hospital, error);
    return own->routes != NULL;
}

static void clear_snapshot(Snapshot *snapshot)
{
    OverviewSnapshot *own = (OverviewSnapshot *)snapshot;
    g_clear_pointer(&own->overview, overview_free);
    g_clear_pointer(&own->alerts, g_ptr_array_unref);
    g_free(own->stake);
    g_strfreev(own->routes);
}

static void init(View *view)
{
    ((OverviewView *)view)->spots = spots_new();
    ((OverviewView *)view)->window = USUAL_WINDOW;
}

static void clear(View *view)
{
    spots_free(((OverviewView *)view)->spots);
}

static const char *why_nothing_arrived(const Status *status)
{
    if (status && status->sources > 0)
        return "No dead letter has arrived yet\nSources shows what is being read.";
    if (status && status->workers > 0)
        return "No dead-letter topic or queue has been found\n"
               "Name yours with --topics or --queues. To see what ward can see: ward doctor";
    return "Nothing has been admitted, and no worker is running\n"
           "Start one: ward worker --brokers HOST:PORT\n"
           "Or look around first: ward demo";
}

static void draw_board(View *view, Rect area)
{
    const OverviewSnapshot *snapshot = latest(view);
    const Board board = {snapshot->overview, snapshot->snapshot.rows,
                         snapshot->alerts,   windows[snapshot->window].name,
                         view_cells(view),   ((OverviewView *)view)->spots,
                         snapshot->stake};
    overview_draw_figures(&board, &area);
    overview_draw_alerts(&board, &area);
    if (!*snapshot->routes) {
        canvas_notice(area, why_nothing_arrived(view_status(view)));
        return;
    }

    /* The causes take what they need, up to half; the chart has the rest. */
    const int side = CLAMP(area.width / 4, 28, 50);
    const int least = AGE_BAND_COUNT + 2;
    const int wanted = MAX((int)board.causes->len, LEAST_CAUSES) + 2;
    Rect lower = rect_take_bottom(&area, MIN(wanted, area.height - MAX(least, area.height / 2)));
    if (area.height < 2 * least) {
        overview_draw_ages(&board, rect_take_right(&area, side));
        if (area.width >= WIDTH_FOR_REASONS)
            overview_draw_reasons(&board, rect_take_right(&area, side));
    } else {
        Rect column = rect_take_right(&area, side);
        overview_draw_ages(&board, rect_take_top(&column, least));
        overview_draw_reasons(&board, column);
    }
    overview_draw_flow(&board, area);
    overview_draw_causes(&board, lower);
}

static void draw(View *view, Rect area)
{
    spots_draw(((OverviewView *)view)->spots, view, area, draw_board);
}

/* A rule's routes are globs, so their stars stay as they are. */
static char *routes_term(const char *globs)
{
    g_auto(GStrv) each = g_strsplit(globs, ", ", -1);
    GString *term = g_string_new(NULL);
    for (GStrv glob = each; *glob; glob++) {
        g_autofree char *one = view_term("route", *glob);
        g_string_append_printf(term, "%s%s", term->len ? "," : "route:", one + strlen("route:"));
    }
    g_string_replace(term, "\\*", "*", 0);
    return g_string_free(term, false);
}

/* An alert's subject is a filter term, or the routes that its rule names. */
static void open_alert(View *view, const Alert *alert)
{
    const char *subject = alert->subject ? alert->subject : "";
    if (g_str_has_prefix(subject, "batch:")) {
        view_open(view, &batch_view, NULL, g_ascii_strtoll(subject + strlen("batch:"), NULL, 10));
    } else if (g_str_has_prefix(subject, "handoff:")) {
        view_open(view, &handoff_view, NULL, NONE);
    } else if (g_str_has_prefix(subject, "source:")) {
        view_open(view, &sources_view, subject + strlen("source:"), NONE);
    } else if (g_str_has_prefix(subject, "cause:")) {
        view_open(view, &entries_view, subject, NONE);
    } else {
        g_autofree char *term = g_str_has_prefix(subject, "route:")
                                    ? view_term("route", subject + strlen("route:"))
                                : g_str_has_prefix(subject, "team:") ? g_strdup(subject)
                                : g_str_equal(subject, "all routes") ? NULL
                                                                     : routes_term(subject);
        view_open(view, &causes_view, term, NONE);
    }
}

static const Alert *current_alert(const View *view)
{
    const Spot *spot = spots_current(((const OverviewView *)view)->spots);
    for (guint i = 0; spot && spot->panel == PANEL_ALERTS && i < latest(view)->alerts->len; i++) {
        if (alert_at(latest(view)->alerts, i)->id == spot->item)
            return alert_at(latest(view)->alerts, i);
    }
    return NULL;
}

static void open_spot(View *view, const Spot *spot)
{
    if (current_alert(view)) {
        open_alert(view, current_alert(view));
    } else if (spot && spot->panel == PANEL_ALERTS) {
        view_run(view, "alert list");
    } else if (spot) {
        view_open(view, &entries_view, spot->filter, NONE);
    }
}

static bool silence(View *view)
{
    if (!current_alert(view))
        return false;
    g_autofree char *name = g_shell_quote(current_alert(view)->name);
    view_run(view, "alert silence %s", name);
    return true;
}

static bool handle(View *view, const Event *event)
{
    OverviewView *self = (OverviewView *)view;
    if (event->request == REQUEST_FILTER) {
        view_choose_scope(view);
        return true;
    }
    if (!latest(view))
        return false;
    switch (spots_handle(self->spots, event)) {
    case REQUEST_NONE:
        return true;
    case REQUEST_OPEN:
        open_spot(view, spots_current(self->spots));
        return true;
    case REQUEST_WINDOW:
        self->window = (self->window + 1) % G_N_ELEMENTS(windows);
        view_reload(view, FEED_MAIN);
        return true;
    case REQUEST_SILENCE:
        return silence(view);
    default:
        return false;
    }
}

static void hints(const View *view, Hints *hints)
{
    const OverviewView *self = (const OverviewView *)view;
    hints_request(hints, REQUEST_OPEN, "open");
    if (spots_is_in(self->spots, PANEL_ALERTS) && view_allows(view, "alert silence"))
        hints_request(hints, REQUEST_SILENCE, "silence");
    if (spots_is_in(self->spots, PANEL_CAUSES)) {
        hints_command(hints, "assign --owner me", "take");
        hints_command(hints, "note", "note");
        hints_command(hints, "replay", "replay");
        hints_command(hints, "assign", NULL);
        hints_command(hints, "hold", NULL);
        hints_command(hints, "timeline", NULL);
    }
    hints_request(hints, REQUEST_NEXT_PANEL, "next panel");
    hints_request(hints, REQUEST_WINDOW, "window");
    hints_request(hints, REQUEST_SCOPE, "scope");
}

static void subject(const View *view, const Command *command, Subject *subject)
{
    const Spot *spot = spots_current(((const OverviewView *)view)->spots);
    if (spot && spot->panel == PANEL_CAUSES && command->operand == OPERAND_FILTER)
        subject->operands = g_strdup(spot->filter);
}

const ViewOps overview_view = {
    .title = "Overview",
    .size = sizeof(OverviewView),
    .feeds[FEED_MAIN] = {.size = sizeof(OverviewSnapshot),
                         .ask = ask,
                         .load = load,
                         .clear = clear_snapshot},
    .init = init,
    .clear = clear,
    .draw = draw,
    .handle = handle,
    .hints = hints,
    .subject = subject,
};
