/* Why these records, and not the others? */
#include "suspects.h"

#include "ward/console/registry.h"

static LAYOUT_DEFINE(suspect_layout, suspect_shape, {"claim", "SUSPECT", CELL_PLAIN, 30, 1, 0},
                     {"share", "OF THESE", CELL_SHARE, 8, 0, 0},
                     {"usual_share", "OF OTHERS", CELL_SHARE, 9, 0, 0});

void suspects_clear_snapshot(Snapshot *snapshot)
{
    comparison_free(((Compared *)snapshot)->comparison);
}

static const Comparison *comparison_in(const View *view, FeedKind feed)
{
    return ((const Compared *)view->snapshots[feed])->comparison;
}

/* The comparison stays NULL if no entry matches. */
static bool compare(Snapshot *snapshot, Hospital *hospital, const Filter *filter, GError **error)
{
    g_autoptr(GError) failure = NULL;
    ((Compared *)snapshot)->comparison =
        comparison_make(hospital, snapshot->config, &(EntryQuery){.filter = filter},
                        snapshot->cancellable, &failure);
    if (!failure || error_is(failure, ERROR_NOT_FOUND))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* In a cause */

typedef struct {
    Id cause;
    int64_t backlog;
    char *claim; /* NULL without a suspect */
    char *rest;
} Lead;

static void lead_free(Lead *lead)
{
    g_free(lead->claim);
    g_free(lead->rest);
    g_free(lead);
}

void leads_init(Leads *leads)
{
    *leads =
        (Leads){g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)lead_free),
                NONE, 0};
}

void leads_clear(Leads *leads)
{
    g_hash_table_unref(leads->by_cause);
}

void leads_follow(Leads *leads, View *view, const CauseRow *cause)
{
    const Lead *known = g_hash_table_lookup(leads->by_cause, &cause->id);
    const bool is_outgrown = known && cause->backlog > 2 * known->backlog;
    if (is_outgrown)
        g_hash_table_remove(leads->by_cause, &cause->id);
    if (cause->id == leads->wanted && !is_outgrown)
        return;
    leads->wanted = cause->id;
    leads->backlog = cause->backlog;
    g_clear_error(&view->errors[FEED_SLOW]);
    view_reload(view, FEED_SLOW);
}

bool leads_ask(const Leads *leads, Snapshot *snapshot)
{
    snapshot->id = leads->wanted;
    return leads->wanted != NONE && !g_hash_table_contains(leads->by_cause, &leads->wanted);
}

bool leads_load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    g_autofree char *term = g_strdup_printf("cause:%" G_GINT64_FORMAT, snapshot->id);
    g_autoptr(Filter) filter =
        filter_parse(term, FILTER_READ, snapshot->now, snapshot->zone, error);
    return filter && compare(snapshot, hospital, filter, error);
}

void leads_take(Leads *leads, const View *view)
{
    const Comparison *comparison = comparison_in(view, FEED_SLOW);
    Lead *lead = g_new(Lead, 1);
    *lead = (Lead){.cause = view->snapshots[FEED_SLOW]->id, .backlog = leads->backlog};
    if (comparison && !comparison->verdict) {
        lead->claim = g_strdup(suspect_at(comparison->suspects, 0)->claim);
        lead->rest = comparison_shares(comparison, suspect_at(comparison->suspects, 0));
    } else {
        lead->rest = g_strdup(comparison ? comparison->verdict : "It has no backlog to compare.");
    }
    g_hash_table_replace(leads->by_cause, &lead->cause, lead);
}

void leads_draw(const Leads *leads, const View *view, const CauseRow *cause, Pen *pen)
{
    const Lead *lead = g_hash_table_lookup(leads->by_cause, &cause->id);
    const GError *error = cause->id == leads->wanted ? view->errors[FEED_SLOW] : NULL;
    if (lead && lead->claim) {
        pen_put(pen, STYLE_WARN, lead->claim);
        pen_printf(pen, STYLE_TEXT, " %s", lead->rest);
    } else if (lead) {
        pen_put(pen, STYLE_QUIET, lead->rest);
    } else if (error) {
        g_autofree char *why = error_first_line(error->message);
        pen_printf(pen, STYLE_QUIET, "unknown: %s", why);
    } else {
        pen_printf(pen, STYLE_QUIET, "comparing with healthy records%s", glyph(GLYPH_ELLIPSIS));
    }
}

/* The view */

static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    if (!compare(snapshot, hospital, snapshot->filter, error))
        return false;
    const Comparison *comparison = ((Compared *)snapshot)->comparison;
    snapshot->rows = comparison ? g_ptr_array_ref(comparison->suspects) : rows_new();
    return true;
}

static void draw_basis(const Rows *basis, Rect *area)
{
    for (guint i = basis->len; i-- > 0;) {
        const Line *line = line_at(basis, i);
        g_autofree char *safe = text_escape(line->text, -1, TEXT_ONE_LINE);
        g_auto(GStrv) parts = text_wrap(safe, area->width - 2);
        const Rect strip = rect_inset(rect_take_bottom(area, (int)g_strv_length(parts)), 1, 0);
        for (int j = 0; parts[j]; j++) {
            Pen pen = pen_at(strip, j);
            pen_put(&pen, style_of_tone(line->tone), parts[j]);
        }
    }
}

static void draw(View *view, Rect area)
{
    const Comparison *comparison = view->outdated ? NULL : comparison_in(view, FEED_MAIN);
    if (comparison)
        draw_basis(comparison->basis, &area);
    if (comparison && comparison->verdict)
        canvas_notice(area, comparison->verdict);
    else
        view_draw_table(view, area, true);
}

static const Suspect *current(const View *view)
{
    return view->outdated ? NULL : suspect_of(table_current(view->table));
}

/* The entries that were compared, and of those the ones that the suspect is true of. */
static void open_entries(View *view, const Suspect *suspect)
{
    const Comparison *comparison = comparison_in(view, FEED_MAIN);
    g_autofree char *typed = filter_to_string(view->filter);
    g_autofree char *route =
        filter_find(view->filter, TERM_CAUSE) ? NULL : view_term("route", comparison->route);
    g_autofree char *filter = g_strjoin(" ", typed, suspect->filter, route, NULL);
    view_open(view, &entries_view, g_strchug(filter), NONE);
}

static bool handle(View *view, const Event *event)
{
    const Suspect *suspect = current(view);
    if (!suspect || event->request != REQUEST_OPEN)
        return false;
    if (suspect->filter)
        open_entries(view, suspect);
    else
        view_open(view, &entry_view, NULL, suspect->example);
    return true;
}

static void hints(const View *view, Hints *hints)
{
    if (current(view))
        hints_request(hints, REQUEST_OPEN, current(view)->filter ? "these entries" : "an example");
}

const ViewOps suspects_view = {
    .title = "Suspects",
    .tab = &causes_view,
    .filter = VIEW_FILTER_ENTRIES,
    .feeds[FEED_MAIN] = {.size = sizeof(Compared),
                         .every = NONE,
                         .load = load,
                         .clear = suspects_clear_snapshot},
    .layout = &suspect_layout,
    .key = "claim",
    .noun = {"suspect", "suspects"},
    .empty = "Nothing is failing",
    .export = "suspects",
    .draw = draw,
    .handle = handle,
    .hints = hints,
};
