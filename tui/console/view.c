/* What the frame does for every view. */
#include "ward/console/frame.h"

#include "screen/terminal.h"
#include "ward/commands/table.h"
#include "ward/core/filter/field_test.h"
#include "ward/core/names.h"

#include <string.h>

/* Terminals drop or cut a longer OSC 52 without a word. */
enum { LONGEST_COPY = 64 * 1024 };

CellContext view_cells(const View *view)
{
    return (CellContext){console_now(view->console), view->console->config.zone, glyph_unicode()};
}

const HospitalInfo *view_hospital(const View *view)
{
    return view->console->contact.info;
}

const Status *view_status(const View *view)
{
    return view->console->contact.status;
}

bool view_allows(const View *view, const char *command)
{
    return console_allows(view->console, commands_find(command));
}

Pager *view_pager(const View *view)
{
    return view->ops->pager ? view->ops->pager(view) : NULL;
}

void view_say(View *view, Tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    console_say(view->console, tone, "%s", text);
}

void view_run(View *view, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    flow_start_line(view->console, line);
}

void view_copy(View *view, const char *text)
{
    g_autofree char *size = text_size(strlen(text));
    if (strlen(text) > LONGEST_COPY) {
        view_say(view, TONE_BAD, "%s is too much for a terminal's clipboard; the limit is 64 KiB",
                 size);
        return;
    }
    terminal_copy(text);
    view_say(view, TONE_GOOD, "sent %s to the terminal's clipboard", size);
}

static void take_choice(Console *console, int index)
{
    console->chosen(stack_top(console), index);
}

void view_choose(View *view, const char *title, const char *const *labels, ViewChosen chosen)
{
    if (!*labels)
        return;
    view->console->chosen = chosen;
    console_show(view->console, console_menu(view->console, title, labels), take_choice);
}

void view_choose_scope(View *view)
{
    scoping_choose(view->console);
}

const char *view_choice(const View *view, int index)
{
    return view->console->choices[index];
}

char *view_term(const char *name, const char *value)
{
    const TermKind kind = (TermKind)names_find(filter_term_names, name);
    return filter_term_text(kind, value);
}

static void warn_of_slip(View *view, const char *name)
{
    const GArray *filters = view->console->config.filters;
    g_autofree const char **names = g_new0(const char *, filters->len + 1);
    for (guint i = 0; i < filters->len; i++)
        names[i] = g_array_index(filters, ConfigPair, i).name;
    const char *nearest = names_nearest(names, name);
    if (nearest)
        view_say(view, TONE_WARN,
                 "@%s is no saved filter, so it is searched for as text\nhint: did you mean @%s?",
                 name, nearest);
}

/* Puts each saved filter in place of its @name. Any other such word is ordinary text. */
static char *expand_saved(View *view, const char *text)
{
    const Config *config = &view->console->config;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    bool quoted = false;
    for (GStrv word = words; *word; word++) {
        const bool is_name = !quoted && **word == '@';
        const char *saved = is_name ? config_filter(config, *word + 1) : NULL;
        if (is_name && !saved)
            warn_of_slip(view, *word + 1);
        for (const char *at = *word; *at; at++)
            quoted ^= *at == '"';
        if (saved) {
            g_free(*word);
            *word = g_strdup(saved);
        }
    }
    return g_strstrip(g_strjoinv(" ", words));
}

void view_use_filter(View *view, Filter *filter)
{
    const Filter *scope = view->console->scope;
    filter_unref(view->filter);
    filter_unref(view->scoped);
    view->filter = filter;
    view->scoped = scope && view->ops->filter != VIEW_FILTER_AUDIT ? filter_join(scope, filter)
                                                                   : filter_ref(filter);
}

bool view_set_filter(View *view, const char *text, GError **error)
{
    const CellContext cells = view_cells(view);
    g_autofree char *expanded = expand_saved(view, text);
    if (view->ops->filter != VIEW_FILTER_ROWS) {
        const FilterMode mode = view->ops->filter == VIEW_FILTER_AUDIT ? FILTER_AUDIT : FILTER_READ;
        Filter *filter = filter_parse(expanded, mode, cells.now, cells.zone, error);
        if (!filter)
            return false;
        view_use_filter(view, filter);
        view->outdated = true;
        g_autofree char *advice = field_test_advice(view->filter);
        if (advice)
            view_say(view, TONE_WARN, "%s", advice);
    } else if (view->table) {
        table_set_search(view->table, expanded, &cells);
    }
    g_free(view->filter_text);
    view->filter_text = g_steal_pointer(&expanded);
    if (view->ops->filtered)
        view->ops->filtered(view);
    for (FeedKind kind = 0; kind < FEED_COUNT; kind++) {
        g_clear_error(&view->errors[kind]);
        view_reload(view, kind);
    }
    return true;
}

