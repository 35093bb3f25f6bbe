/* The lines above every view: who and where, the tabs, and what needs attention. */
#include "ward/console/frame.h"

#include "screen/terminal.h"
#include "ward/core/times.h"

#include <string.h>

enum { MOST_BANNER_LINES = 2, ROOMY_WIDTH = 90 };

#define OLD_DATA (10 * G_TIME_SPAN_SECOND)

static const char *main_role(RoleSet roles)
{
    static const Role order[] = {ROLE_APPROVER, ROLE_OPERATOR, ROLE_ADMIN, ROLE_VIEWER,
                                 ROLE_WORKER};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        if (SET_HAS(roles, order[i]))
            return role_names[order[i]];
    }
    return role_names[ROLE_REPORTER];
}

static void right_fact(Pen *pen, const char *label, Style style, const char *value)
{
    pen_right(pen, style, value);
    pen->end--;
    pen_right(pen, STYLE_QUIET, label);
    pen->end -= 2;
}

static void draw_health(const Console *console, Pen *pen)
{
    const Contact *contact = &console->contact;
    const Status *status = contact->status;
    if (contact_is_lost(contact) || !status) {
        const bool lost = contact_is_lost(contact);
        right_fact(pen, "db", lost ? STYLE_BAD : STYLE_QUIET, lost ? "LOST" : "connecting");
        return;
    }
    /* Only a live worker measures the lag. */
    g_autofree char *count = status->workers ? text_count(status->lag) : g_strdup("");
    g_autofree char *lag =
        g_strconcat(count, status->lag_stale || !status->workers ? "?" : "", NULL);
    right_fact(pen, "lag", status->lag > 0 || status->lag_stale ? STYLE_WARN : STYLE_TEXT, lag);
    const bool is_well = status->workers && !*status->worker_problems;
    right_fact(pen, "worker", is_well ? STYLE_GOOD : STYLE_BAD,
               is_well           ? "ok"
               : status->workers ? "FAILING"
                                 : "NONE");
    right_fact(pen, "db", STYLE_GOOD, "ok");
}

/* Who one is, after the scope if both fit. */
static bool draw_standing(const Console *console, Pen *pen)
{
    const HospitalInfo *info = console->contact.info;
    const char *scope = console->scope_text ? console->scope_text : "";
    g_autofree char *role = g_strdup_printf(
        " (%s)", console->config.read_only ? "read-only" : main_role(console->contact.roles));
    const int needed = canvas_width(scope) + 2 + canvas_width(info ? info->login : NULL) +
                       (console->config.read_only ? canvas_width(role) : 0);
    const bool fits = *scope && needed <= pen_room(pen);
    if (fits)
        pen_printf(pen, STYLE_STRONG, "%s  ", scope);
    pen_put(pen, STYLE_TEXT, info ? info->login : NULL);
    if (info && (!fits || canvas_width(role) <= pen_room(pen)))
        pen_put(pen, STYLE_QUIET, role);
    return fits || !*scope;
}

bool header_draw_title(const Console *console, Rect *area)
{
    Pen pen = pen_at(rect_take_top(area, 1), 0);
    pen_fill(&pen, STYLE_HEADER);
    pen_put(&pen, STYLE_STRONG, " ward  ");
    if (console->config.context) {
        g_autofree char *context = g_utf8_strup(console->config.context, -1);
        pen_printf(&pen, STYLE_STRONG, "%s  ", context);
    }
    if (console->contact.info && console->contact.info->is_private)
        pen_put(&pen, STYLE_WARN, "PRIVATE  ");
    g_autoptr(GDateTime) utc =
        g_date_time_new_from_unix_utc(console_now(console) / G_TIME_SPAN_SECOND);
    g_autoptr(GDateTime) now = g_date_time_to_timezone(utc, console->config.zone);
    g_autofree char *clock = g_date_time_format(now, "  %T %Z ");
    pen_right(&pen, STYLE_TEXT, clock);
    draw_health(console, &pen);
    return draw_standing(console, &pen);
}

