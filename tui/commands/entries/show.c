/* ward show, reveal and history: one entry in full. */
#include "ward/commands/call.h"
#include "ward/commands/listing.h"
#include "ward/commands/table.h"
#include "ward/core/names.h"
#include "ward/report/encode.h"
#include "ward/report/entry/entry_content.h"
#include "ward/report/entry/entry_page.h"
#include "ward/store/entries/payloads.h"
#include "ward/store/teams/teams.h"

/* About as many failures and attempts as `history` reads at once. */
enum { RUN_MOMENTS = 5000 };

static const char *const part_names[] = {"key", "value", NULL};
static const char *const view_names[] = {[PAYLOAD_AUTO] = "auto",
                                         [PAYLOAD_JSON] = "json",
                                         [PAYLOAD_TEXT] = "text",
                                         [PAYLOAD_HEX] = "hex",
                                         NULL};

#define OPTION_RAW                                                                    \
    {                                                                                 \
        .name = "raw", .kind = OPTION_TEXT, .value = "PART",                          \
        .help = "write only the bytes of the key or the value", .choices = part_names \
    }
#define OPTION_VIEW                                                            \
    {                                                                          \
        .name = "view", .kind = OPTION_TEXT, .value = "VIEW",                  \
        .help = "show the payload as json, text or hex", .choices = view_names \
    }

/* Puts a section on the page, and its text under `name` in the JSON. */
static void add_section(Rows *page, json_t *json, const char *name, const char *title,
                        const Rows *lines)
{
    if (!lines || lines->len == 0)
        return;
    lines_add(page, TONE_HEADING, "\n%s", title);
    json_t *texts = json_array();
    for (guint i = 0; i < lines->len; i++) {
        g_ptr_array_add(page, row_copy(rows_at(lines, i)));
        json_array_append_new(texts, json_string(line_at(lines, i)->text));
    }
    json_object_set_new(json, name, texts);
}

static void add_view(Rows *page, json_t *json, const char *name, const char *title,
                     const PayloadView *view)
{
    g_autofree char *text = g_strchomp(payload_view_text(view));
    lines_add(page, TONE_HEADING, "\n%s (%s)", title, view->label);
    lines_add(page, TONE_PLAIN, "%s", text);
    json_object_set_new(json, name, json_string(text));
}

static bool add_content(Call *call, EntryDetail *detail, bool revealed, Rows *page, GError **error)
{
    const char *view = call_text(call, "view");
    const ContentOptions options = {.config = call->config,
                                    .format = view ? (PayloadFormat)names_find(view_names, view)
                                                   : PAYLOAD_AUTO,
                                    .cancellable = call->cancellable,
                                    .revealed = revealed};
    g_autoptr(EntryContent) content = entry_content_load(call->hospital, detail, &options, error);
    if (!content)
        return false;
    if (content->absent) {
        lines_add(page, TONE_QUIET, "\nNo payload: %s", content->absent);
        return true;
    }
    detail->content = json_object();
    add_view(page, detail->content, "key", "Key", content->key);
    add_view(page, detail->content, "value", "Value", content->value);
    add_section(page, detail->content, "diff", "Edit, against the original", content->diff);
    add_section(page, detail->content, "headers", "Headers", content->headers);
    add_section(page, detail->content, "trace", "Trace", content->trace);
    add_section(page, detail->content, "dialect", "Dialect", content->dialect);
    return true;
}

/* All but the payload. */
static Rows *story_page(Call *call, EntryDetail *detail, const Rows *moments)
{
    detail->timeline = json_array();
    for (guint i = 0; call->sink->pages != PAGES_AS_LINES && i < moments->len; i++)
        json_array_append_new(detail->timeline, encode_row(rows_at(moments, i)));
    if (call->sink->pages == PAGES_AS_ROWS)
        return rows_new();

    const CellContext cells = call_cells(call);
    Rows *page = rows_new();
    lines_add(page, TONE_HEADING, "Entry %" G_GINT64_FORMAT, detail->entry.id);
    g_ptr_array_extend_and_steal(page, entry_page_failure(detail, &cells));
    lines_add(page, TONE_HEADING, "\nTimeline");
    g_ptr_array_extend_and_steal(page, entry_page_timeline(moments, &cells));
    return page;
}

