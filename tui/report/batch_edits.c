/* Edits, as the diffs that an approver signs. */
#include "ward/core/diff.h"
#include "ward/core/payload.h"
#include "ward/core/text.h"
#include "ward/report/batch_report.h"

#include <inttypes.h>

enum { CONTEXT_LINES = 2, FIELD_BYTES_SHOWN = 4096 };

static void append_field(GString *text, const char *label, GBytes *masked)
{
    g_autofree char *summary = payload_summary(masked, FIELD_BYTES_SHOWN);
    text_append_escaped(text, label, -1, TEXT_ONE_LINE);
    g_string_append_printf(text, ": %s\n", summary);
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
        g_autofree char *label = g_strconcat("header ", header->name, NULL);
        append_field(text, label, header->value);
    }
    g_autoptr(PayloadView) view = mask_hides_part(mask, record, PART_VALUE)
                                      ? payload_view_hidden(g_bytes_get_size(record->value))
                                      : payload_view(record->value, PAYLOAD_AUTO, mask);
    g_autofree char *value = payload_view_text(view);
    *cut |= view->cut;
    return g_string_free(g_string_append(text, value), false);
}

static GArray *diff_of(const BatchEdit *edit, const Mask *mask, bool *cut)
{
    g_autofree char *before = record_text(edit->before, mask, cut);
    g_autofree char *after = record_text(edit->after, mask, cut);
    return diff_lines(before, after, CONTEXT_LINES);
}

static guint count_changes(const GArray *diff)
{
    guint changes = 0;
    for (guint i = 0; i < diff->len; i++)
        changes += g_array_index(diff, DiffLine, i).kind >= DIFF_REMOVED;
    return changes;
}

static void add_edit(Rows *lines, const BatchEdit *edit, const Mask *mask)
{
    static const Tone tones[] = {[DIFF_HUNK] = TONE_QUIET,
                                 [DIFF_SAME] = TONE_PLAIN,
                                 [DIFF_REMOVED] = TONE_BAD,
                                 [DIFF_ADDED] = TONE_GOOD};
    bool cut = false;
    g_autoptr(GArray) shown = diff_of(edit, mask, &cut);
    g_autoptr(GArray) whole = diff_of(edit, NULL, &cut);
    lines_add(lines, TONE_HEADING, "Edit of entry %" PRId64, edit->entry);
    for (guint i = 0; i < shown->len; i++) {
        const DiffLine *line = &g_array_index(shown, DiffLine, i);
        lines_add(lines, tones[line->kind], "%s", line->text);
    }
    if (count_changes(whole) != count_changes(shown))
        lines_add(lines, TONE_WARN, "a masked part was changed, which this does not show");
    if (cut)
        lines_add(lines, TONE_WARN, "the value is too long to compare whole");
    else if (whole->len == 0)
        lines_add(lines, TONE_QUIET, "no change shows once the record is laid out");
}

void batch_report_edits(Rows *lines, const GArray *edits, const Mask *mask)
{
    for (guint i = 0; i < edits->len; i++)
        add_edit(lines, &g_array_index(edits, BatchEdit, i), mask);
}