void header_draw_scope(const Console *console, Rect *area)
{
    Pen pen = pen_at(rect_inset(rect_take_top(area, 1), 1, 0), 0);
    pen_put(&pen, STYLE_QUIET, "scope ");
    pen_put(&pen, STYLE_STRONG, console->scope_text);
}

/* Tabs */

static int lit_tab(const Console *console)
{
    for (guint i = console->stack->len; i-- > 0;) {
        const ViewOps *ops = ((const View *)console->stack->pdata[i])->ops;
        for (int tab = 0; tab < TAB_COUNT; tab++) {
            if (registry_tabs[tab] == (ops->tab ? ops->tab : ops))
                return tab;
        }
    }
    return console->tab;
}

static char *tab_label(const Console *console, int tab)
{
    g_autofree char *key = keymap_keys(console->keymap, REQUEST_VIEW_1 + tab, NULL, 1);
    return g_strdup_printf("%s%s%s", key ? key : "", key ? " " : "", registry_tabs[tab]->title);
}

/* Room for the brackets, and between them if the screen is wide. */
static int tab_padding(void)
{
    return terminal_area().width >= ROOMY_WIDTH ? 3 : 2;
}

void header_draw_tabs(const Console *console, Rect *area)
{
    Pen pen = pen_at(rect_take_top(area, 1), 0);
    const int lit = lit_tab(console);
    pen_skip(&pen, 1);
    for (int tab = 0; tab < TAB_COUNT; tab++) {
        g_autofree char *label = tab_label(console, tab);
        pen_printf(&pen, tab == lit ? STYLE_TAB : STYLE_QUIET, tab == lit ? "[%s]" : " %s ", label);
        pen_skip(&pen, tab_padding() - 2);
    }
}

int header_tab_at(const Console *console, int x, int y)
{
    int end = 1;
    for (int tab = 0; y == 1 && tab < TAB_COUNT; tab++) {
        g_autofree char *label = tab_label(console, tab);
        end += canvas_width(label) + tab_padding();
        if (x < end)
            return tab;
    }
    return -1;
}

/* Banners */

static void add_each(Rows *notices, GStrv texts)
{
    for (; *texts; texts++) {
        g_autofree char *line = error_first_line(*texts);
        lines_add(notices, TONE_BAD, "%s", line);
    }
}

static void add_count(Rows *notices, Tone tone, int64_t count, const char *one, const char *many)
{
    g_autofree char *text = text_plural(count, one, many);
    if (count > 0)
        lines_add(notices, tone, "%s", text);
}

/* The most urgent first, because the last may not fit. */
static void add_status(Rows *notices, const Status *status)
{
    if (!status->workers)
        lines_add(notices, TONE_BAD, "no worker: nothing is admitted or sent");
    add_count(notices, TONE_WARN, status->batches_pending, "batch waits for approval",
              "batches wait for approval");
    add_count(notices, TONE_WARN, status->batches_to_pass, "canary waits for a person to pass it",
              "canaries wait for a person to pass them");
    add_count(notices, TONE_WARN, status->batches_paused, "batch is paused", "batches are paused");
    if (status->handoff != NONE)
        lines_add(notices, TONE_WARN, "handoff from %s%s%s is not accepted", status->handoff_from,
                  status->handoff_to ? " to " : "", status->handoff_to ? status->handoff_to : "");
    add_each(notices, status->worker_problems);
    add_each(notices, status->source_problems);
    add_each(notices, status->alerts);
    add_count(notices, TONE_BAD, status->gap_records, "record expired unread",
              "records expired unread");
    add_count(notices, TONE_WARN, status->batches_uncountersigned,
              "emergency batch needs a countersignature",
              "emergency batches need countersignatures");
    add_count(notices, TONE_WARN, status->overdue, "entry is overdue", "entries are overdue");
    add_count(notices, TONE_PLAIN, status->batches_running - status->batches_waiting,
              "batch is running", "batches are running");
    add_count(notices, TONE_PLAIN, status->batches_waiting, "batch is scheduled",
              "batches are scheduled");
    for (GStrv news = status->own_batches; *news; news++)
        lines_add(notices, TONE_PLAIN, "%s", *news);
}

