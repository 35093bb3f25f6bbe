#include "entry_panes.h"

#include "ward/report/entry/entry_content.h"
#include "ward/report/entry/entry_page.h"

#include <string.h>

enum { MOST_FAILURES = 200 };

static const char *const pane_titles[PANE_COUNT] = {"Failure", "Timeline", "Payload",
                                                    "Headers", "Trace",    "Edits"};

void panes_init(Panes *panes)
{
    panes->shown = NONE;
    for (Pane pane = 0; pane < PANE_COUNT; pane++)
        panes->pagers[pane] = pager_new();
}

void panes_clear(Panes *panes)
{
    for (Pane pane = 0; pane < PANE_COUNT; pane++)
        pager_free(panes->pagers[pane]);
    g_free(panes->stamp);
}

void panes_ask(const Panes *panes, Snapshot *snapshot, Id entry)
{
    PanesSnapshot *self = (PanesSnapshot *)snapshot;
    snapshot->id = entry;
    self->format = panes->format;
    self->wants_record = panes->current >= PANE_PAYLOAD;
    self->stamp = g_strdup(panes->stamp);
}

void panes_clear_snapshot(Snapshot *snapshot)
{
    PanesSnapshot *self = (PanesSnapshot *)snapshot;
    g_free(self->stamp);
    g_clear_pointer(&self->detail, entry_detail_free);
    for (Pane pane = 0; pane < PANE_COUNT; pane++)
        g_clear_pointer(&self->pages[pane], page_unref);
}

/* Loading */

static Page *page_of(const Rows *lines, const char *otherwise)
{
    Page *page = page_new();
    page_add_lines(page, lines);
    if (!page->lines->len)
        page_put(page, STYLE_QUIET, otherwise);
    return page;
}

static size_t label_length(const char *text)
{
    const char *start = text + strspn(text, " ");
    const char *gap = g_ascii_islower(*text) ? strchr(text, ' ') : strstr(start, "  ");
    return gap ? (size_t)(gap - text) + strspn(gap, " ") : 0;
}

/* Takes lines, and sets off the label or time that starts each. */
static Page *labelled_page(Rows *lines, guint unlabelled)
{
    Page *page = page_new();
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = line_at(lines, i);
        const size_t length = i < unlabelled ? 0 : label_length(line->text);
        g_autofree char *label = g_strndup(line->text, length);
        page_put(page, STYLE_QUIET, label);
        page_hang(page);
        page_printf(page, style_of_tone(line->tone), "%s\n", line->text + length);
    }
    g_ptr_array_unref(lines);
    return page;
}

static Page *payload_page(const EntryContent *content)
{
    Page *page = page_new();
    if (content->absent) {
        page_put(page, STYLE_QUIET, content->absent);
        return page;
    }
    page_printf(page, STYLE_HEADING, "Key (%s)%s", content->key->label,
                content->key->lines->len > 1 ? "\n" : "  ");
    page_add_payload(page, content->key);
    page_printf(page, STYLE_HEADING, "%sValue (%s)\n", page->open ? "\n" : "",
                content->value->label);
    page_add_payload(page, content->value);
    return page;
}

static bool load_record(PanesSnapshot *self, Hospital *hospital, GError **error)
{
    const EntryRow *entry = &self->detail->entry;
    g_autofree char *stamp =
        g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT
                        " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %u %d %" G_GINT64_FORMAT,
                        entry->id, entry->edits, entry->failures, self->detail->dropped_at,
                        hospital_info(hospital)->rules_version, hospital_roles(hospital),
                        self->format, entry->version);
    if (g_strcmp0(stamp, self->stamp) == 0)
        return true;
    g_clear_pointer(&self->stamp, g_free);
    if (!self->wants_record) {
        for (Pane pane = PANE_PAYLOAD; pane < PANE_COUNT; pane++)
            self->pages[pane] = page_new();
        return true;
    }
    const ContentOptions options = {self->snapshot.config, self->format, self->snapshot.cancellable,
                                    false};
    g_autoptr(EntryContent) content = entry_content_load(hospital, self->detail, &options, error);
    if (!content)
        return false;
    const char *absent = content->absent;
    self->stamp = g_steal_pointer(&stamp);
    self->pages[PANE_PAYLOAD] = payload_page(content);
    if (content->dialect && content->dialect->len > 0) {
        lines_add(content->headers, TONE_PLAIN, "%s", "");
        g_ptr_array_extend_and_steal(content->headers, g_steal_pointer(&content->dialect));
    }
    self->pages[PANE_HEADERS] = page_of(content->headers, absent ? absent : "It has no headers.");
    self->pages[PANE_TRACE] = page_of(content->trace, absent ? absent : "It came without a trace.");
    self->pages[PANE_EDITS] = page_of(content->diff, absent ? absent : "It has not been edited.");
    return true;
}

