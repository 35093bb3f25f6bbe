/* ward export. */
#include "ward/store/entries/export.h"

#include "ward/commands/call.h"
#include "ward/commands/listing.h"
#include "ward/commands/table.h"
#include "ward/report/encode.h"
#include "ward/report/field_columns.h"
#include "ward/store/entries/payloads.h"
#include "ward/store/fields/values.h"
#include "ward/store/teams/teams.h"

/* Without --format the sink chooses: its own form for a program, and CSV for a person. */
static void put_rows(Call *call, const Layout *layout, const Rows *rows)
{
    for (guint i = 0; !call_text(call, "format") && i < rows->len; i++) {
        g_autofree char *text = encode_csv_in(layout, rows_at(rows, i));
        g_autoptr(Rows) lines = rows_new();
        lines_add(lines, TONE_PLAIN, "%s", text);
        sink_page(call->sink, rows_at(rows, i), lines);
    }
    if (call_text(call, "format"))
        listing_put(call, layout, rows, false);
}

static void put_header(Call *call, const Layout *layout)
{
    g_autoptr(Rows) none = rows_new();
    if (call_text(call, "format")) {
        listing_put(call, layout, none, true);
        return;
    }
    g_autofree char *header = encode_csv_in(layout, NULL);
    lines_add(none, TONE_PLAIN, "%s", header);
    sink_page(call->sink, NULL, none);
}

static const Layout *layout_of(const Call *call, const FieldPaths *columns)
{
    return field_columns_of_shape(
        call_flag(call, "payloads") ? &export_row_shape : &entry_row_shape, columns);
}

static bool put_entries(Call *call, const Rows *entries, GError **error)
{
    g_autoptr(FieldPaths) columns = listing_paths(call, "columns", error);
    g_autoptr(FieldPaths) attached =
        columns ? fields_attach(call->hospital, entries, columns, false, error) : NULL;
    if (!attached)
        return false;
    const Layout *layout = layout_of(call, columns);
    if (!call_flag(call, "payloads")) {
        put_rows(call, layout, entries);
        return true;
    }
    const bool plain = g_strcmp0(call_text(call, "format"), "jsonl") != 0;
    for (guint next = 0; next < entries->len;) {
        g_autoptr(GArray) ids = entries_payload_run(entries, next);
        g_autoptr(PayloadRun) payloads = payload_run_load(call->hospital, ids, false, error);
        for (guint i = 0; i < ids->len; i++, next++) {
            g_autoptr(Record) record = NULL;
            if (!payloads || !payload_run_unpack(payloads, i, &record, error))
                return false;
            g_autoptr(Rows) one = rows_new();
            g_ptr_array_add(one, export_row_for(entry_row_at(entries, next), record,
                                                hospital_rules(call->hospital)->mask, plain));
            /* A large record ends its run, and encoding will copy it several times more. */
            g_clear_pointer(&record, record_free);
            if (i + 1 == ids->len)
                g_clear_pointer(&payloads, payload_run_free);
            put_rows(call, layout, one);
        }
    }
    return true;
}

static bool run(Call *call, GError **error)
{
    const EntryQuery query = listing_query(call, STATES_BACKLOG);
    Export export = {.list = "entries", .payloads = call_flag(call, "payloads")};
    g_autoptr(FieldPaths) columns = listing_paths(call, "columns", error);
    if (!columns ||
        !entries_count_among(call->hospital, query.filter, query.usual, query.among,
                             &export.entries, error) ||
        !listing_audit_export(call, export, error))
        return false;
    g_autofree char *others = NULL;
    if (!teams_hidden(call->hospital, query.filter, &others, error))
        return false;
    if (others)
        sink_say(call->sink, TONE_WARN, "no key, message or payload is given for %s", others);
    put_header(call, layout_of(call, columns));
    return listing_walk(call, &query, put_entries, error);
}

const Command export_command = {
    .name = "export",
    .operands = "[FILTER]",
    .summary = "write entries as CSV or JSON Lines, masked and audited",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(
        {.name = "format",
         .kind = OPTION_TEXT,
         .value = "FORMAT",
         .help = "csv (the default) or jsonl",
         .choices = listing_formats},
        {.name = "payloads", .kind = OPTION_FLAG, .help = "add each key, value and headers"},
        OPTION_COLUMNS),
    .roles = SET_OF(ROLE_VIEWER),
    .run = run,
};
