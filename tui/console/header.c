/* The lines above every view: who and where, and the tabs. */
#include "ward/console/frame.h"

#include "screen/terminal.h"

#include <string.h>

enum { ROOMY_WIDTH = 90 };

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
