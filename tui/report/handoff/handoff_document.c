#include "handoff_document.h"

#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/phrase.h"
#include "ward/store/audit/audit.h"

enum { SECTION_MOST_ROWS = 50 };

const char *const handoff_figure_labels[] = {"at the start", "arrived",   "reopened",
                                             "resolved",     "discarded", "at the end"};
const char *const handoff_figure_signs[] = {"", "+", "+", "-", "-", "="};
static const char *const figure_fields[] = {"backlog_start", "arrived",   "reopened",
                                            "resolved",      "discarded", "backlog_end"};

#define COLUMNS(...) ((const HandoffColumn[]){__VA_ARGS__, {0}})

/* In the order in which the next shift needs them. */
static const struct {
    const char *field;
    const char *title;
    bool urgent;
    const HandoffColumn *columns;
} sections[] = {
    {"alerts", "Alerts", true,
     COLUMNS({"name", "Alert", VALUE_TEXT}, {"state", "State", VALUE_TEXT},
             {"since", "Since", VALUE_TIME}, {"message", "Message", VALUE_PROSE})},
    {"emergencies", "Emergency approvals", true,
     COLUMNS({"batch", "Batch", VALUE_ID}, {"approved_at", "At", VALUE_TIME},
             {"approver", "By", VALUE_TEXT}, {"entries", "Entries", VALUE_COUNT},
             {"countersigner", "Countersigned by", VALUE_TEXT}, {"why", "Why", VALUE_PROSE})},
    {"overdue", "Overdue", true,
     COLUMNS({"cause", "Cause", VALUE_ID}, {"entries", "Entries", VALUE_COUNT},
             {"oldest_age_seconds", "Oldest", VALUE_AGE}, {"owner", "Owner", VALUE_TEXT},
             {"route", "Route", VALUE_TEXT}, {"title", "Title", VALUE_TEXT})},
    {"batches", "Batches", false,
     COLUMNS({"batch", "Batch", VALUE_ID}, {"kind", "Kind", VALUE_TEXT},
             {"state", "State", VALUE_TEXT}, {"entries", "Entries", VALUE_COUNT},
             {"sent", "Sent", VALUE_COUNT}, {"returned", "Returned", VALUE_COUNT},
             {"resolved", "Resolved", VALUE_COUNT}, {"requester", "By", VALUE_TEXT},
             {"why", "Why", VALUE_PROSE}, {"waiting_for", "Waits for", VALUE_PROSE})},
    {"causes", "New and growing causes", false,
     COLUMNS({"cause", "Cause", VALUE_ID}, {"trend", "Trend", VALUE_TEXT},
             {"backlog_start", "Was", VALUE_COUNT}, {"backlog_end", "Now", VALUE_COUNT},
             {"reason", "Reason", VALUE_TEXT}, {"route", "Route", VALUE_TEXT},
             {"title", "Title", VALUE_TEXT})},
    {"owners", "Open work by owner", false,
     COLUMNS({"owner", "Owner", VALUE_TEXT}, {"cause", "Cause", VALUE_ID},
             {"entries", "Entries", VALUE_COUNT}, {"oldest_age_seconds", "Oldest", VALUE_AGE},
             {"title", "Title", VALUE_TEXT}, {"note_at", "Noted", VALUE_TIME},
             {"note", "Last note", VALUE_PROSE})},
    {"unowned", "Unowned", false,
     COLUMNS({"cause", "Cause", VALUE_ID}, {"entries", "Entries", VALUE_COUNT},
             {"reason", "Reason", VALUE_TEXT}, {"route", "Route", VALUE_TEXT},
             {"title", "Title", VALUE_TEXT})},
    {"holds", "Holds due within a day", false,
     COLUMNS({"wake_at", "Wakes", VALUE_TIME}, {"entries", "Entries", VALUE_COUNT},
             {"cause", "Cause", VALUE_ID}, {"held_by", "By", VALUE_TEXT},
             {"why", "Why", VALUE_PROSE})},
    {"policies", "Automatic replays", false,
     COLUMNS({"policy", "Policy", VALUE_TEXT}, {"batches", "Batches", VALUE_COUNT},
             {"sent", "Sent", VALUE_COUNT}, {"returned", "Returned", VALUE_COUNT},
             {"resolved", "Resolved", VALUE_COUNT})},
    {"changes", "Changes of rules and users", false,
     COLUMNS({"at", "At", VALUE_TIME}, {"actor", "By", VALUE_TEXT},
             {"action", "Action", VALUE_TEXT}, {"detail", "Detail", VALUE_DETAIL},
             {"why", "Why", VALUE_PROSE})},
};

static int64_t number_in(const json_t *object, const char *field)
{
    const json_t *value = json_object_get(object, field);
    return json_is_integer(value) ? json_integer_value(value) : NONE;
}

/* With the day, since a report is read again later. */
static char *time_cell(const char *iso, GTimeZone *zone)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(iso, NULL);
    g_autoptr(GDateTime) local = time ? g_date_time_to_timezone(time, zone) : NULL;
    return local ? g_date_time_format(local, "%b %d %H:%M") : g_strdup("");
}

static char *cell_of(const json_t *value, ValueKind kind, GTimeZone *zone)
{
    if (!value || json_is_null(value))
        return g_strdup("");
    switch (kind) {
    case VALUE_ID:
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    case VALUE_COUNT:
        return text_count(json_integer_value(value));
    case VALUE_AGE:
        return times_format_age(MAX(json_integer_value(value), 0) * G_TIME_SPAN_SECOND);
    case VALUE_TIME:
        return time_cell(json_string_value(value), zone);
    case VALUE_DETAIL: {
        g_autofree char *summary = audit_summarise(value);
        g_autofree char *whole = g_strjoin("\n", summary ? summary : "", audit_diff(value), NULL);
        return g_strchomp(text_escape(whole, -1, TEXT_MULTI_LINE));
    }
    default:
        return text_escape(json_string_value(value), -1,
                           kind == VALUE_PROSE ? TEXT_MULTI_LINE : TEXT_ONE_LINE);
    }
}

