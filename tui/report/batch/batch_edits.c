/* Edits, as the diffs that an approver signs. */
#include "ward/core/edit/edit.h"
#include "ward/core/edit/edit_diff.h"
#include "ward/core/payload/diff.h"
#include "ward/core/payload/payload.h"
#include "ward/core/text.h"
#include "ward/report/batch/batch_report.h"
#include "ward/report/batch/edit_sums.h"

#include <inttypes.h>

enum { CONTEXT_LINES = 2, FIELD_BYTES_SHOWN = 4096, DIFFS_SHOWN = 100 };

static void append_field(GString *text, const char *label, GBytes *masked)
{
    g_autofree char *summary = payload_summary(masked, FIELD_BYTES_SHOWN);
    text_append_escaped(text, label, -1, TEXT_ONE_LINE);
    g_string_append_printf(text, ": %s\n", summary);
}

/* The value, or the JSON in it after a line for its schema. Owned by the caller. */
static GBytes *without_prefix(const Record *record, GString *text)
{
    Framing framing;
    Span json;
    if (!framing_detect(record, PART_VALUE, &framing) ||
        !edit_json(record, PART_VALUE, &json, NULL))
        return record->value ? g_bytes_ref(record->value) : NULL;
    g_autofree char *schema = framing_name(&framing);
    g_string_append_printf(text, "%s\n", schema);
    return g_bytes_new_from_bytes(record->value, framing.body, json.size);
}

/* Sets *cut if the value is too long to show whole. */
static char *record_text(const Record *record, const Mask *mask, bool *cut)
{
    if (!record)
        return g_strdup("(no payload)\n");
    GString *text = g_string_new(NULL);
    g_autoptr(Record) masked = mask_record(mask, record);
    append_field(text, "key", masked->key);
    for (guint i = 0; i < masked->headers->len; i++) {
        const Header *header = record_header(masked, i);
        g_autofree char *label = header->type
                                     ? g_strdup_printf("header %s (%s)", header->name, header->type)
                                     : g_strconcat("header ", header->name, NULL);
        append_field(text, label, header->value);
    }
    g_autoptr(GBytes) body = without_prefix(record, text);
    g_autoptr(PayloadView) view = mask_hides_part(mask, record, PART_VALUE)
                                      ? payload_view_hidden(g_bytes_get_size(record->value))
                                      : payload_view(body, PAYLOAD_AUTO, mask);
    g_autofree char *value = payload_view_text(view);
    *cut |= view->cut;
    return g_string_free(g_string_append(text, value), false);
}

static GArray *diff_of(const Edit *edit, const Mask *mask, bool *cut)
{
    g_autofree char *before = record_text(edit->before, mask, cut);
    g_autofree char *after = record_text(edit->after, mask, cut);
    return diff_lines(before, after, CONTEXT_LINES);
}

void batch_report_edit(Rows *lines, const Edit *edit, const Mask *mask)
{
    bool cut = false;
    g_autoptr(GArray) shown = diff_of(edit, mask, &cut);
    g_autoptr(GArray) whole = diff_of(edit, NULL, &cut);
    lines_add(lines, TONE_HEADING, "Edit of entry %" PRId64, edit->entry);
    lines_add_diff(lines, shown);
    if (edit->before && edit->after && edit_diff_is_hidden(mask, edit->before, edit->after))
        lines_add(lines, TONE_WARN, "a masked part was changed, which this does not show");
    if (cut)
        lines_add(lines, TONE_WARN, "the value is too long to compare whole");
    else if (!edit->before && !edit->after)
        lines_add(lines, TONE_WARN, "it cannot be read: it is another team's, or was dropped");
    else if (whole->len == 0)
        lines_add(lines, TONE_QUIET, "no change shows once the record is laid out");
}

bool batch_report_edits(Rows *lines, Hospital *hospital, const GArray *ids, int64_t total,
                        bool with_diffs, GError **error)
{
    const Mask *mask = hospital_rules(hospital)->mask;
    g_autoptr(EditSums) sums = edit_sums_new();
    g_autoptr(Rows) diffs = rows_new();
    int64_t idle = 0;
    for (guint next = 0; next < ids->len;) {
        g_autoptr(GArray) page = edits_page(hospital, ids, next, error);
        if (!page)
            return false;
        for (guint i = 0; i < page->len; i++, next++) {
            idle += !edit_sums_add(sums, &g_array_index(page, Edit, i), mask);
            if (with_diffs && next < DIFFS_SHOWN)
                batch_report_edit(diffs, &g_array_index(page, Edit, i), mask);
        }
    }
    edit_sums_report(sums, total, lines);
    g_autofree char *same = text_plural(idle, "entry", "entries");
    if (idle > 0)
        lines_add(lines, TONE_PLAIN, "edit  the same as the original in %s", same);
    g_autofree char *all = text_count(ids->len);
    if (with_diffs && ids->len > DIFFS_SHOWN)
        lines_add(lines, TONE_QUIET, "That sums up all %s edits. The first %d follow in full.", all,
                  DIFFS_SHOWN);
    g_ptr_array_extend_and_steal(lines, g_steal_pointer(&diffs));
    return true;
}