bool panes_load(Snapshot *snapshot, Hospital *hospital, GError **error)
{
    PanesSnapshot *self = (PanesSnapshot *)snapshot;
    self->detail = detail_get(hospital, snapshot->id, error);
    g_autoptr(Rows) moments =
        self->detail ? timeline_get(hospital, snapshot->id, MOST_FAILURES, error) : NULL;
    if (!moments)
        return false;
    const CellContext cells = {snapshot->now, snapshot->zone, glyph_unicode()};
    self->pages[PANE_FAILURE] = labelled_page(entry_page_failure(self->detail, &cells),
                                              self->detail->entry.message ? 2 : 1);
    self->pages[PANE_TIMELINE] = labelled_page(entry_page_timeline(moments, &cells), 0);
    return load_record(self, hospital, error);
}

void panes_take(Panes *panes, const Snapshot *snapshot)
{
    const PanesSnapshot *self = (const PanesSnapshot *)snapshot;
    for (Pane pane = 0; pane < PANE_COUNT; pane++) {
        if (self->pages[pane])
            pager_set_page(panes->pagers[pane], self->pages[pane]);
        if (panes->shown != snapshot->id)
            pager_rewind(panes->pagers[pane]);
    }
    panes->shown = snapshot->id;
    panes->is_edited = self->detail->entry.edits > 0;
    g_free(panes->stamp);
    panes->stamp = g_strdup(self->stamp);
}

/* Showing */

static Pane pane_count(const Panes *panes)
{
    return panes->is_edited || panes->current == PANE_EDITS ? PANE_COUNT : PANE_EDITS;
}

static void draw_tabs(Panes *panes, Pen pen)
{
    pen_printf(&pen, STYLE_HEADING, " %" G_GINT64_FORMAT " ", panes->shown);
    for (Pane pane = 0; pane < pane_count(panes); pane++) {
        const bool lit = pane == panes->current;
        panes->tabs[pane] = (Rect){pen.x, pen.y, canvas_width(pane_titles[pane]) + 2, 1};
        pen_printf(&pen, lit ? STYLE_TAB : STYLE_QUIET, lit ? "[%s]" : " %s ", pane_titles[pane]);
    }
    pen_put(&pen, STYLE_TEXT, " ");
}

void panes_draw(Panes *panes, Rect area)
{
    panes->area = area;
    pager_draw(panes->pagers[panes->current], canvas_box(area, NULL, false));
    if (panes->shown != NONE)
        draw_tabs(panes, canvas_box_pen(area));
}

bool panes_handle(Panes *panes, const Event *event)
{
    const Pane count = pane_count(panes);
    switch (event->request) {
    case REQUEST_RIGHT:
    case REQUEST_NEXT_PANEL:
        panes->current = (panes->current + 1) % count;
        return true;
    case REQUEST_LEFT:
    case REQUEST_PREVIOUS_PANEL:
        panes->current = (panes->current + count - 1) % count;
        return true;
    case REQUEST_FORMAT:
        if (panes->current == PANE_PAYLOAD)
            panes->format = panes->format == PAYLOAD_AUTO   ? PAYLOAD_TEXT
                            : panes->format == PAYLOAD_TEXT ? PAYLOAD_HEX
                                                            : PAYLOAD_AUTO;
        panes->current = PANE_PAYLOAD;
        return true;
    case REQUEST_CLICK:
        for (Pane pane = 0; pane < count; pane++) {
            if (rect_contains(panes->tabs[pane], event->x, event->y)) {
                panes->current = pane;
                return true;
            }
        }
        return false;
    default:
        return false;
    }
}

void panes_hints(const Panes *panes, Hints *hints)
{
    g_autofree char *next =
        g_ascii_strdown(pane_titles[(panes->current + 1) % pane_count(panes)], -1);
    hints_request(hints, REQUEST_NEXT_PANEL, next);
    hints_request(hints, REQUEST_FORMAT, panes->current == PANE_PAYLOAD ? "format" : NULL);
}