static void draw_notices(const Rows *notices, Rect *area)
{
    enum { GAP = 3, MORE_WIDTH = 9 };
    guint next = 0;
    for (int line = 1; line <= MOST_BANNER_LINES && next < notices->len; line++) {
        Pen pen = pen_at(rect_inset(rect_take_top(area, 1), 1, 0), 0);
        const Pen whole = pen;
        for (; next < notices->len; next++) {
            const Line *notice = line_at(notices, next);
            if (line == MOST_BANNER_LINES)
                pen.end = whole.end - (next + 1 < notices->len ? MORE_WIDTH : 0);
            if (pen.x > whole.x && canvas_width(notice->text) + 2 > pen_room(&pen))
                break;
            pen_printf(&pen, style_of_tone(notice->tone), "%s %s",
                       notice->tone == TONE_PLAIN ? glyph(GLYPH_ARROW) : "!", notice->text);
            pen_skip(&pen, GAP);
        }
        g_autofree char *more = g_strdup_printf("+%u more", notices->len - next);
        pen = whole;
        if (line == MOST_BANNER_LINES && next < notices->len)
            pen_right(&pen, STYLE_WARN, more);
    }
}

static void draw_lost(const Contact *contact, const char *age, Rect *area)
{
    g_autofree char *why = error_first_line(contact->error ? contact->error->message : "no answer");
    Pen pen = pen_at(rect_take_top(area, 1), 0);
    pen_fill(&pen, STYLE_ALARM);
    if (age)
        pen_printf(&pen, STYLE_TEXT, " ! database lost, reconnecting; data is %s old: %s", age,
                   why);
    else
        pen_printf(&pen, STYLE_TEXT, " ! no database, trying again: %s", why);
}

void header_draw_banners(const Console *console, Rect *area)
{
    const Contact *contact = &console->contact;
    const View *view = stack_top(console);
    const Snapshot *snapshot = view->snapshots[FEED_MAIN];
    const Instant read_at = snapshot ? snapshot->now : contact->info ? contact->info->now : NONE;
    const Duration age = MAX(0, console_now(console) - read_at);
    g_autofree char *age_text = read_at != NONE ? times_format_age(age) : NULL;
    if (contact_is_lost(contact)) {
        draw_lost(contact, age_text, area);
        return;
    }
    g_autoptr(Rows) notices = rows_new();
    const FeedState *feed = &console->feeds[FEED_MAIN];
    const bool is_slow = feed->task && g_get_monotonic_time() - feed->started > G_TIME_SPAN_SECOND;
    if (console->frozen)
        lines_add(notices, TONE_WARN, "refresh is paused; data is %s old",
                  age_text ? age_text : "0s");
    else if (snapshot && view->errors[FEED_MAIN] && !view->outdated)
        lines_add(notices, TONE_BAD, "data is %s old: %s", age_text,
                  view->errors[FEED_MAIN]->message);
    else if (snapshot && age > OLD_DATA && (is_slow || (!feed->task && !feed->wanted)) &&
             view->ops->feeds[FEED_MAIN].every != NONE)
        lines_add(notices, TONE_WARN, "data is %s old", age_text);
    if (contact->is_scope_empty)
        lines_add(notices, TONE_WARN, "the scope matches no route that has had a failure");
    if (contact->status)
        add_status(notices, contact->status);
    draw_notices(notices, area);
    if (contact->advice) {
        Pen pen = pen_at(rect_inset(rect_take_top(area, 1), 1, 0), 0);
        pen_printf(&pen, STYLE_ACCENT, "%s %s", glyph(GLYPH_ARROW), contact->advice);
    }
}
