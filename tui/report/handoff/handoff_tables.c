/* The tables below a handoff's brief. */
#include "handoff_parts.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/phrase.h"
#include "ward/store/audit/audit.h"

enum { MOST_ROWS = 50 };

#define COLUMNS(...) ((const TableColumn[]){__VA_ARGS__, {0}})

/* In the order of the brief: what is open, then what changed. */
static const struct {
    const char *field;
    const char *title;
    Tone tone;
    const TableColumn *columns;
} tables[] = {
    {"batches", "Batches", TONE_PLAIN,
     COLUMNS({"batch", "Batch", VALUE_ID}, {"kind", "Kind", VALUE_TEXT},
             {"state", "State", VALUE_TEXT}, {"entries", "Entries", VALUE_COUNT},
             {"sent", "Sent", VALUE_COUNT}, {"returned", "Returned", VALUE_COUNT},
             {"resolved", "Resolved", VALUE_COUNT}, {"requester", "By", VALUE_TEXT},
             {"why", "Why", VALUE_PROSE}, {"stake", "At stake", VALUE_PROSE},
             {"state_why", "Because", VALUE_PROSE}, {"waiting_for", "Waits for", VALUE_PROSE})},
    {"emergencies", "Emergency approvals", TONE_WARN,
     COLUMNS({"batch", "Batch", VALUE_ID}, {"approved_at", "At", VALUE_TIME},
             {"approver", "By", VALUE_TEXT}, {"entries", "Entries", VALUE_COUNT},
             {"countersigner", "Countersigned by", VALUE_TEXT}, {"why", "Why", VALUE_PROSE})},
    {"holds", "Holds due within a day", TONE_PLAIN,
     COLUMNS({"wake_at", "Wakes", VALUE_TIME}, {"entries", "Entries", VALUE_COUNT},
             {"cause", "Cause", VALUE_ID}, {"held_by", "By", VALUE_TEXT},
             {"why", "Why", VALUE_PROSE})},
    {"owners", "Open work by owner", TONE_PLAIN,
     COLUMNS({"owner", "Owner", VALUE_TEXT}, {"cause", "Cause", VALUE_ID},
             {"entries", "Entries", VALUE_COUNT}, {"oldest_age_seconds", "Oldest", VALUE_AGE},
             {"title", "Title", VALUE_TEXT}, {"note_at", "Noted", VALUE_TIME},
             {"stake", "At stake", VALUE_PROSE}, {"note", "Last note", VALUE_PROSE})},
    {"unowned", "Unowned", TONE_PLAIN,
     COLUMNS({"cause", "Cause", VALUE_ID}, {"entries", "Entries", VALUE_COUNT},
             {"reason", "Reason", VALUE_TEXT}, {"route", "Route", VALUE_NAME},
             {"title", "Title", VALUE_TEXT}, {"stake", "At stake", VALUE_PROSE})},
    {"overdue", "Overdue", TONE_WARN,
     COLUMNS({"cause", "Cause", VALUE_ID}, {"entries", "Entries", VALUE_COUNT},
             {"oldest_age_seconds", "Oldest", VALUE_AGE}, {"owner", "Owner", VALUE_TEXT},
             {"route", "Route", VALUE_NAME}, {"title", "Title", VALUE_TEXT})},
    {"discards", "Discards", TONE_PLAIN,
     COLUMNS({"at", "At", VALUE_TIME}, {"entries", "Entries", VALUE_COUNT},
             {"undone", "Undone", VALUE_COUNT}, {"actor", "By", VALUE_TEXT},
             {"approver", "Approved by", VALUE_TEXT}, {"why", "Why", VALUE_PROSE})},
    {"causes", "New and growing causes", TONE_PLAIN,
     COLUMNS({"cause", "Cause", VALUE_ID}, {"trend", "Trend", VALUE_TEXT},
             {"backlog_start", "Was", VALUE_COUNT}, {"backlog_end", "Now", VALUE_COUNT},
             {"reason", "Reason", VALUE_TEXT}, {"route", "Route", VALUE_NAME},
             {"title", "Title", VALUE_TEXT})},
    {"policies", "Automatic replays", TONE_PLAIN,
     COLUMNS({"policy", "Policy", VALUE_TEXT}, {"batches", "Batches", VALUE_COUNT},
             {"sent", "Sent", VALUE_COUNT}, {"returned", "Returned", VALUE_COUNT},
             {"resolved", "Resolved", VALUE_COUNT})},
    {"alert_rules", "Alerts", TONE_PLAIN,
     COLUMNS({"name", "Alert", VALUE_NAME}, {"fired", "Fired", VALUE_COUNT},
             {"firing", "Firing", VALUE_COUNT}, {"silenced", "Silenced", VALUE_COUNT},
             {"first_at", "First", VALUE_TIME}, {"last_at", "Last", VALUE_TIME},
             {"message", "Latest", VALUE_PROSE})},
    {"changes", "Changes of rules and users", TONE_PLAIN,
     COLUMNS({"at", "At", VALUE_TIME}, {"actor", "By", VALUE_TEXT},
             {"action", "Action", VALUE_TEXT}, {"detail", "Detail", VALUE_DETAIL},
             {"why", "Why", VALUE_PROSE})},
};