static void fill_section(HandoffSection *section, const json_t *rows, GTimeZone *zone)
{
    section->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (size_t i = 0; i < MIN(json_array_size(rows), SECTION_MOST_ROWS); i++) {
        GPtrArray *cells = g_ptr_array_new_null_terminated(0, NULL, true);
        for (const HandoffColumn *column = section->columns; column->field; column++) {
            const json_t *value = json_object_get(json_array_get(rows, i), column->field);
            g_ptr_array_add(cells, cell_of(value, column->kind, zone));
        }
        g_ptr_array_add(section->rows, g_ptr_array_free(cells, false));
    }
    if (json_array_size(rows) > SECTION_MOST_ROWS)
        section->more = g_strdup_printf("and %zu more, which --json lists",
                                        json_array_size(rows) - SECTION_MOST_ROWS);
}

static void add_sections(HandoffDocument *document, const json_t *report, GTimeZone *zone)
{
    GString *quiet = g_string_new(NULL);
    document->sections = g_array_new(false, false, sizeof(HandoffSection));
    for (gsize i = 0; i < G_N_ELEMENTS(sections); i++) {
        const json_t *rows = json_object_get(report, sections[i].field);
        if (json_array_size(rows) == 0) {
            g_autofree char *name = g_ascii_strdown(sections[i].title, -1);
            phrase_text(quiet, quiet->len ? "; " : "Nothing under: ", name);
            continue;
        }
        HandoffSection section = {.title = sections[i].title,
                                  .urgent = sections[i].urgent,
                                  .columns = sections[i].columns};
        fill_section(&section, rows, zone);
        g_array_append_val(document->sections, section);
    }
    document->quiet = g_string_free(quiet, quiet->len == 0);
}

static char *describe_parties(const Handoff *handoff, const CellContext *cells)
{
    GString *out = g_string_new(NULL);
    phrase_text(out, "From ", handoff->giver);
    phrase_text(out, " to ", handoff->recipient ? handoff->recipient : "any operator");
    phrase_text(out, "; accepted by ", handoff->accepted_by);
    phrase_time(out, " on ", handoff->accepted_at, cells);
    if (!handoff->accepted_by)
        g_string_append(out, "; not accepted");
    return g_string_free(out, false);
}

static char *describe_standing(const json_t *report)
{
    GString *out = g_string_new(NULL);
    for (State state = 0; state < STATE_RESOLVED; state++) {
        phrase_text(out, state ? ", " : "", state_names[state]);
        phrase_count(out, " ", number_in(json_object_get(report, "by_state"), state_names[state]));
    }
    const int64_t oldest = number_in(report, "oldest_age_seconds");
    phrase_age(out, "; oldest ", oldest == NONE ? NONE : oldest * G_TIME_SPAN_SECOND);
    return g_string_free(out, false);
}

static char *describe_chain(const json_t *head)
{
    GString *out = g_string_new("Audit chain: ");
    if (number_in(head, "audit_id") == NONE)
        g_string_append(out, "no record is chained yet");
    phrase_id(out, "its head is record ", number_in(head, "audit_id"));
    if (number_in(head, "audit_id") != NONE)
        phrase_text(out, ", ", json_string_value(json_object_get(head, "hash")));
    if (number_in(head, "unchained") > 0)
        phrase_count(out, "; waiting to be chained: ", number_in(head, "unchained"));
    return g_string_free(out, false);
}

HandoffDocument *handoff_document_new(const Handoff *handoff, const CellContext *cells)
{
    HandoffDocument *document = g_new0(HandoffDocument, 1);
    GString *title = g_string_new(handoff->id == NONE ? "Shift report" : "Handoff");
    phrase_id(title, " ", handoff->id);
    phrase_text(title, " for ", handoff->scope);
    document->title = g_string_free(title, false);

    GString *period = g_string_new(NULL);
    phrase_time(period, "", handoff->since, cells);
    phrase_time(period, " to ", handoff->until, cells);
    document->period = g_string_free(period, false);
    if (handoff->id != NONE) {
        document->parties = describe_parties(handoff, cells);
        document->message = text_escape(handoff->message, -1, TEXT_MULTI_LINE);
    }
    for (int i = 0; i < HANDOFF_FIGURE_COUNT; i++) {
        document->figures[i] =
            text_count(json_integer_value(json_object_get(handoff->report, figure_fields[i])));
    }
    document->standing = describe_standing(handoff->report);
    add_sections(document, handoff->report, cells->zone);
    document->chain = describe_chain(json_object_get(handoff->report, "audit_head"));
    return document;
}

void handoff_document_free(HandoffDocument *document)
{
    for (guint i = 0; i < document->sections->len; i++) {
        HandoffSection *section = &g_array_index(document->sections, HandoffSection, i);
        g_ptr_array_unref(section->rows);
        g_free(section->more);
    }
    g_array_unref(document->sections);
    for (int i = 0; i < HANDOFF_FIGURE_COUNT; i++)
        g_free(document->figures[i]);
    g_free(document->title);
    g_free(document->period);
    g_free(document->parties);
    g_free(document->message);
    g_free(document->standing);
    g_free(document->quiet);
    g_free(document->chain);
    g_free(document);
}