/* For a table that has searched its own cells, and found nothing. */
static char *emptying_word(View *view)
{
    const CellContext cells = view_cells(view);
    g_auto(GStrv) words = g_strsplit(view->filter_text, " ", -1);
    g_autoptr(GString) tried = g_string_new(NULL);
    char *why = NULL;
    for (GStrv word = words; *word && !why; word++) {
        g_string_append_printf(tried, "%s ", *word);
        table_set_search(view->table, tried->str, &cells);
        if (!table_count(view->table))
            why = g_strdup_printf("'%s' is in no row%s", *word,
                                  word == words ? "" : " that has the words before it");
    }
    table_set_search(view->table, view->filter_text, &cells);
    return why;
}

static void draw_emptied(View *view, Rect area)
{
    const Snapshot *snapshot = view->snapshots[FEED_MAIN];
    g_autofree char *key = keymap_keys(view->console->keymap, REQUEST_FILTER, NULL, 1);
    g_autofree char *why = view->ops->filter == VIEW_FILTER_ROWS
                               ? emptying_word(view)
                               : g_strdup(snapshot ? snapshot->emptied : NULL);
    g_autofree char *text = g_strdup_printf("Nothing matches this filter\n%s%s%s changes it.",
                                            why ? why : "", why ? "\n" : "", key ? key : ":filter");
    canvas_notice(area, text);
}

void view_draw_table(View *view, Rect area, bool focused)
{
    const CellContext cells = view_cells(view);
    const char *scope = view->console->scope_text;
    if (table_count(view->table)) {
        table_draw(view->table, area, &cells, focused);
    } else if (view->outdated) {
        canvas_notice(area, "Searching");
    } else if (*view->filter_text) {
        draw_emptied(view, area);
    } else if (scope && *scope) {
        const char *why = view->snapshots[FEED_MAIN] ? view->snapshots[FEED_MAIN]->emptied : NULL;
        g_autofree char *key = keymap_keys(view->console->keymap, REQUEST_SCOPE, NULL, 1);
        g_autofree char *text =
            g_strdup_printf("Nothing in the scope %s\n%s%s%s chooses another.", scope,
                            why ? why : "", why ? "\n" : "", key ? key : ":scope");
        canvas_notice(area, text);
    } else {
        canvas_notice(area, view->ops->empty);
    }
}

static void draw_undecided(const View *view, Pen *pen)
{
    int64_t most = 0;
    for (FeedKind kind = 0; kind < FEED_COUNT; kind++) {
        const Snapshot *snapshot = view->snapshots[kind];
        if (snapshot && snapshot->filter == view->scoped)
            most = MAX(most, snapshot->undecided);
    }
    g_autofree char *count = text_count(most);
    g_autofree char *text = g_strconcat(count, " unreadable or masked   ", NULL);
    pen_right(pen, STYLE_WARN, most > 0 ? text : NULL);
}

static void draw_filter_line(const View *view, Rect area)
{
    Pen pen = pen_at(rect_inset(area, 1, 0), 0);
    if (view->outdated && !view->errors[FEED_MAIN]) {
        const int progress = feeds_progress(view->console);
        g_autofree char *read = text_count(progress);
        g_autofree char *text = g_strdup_printf("searching, %s read", read);
        pen_right(&pen, STYLE_WARN, progress ? text : "searching");
    } else if (view->ops->summary && view->snapshots[FEED_MAIN]) {
        view->ops->summary(view, &pen);
    } else if (view->table && view->snapshots[FEED_MAIN] && view->ops->noun[0]) {
        g_autofree char *count =
            text_plural(table_count(view->table), view->ops->noun[0], view->ops->noun[1]);
        pen_right(&pen, STYLE_QUIET, count);
    }
    draw_undecided(view, &pen);
    pen.end -= 2;
    pen_put(&pen, *view->filter_text ? STYLE_ACCENT : STYLE_QUIET, "/ ");
    if (*view->filter_text)
        pen_put(&pen, STYLE_ACCENT, view->filter_text);
    else
        pen_put(&pen, STYLE_QUIET, "no filter");
}

void view_draw(View *view, Rect area)
{
    const ViewOps *ops = view->ops;
    const GError *error = view->errors[FEED_MAIN];
    const bool is_ready = view->snapshots[FEED_MAIN] || !ops->feeds[FEED_MAIN].load;
    if (ops->filter != VIEW_FILTER_NONE)
        draw_filter_line(view, rect_take_top(&area, 1));
    if (error && (!is_ready || view->outdated))
        canvas_notice(area, error->message);
    else if (!is_ready)
        canvas_notice(area, "Loading");
    else if (ops->draw)
        ops->draw(view, area);
    else if (view->table)
        view_draw_table(view, area, true);
}