static char *cell_of(const json_t *row, const TableColumn *column, GTimeZone *zone)
{
    const json_t *value = json_object_get(row, column->field);
    if (!value || json_is_null(value))
        return g_strdup("");
    switch (column->kind) {
    case VALUE_ID:
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    case VALUE_COUNT:
        return text_count(json_integer_value(value));
    case VALUE_AGE:
        return times_format_age(MAX(json_integer_value(value), 0) * G_TIME_SPAN_SECOND);
    case VALUE_TIME:
        return paper_time(reported_time(row, column->field), zone);
    case VALUE_DETAIL: {
        g_autofree char *summary = audit_summarise(value);
        g_autofree char *whole = g_strjoin("\n", summary ? summary : "", audit_diff(value), NULL);
        return g_strchomp(text_escape(whole, -1, TEXT_MULTI_LINE));
    }
    default:
        return text_escape(json_string_value(value), -1,
                           column->kind == VALUE_PROSE ? TEXT_MULTI_LINE : TEXT_ONE_LINE);
    }
}

static void fill_table(Block *table, const json_t *rows, GTimeZone *zone)
{
    for (size_t i = 0; i < MIN(json_array_size(rows), MOST_ROWS); i++) {
        GPtrArray *cells = g_ptr_array_new_null_terminated(0, NULL, true);
        for (const TableColumn *column = table->columns; column->field; column++)
            g_ptr_array_add(cells, cell_of(json_array_get(rows, i), column, zone));
        g_ptr_array_add(table->cells, g_ptr_array_free(cells, false));
    }
    if (json_array_size(rows) > MOST_ROWS)
        table->text =
            g_strdup_printf("and %zu more, which --json lists", json_array_size(rows) - MOST_ROWS);
}

void handoff_add_tables(Paper *paper, const json_t *report, GTimeZone *zone)
{
    g_autoptr(GString) quiet = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        const json_t *rows = json_object_get(report, tables[i].field);
        if (json_array_size(rows) == 0) {
            g_autofree char *name = g_ascii_strdown(tables[i].title, -1);
            phrase_text(quiet, quiet->len ? "; " : "Nothing under: ", name);
            continue;
        }
        Block *table = paper_add(paper, BLOCK_TABLE, tables[i].tone, tables[i].title, NULL);
        table->columns = tables[i].columns;
        fill_table(table, rows, zone);
    }
    if (quiet->len > 0)
        paper_add(paper, BLOCK_TEXT, TONE_QUIET, NULL, quiet->str);
}
