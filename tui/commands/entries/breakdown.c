/* ward breakdown. */
#include "ward/store/fields/breakdown.h"

#include "ward/commands/call.h"
#include "ward/commands/listing.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/report/field_columns.h"

enum { MOST_TOTALS = 8 };

/* "310,442.10 EUR, 9,120.00 USD". NULL unless each sum has its currency, and some share one. */
static char *totals_of(const Rows *rows)
{
    const char *units[MOST_TOTALS];
    Decimal totals[MOST_TOTALS] = {0};
    guint count = 0;
    for (guint i = 0; i < rows->len; i++) {
        const BreakdownRow *row = breakdown_row_at(rows, i);
        Decimal sum;
        if (!row->sum)
            continue;
        guint place = 0;
        while (place < count && g_strcmp0(units[place], row->per) != 0)
            place++;
        if (!row->per || place == MOST_TOTALS || !decimal_parse(row->sum, &sum))
            return NULL;
        units[place] = row->per;
        count = MAX(count, place + 1);
        decimal_add(&totals[place], &sum);
    }
    if (count == 0 || count == rows->len)
        return NULL;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        g_autofree char *plain = decimal_text(&totals[i]);
        g_autofree char *grouped = decimal_grouped(plain);
        g_autofree char *unit = text_escape(units[i], -1, TEXT_ONE_LINE);
        g_string_append_printf(text, "%s%s %s", i ? ", " : "", grouped, unit);
    }
    return g_string_free(text, false);
}

/* Whether some sum was made with no regard to a currency. */
static bool may_mix(const Rows *rows, const FieldPaths *by)
{
    for (guint i = 0; i < by->len; i++) {
        if (text_find(field_paths_at(by, i)->text, -1, "currency") >= 0)
            return false;
    }
    for (guint i = 0; i < rows->len; i++) {
        const BreakdownRow *row = breakdown_row_at(rows, i);
        if (row->sum && !row->per && row->entries > 1)
            return true;
    }
    return false;
}

static void remark_on_sums(Call *call, const Rows *rows, const FieldPaths *by)
{
    g_autofree char *totals = totals_of(rows);
    if (totals)
        sink_say(call->sink, TONE_QUIET, "in all: %s", totals);
    if (may_mix(rows, by))
        sink_say(call->sink, TONE_WARN,
                 "if this is money, its currency must be in --by, or be the route's amount_per");
}

static void remark(Call *call, const Rows *rows, const FieldPath *sum)
{
    int64_t unreadable = 0;
    int64_t not_summed = 0;
    bool any_value = false;
    for (guint i = 0; i < rows->len; i++) {
        const BreakdownRow *row = breakdown_row_at(rows, i);
        unreadable += row->unreadable ? row->entries : 0;
        not_summed += MAX(row->not_summed, 0);
        for (size_t j = 0; j < json_array_size(row->by); j++)
            any_value |= json_is_string(json_array_get(row->by, j));
    }
    g_autofree char *unread = text_plural(unreadable, "entry", "entries");
    g_autofree char *left_out = text_plural(not_summed, "entry is", "entries are");
    if (rows->len == 0)
        sink_say(call->sink, TONE_QUIET, "no entries match");
    else if (!any_value && unreadable == 0)
        sink_say(
            call->sink, TONE_WARN,
            "no entry has such a field; letter case matters, and `ward show ID` has the paths");
    if (unreadable > 0)
        sink_say(call->sink, TONE_WARN, "? stands for %s %s", unread,
                 SET_HAS(hospital_roles(call->hospital), ROLE_OPERATOR)
                     ? "whose payload cannot be read"
                     : "where the field is not declared, or not read by a worker");
    if (not_summed > 0)
        sink_say(call->sink, TONE_WARN, "%s not in the sums of %s", left_out, sum->text);
}

static bool run(Call *call, GError **error)
{
    g_autoptr(FieldPaths) by = listing_paths(call, "by", error);
    const char *summed = call_text(call, "sum");
    g_autoptr(FieldPath) sum = by && summed ? field_path_parse(summed, error) : NULL;
    if (!by || (summed && !sum))
        return false;
    const BreakdownQuery query = {.entries = listing_query(call, STATES_BACKLOG),
                                  .by = by,
                                  .sum = sum,
                                  .progress = sink_progress,
                                  .sink = call->sink};
    g_autoptr(Rows) rows = breakdown_read(call->hospital, &query, error);
    if (!rows || (call_text(call, "format") &&
                  !listing_audit_export(call, (Export){.list = "breakdown"}, error)))
        return false;
    const int64_t limit = call_number(call, "limit");
    g_autoptr(Rows) shown = g_ptr_array_new();
    for (guint i = 0; i < rows->len && (limit == NONE || i < limit); i++)
        g_ptr_array_add(shown, rows_at(rows, i));
    listing_put(call, field_columns_of_breakdown(by), shown, true);
    g_autofree char *more = text_plural(rows->len - shown->len, "more row is", "more rows are");
    if (shown->len < rows->len)
        sink_say(call->sink, TONE_QUIET, "%s not shown", more);
    remark_on_sums(call, rows, by);
    remark(call, rows, sum);
    return listing_point_to_successors(call, error);
}

const Command breakdown_command = {
    .name = "breakdown",
    .operands = "[FILTER]",
    .summary = "count and sum entries by fields of their payloads",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(
        {.name = "by",
         .kind = OPTION_LIST,
         .value = "PATH",
         .help = "the fields to group by",
         .required = true},
        {.name = "sum", .kind = OPTION_TEXT, .value = "PATH", .help = "a field to sum, exactly"},
        OPTION_LIMIT, OPTION_EXPORT_FORMAT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