static bool put_raw(Call *call, bool revealed, GError **error)
{
    if (!teams_require_entry(call->hospital, call->id, error))
        return false;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    g_array_append_val(ids, call->id);
    g_autoptr(GPtrArray) records = payloads_replayable(call->hospital, ids, false, error);
    if (!records)
        return false;
    const Record *record = records->pdata[0];
    if (!record)
        return error_set(error, ERROR_NOT_FOUND, "entry %" G_GINT64_FORMAT " has no stored payload",
                         call->id);

    const char *name = call_text(call, "raw");
    const RecordPart part = g_str_equal(name, "key") ? PART_KEY : PART_VALUE;
    g_autoptr(Record) shown =
        mask_record(revealed ? NULL : hospital_rules(call->hospital)->mask, record);
    GBytes *bytes = framing_part(shown, part);
    sink_bytes(call->sink, bytes);
    if (!bytes)
        sink_say(call->sink, TONE_QUIET, "the %s is null", name);
    else if (!g_bytes_equal(bytes, framing_part(record, part)))
        sink_say(call->sink, TONE_WARN, "the %s is masked; `ward reveal` gives the true bytes",
                 name);
    return true;
}

static bool put_entry(Call *call, EntryDetail *detail, bool revealed, GError **error)
{
    if (call_text(call, "raw"))
        return put_raw(call, revealed, error);
    g_autoptr(Rows) moments = timeline_get(call->hospital, detail->entry.id, NONE, error);
    g_autoptr(Rows) page = moments ? story_page(call, detail, moments) : NULL;
    if (!page || !add_content(call, detail, revealed, page, error))
        return false;
    sink_page(call->sink, &detail->entry.row, page);
    return true;
}

static bool run_show(Call *call, GError **error)
{
    g_autoptr(EntryDetail) detail = detail_get(call->hospital, call->id, error);
    return detail && put_entry(call, detail, false, error);
}

static bool run_reveal(Call *call, GError **error)
{
    g_autoptr(EntryDetail) detail =
        detail_reveal(call->hospital, call->id, call_text(call, "why"), error);
    return detail && put_entry(call, detail, true, error);
}

static bool put_run(Call *call, const GArray *ids, GError **error)
{
    g_autoptr(Rows) details = details_get(call->hospital, ids, error);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; details && i < details->len; i++)
        g_array_append_val(found, entry_detail_at(details, i)->entry.id);
    g_autoptr(Rows) moments = details ? timelines_get(call->hospital, found, error) : NULL;
    guint next = 0;
    for (guint i = 0; moments && i < details->len; i++) {
        EntryDetail *detail = entry_detail_at(details, i);
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        while (next < moments->len && moment_at(moments, next)->entry == detail->entry.id)
            g_ptr_array_add(own, rows_at(moments, next++));
        g_autoptr(Rows) page = story_page(call, detail, own);
        lines_add(page, TONE_PLAIN, "%s", "");
        if (!sink_page(call->sink, &detail->entry.row, page))
            break;
        g_clear_pointer(&detail->timeline, json_decref);
    }
    return moments != NULL;
}

static bool put_stories(Call *call, const Rows *entries, GError **error)
{
    for (guint next = 0; next < entries->len;) {
        g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
        for (int64_t moments = 0; next < entries->len && moments < RUN_MOMENTS; next++) {
            const EntryRow *entry = entry_row_at(entries, next);
            g_array_append_val(ids, entry->id);
            moments += entry->failures + entry->replays;
        }
        if (!put_run(call, ids, error))
            return false;
    }
    return true;
}

static bool run_history(Call *call, GError **error)
{
    if (call->filter->terms->len == 0 && !call->marks)
        return error_set(error, ERROR_USAGE,
                         "history needs a filter\nhint: for example: ward history key:ORD-17");
    const EntryQuery query = listing_query(call, STATES_ANY);
    return listing_walk(call, &query, put_stories, error);
}

const Command show_command = {
    .name = "show",
    .operands = "ID",
    .summary = "show one entry: its failure, timeline, payload, headers and trace",
    .operand = OPERAND_ID,
    .options = OPTIONS(OPTION_RAW, OPTION_VIEW),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_show,
};

const Command reveal_command = {
    .name = "reveal",
    .operands = "ID",
    .summary = "show one entry without masking; the audit records it",
    .operand = OPERAND_ID,
    .options = OPTIONS(OPTION_WHY, OPTION_RAW, OPTION_VIEW),
    .roles = SET_OF(ROLE_OPERATOR),
    .run = run_reveal,
};

const Command history_command = {
    .name = "history",
    .operands = "FILTER",
    .summary = "tell the whole story of each match, closed ones too",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(OPTION_LIMIT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_history,
};
