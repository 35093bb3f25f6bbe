#include "ward/report/entry/entry_content.h"

#include "ward/core/letter/dialect.h"
#include "ward/core/letter/dialect_suggest.h"
#include "ward/core/payload/diff.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/io/registry/decode.h"
#include "ward/store/entries/payloads.h"

enum { HEADER_MOST_BYTES = 300, HEADER_NAME_WIDTH = 40, DIFF_CONTEXT = 3 };

/* How one entry's records are read. */
typedef struct {
    Decoder *decoder;
    DecodeOrigin origin;
    const Mask *mask;
    GCancellable *cancellable;
} Reading;

static PayloadView *view_of(const Reading *reading, const Record *record, RecordPart part,
                            PayloadFormat format)
{
    return decode_view(reading->decoder, &reading->origin, record, part, format, reading->mask,
                       reading->cancellable);
}

static Rows *header_lines(const Record *record, const Mask *mask)
{
    Rows *lines = rows_new();
    int width = 0;
    for (guint i = 0; i < record->headers->len; i++)
        width = MAX(width, (int)MIN(strlen(record_header(record, i)->name), HEADER_NAME_WIDTH));
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        g_autoptr(GBytes) value = mask_header(mask, header->name, header->value);
        g_autofree char *decoded =
            dialect_decode_header(&(Header){header->name, value, header->type});
        g_autofree char *summary = payload_summary(value, HEADER_MOST_BYTES);
        g_autofree char *name = text_escape(header->name, -1, TEXT_ONE_LINE);
        g_autofree char *type = text_escape(header->type, -1, TEXT_ONE_LINE);
        if (decoded)
            lines_add(lines, TONE_PLAIN, "%-*s  %s  (%s)", width, name, decoded, summary);
        else if (header->type)
            lines_add(lines, TONE_PLAIN, "%-*s  %s  (%s)", width, name, summary, type);
        else
            lines_add(lines, TONE_PLAIN, "%-*s  %s", width, name, summary);
    }
    return lines;
}

static Rows *trace_lines(Hospital *hospital, const Record *record, const char *source,
                         const Mask *mask)
{
    Rows *lines = rows_new();
    g_autoptr(Failure) failure =
        dialect_read(record, source, hospital_rules(hospital)->dialects, hospital_now(hospital));
    if (!failure->trace)
        return lines;
    const char *header = failure->trace_header == NONE
                             ? ""
                             : record_header(record, (guint)failure->trace_header)->name;
    g_autoptr(GBytes) shown = mask_header(mask, header, failure->trace);
    const gsize size = g_bytes_get_size(shown);
    g_autofree char *text = text_escape(g_bytes_get_data(shown, NULL),
                                        (gssize)MIN(size, PAYLOAD_MAX_BYTES), TEXT_MULTI_LINE);
    g_auto(GStrv) parts = g_strsplit(g_strchomp(text), "\n", PAYLOAD_MAX_LINES + 1);
    guint count = 0;
    for (; parts[count] && count < PAYLOAD_MAX_LINES; count++)
        lines_add(lines, parts[count][0] == ' ' ? TONE_QUIET : TONE_PLAIN, "%s", parts[count]);
    if (parts[count] || size > PAYLOAD_MAX_BYTES)
        lines_add(lines, TONE_WARN, "(the trace goes on; all of it is stored)");
    return lines;
}

static Rows *dialect_lines(Hospital *hospital, const Record *record, const EntryDetail *detail)
{
    Rows *lines = rows_new();
    if (g_strcmp0(detail->dialect, DIALECT_NONE) != 0)
        return lines;
    g_autoptr(Failure) today = dialect_read(
        record, detail->entry.source, hospital_rules(hospital)->dialects, hospital_now(hospital));
    if (!g_str_equal(today->dialect, DIALECT_NONE)) {
        lines_add(lines, TONE_WARN,
                  "Dialect %s reads this letter; to use it: ward regroup cause:%" G_GINT64_FORMAT,
                  today->dialect, detail->entry.cause);
        return lines;
    }
    g_autofree char *section = dialect_suggest(record, detail->entry.source);
    if (!section)
        return lines;
    lines_add(lines, TONE_WARN,
              "No dialect knows this letter. Check this guess and add it to the rules:");
    g_auto(GStrv) parts = g_strsplit(section, "\n", -1);
    for (GStrv part = parts; *part; part++)
        lines_add(lines, TONE_PLAIN, "%s", *part);
    lines_add(lines, TONE_WARN, "Then: ward regroup cause:%" G_GINT64_FORMAT, detail->entry.cause);
    return lines;
}

static char *whole_text(const Reading *reading, const Record *record)
{
    g_autoptr(PayloadView) key = view_of(reading, record, PART_KEY, PAYLOAD_AUTO);
    g_autoptr(PayloadView) value = view_of(reading, record, PART_VALUE, PAYLOAD_AUTO);
    g_autoptr(Rows) headers = header_lines(record, reading->mask);
    g_autofree char *key_text = payload_view_text(key);
    g_autofree char *value_text = payload_view_text(value);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "key %s", key_text);
    for (guint i = 0; i < headers->len; i++)
        g_string_append_printf(out, "header %s\n", line_at(headers, i)->text);
    g_string_append(out, value_text);
    return g_string_free(out, false);
}

static Rows *diff_of(const Reading *reading, const Record *original, const Record *edited)
{
    g_autofree char *before = whole_text(reading, original);
    g_autofree char *after = whole_text(reading, edited);
    g_autoptr(GArray) diff = diff_lines(before, after, DIFF_CONTEXT);
    Rows *lines = rows_new();
    lines_add_diff(lines, diff);
    if (diff->len == 0)
        lines_add(lines, TONE_QUIET, "(no difference but in white space, or in what is masked)");
    return lines;
}

static bool load_replayable(Hospital *hospital, Id entry, bool unedited, Record **record,
                            GError **error)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    g_array_append_val(ids, entry);
    g_autoptr(GPtrArray) records = payloads_replayable(hospital, ids, unedited, error);
    if (records)
        *record = g_ptr_array_steal_index(records, 0);
    return records != NULL;
}

static bool add_payload(EntryContent *content, Hospital *hospital, const EntryDetail *detail,
                        const ContentOptions *options, const Record *letter, GError **error)
{
    const EntryRow *entry = &detail->entry;
    g_autoptr(Record) replayable = NULL;
    g_autoptr(Record) original = NULL;
    if (!load_replayable(hospital, entry->id, false, &replayable, error) ||
        (entry->edits > 0 && !load_replayable(hospital, entry->id, true, &original, error)))
        return false;

    const Rules *rules = hospital_rules(hospital);
    g_autoptr(Decoder) decoder = decoder_new(options->config, rules, hospital_conninfo(hospital));
    const Reading reading = {
        decoder,
        {entry->route, entry->topic, detail->cluster, (const char *const *)detail->cluster_labels},
        options->revealed ? NULL : rules->mask,
        options->cancellable};
    const Record *shown = replayable ? replayable : letter;
    content->key = view_of(&reading, shown, PART_KEY, options->format);
    content->value = view_of(&reading, shown, PART_VALUE, options->format);
    if (!replayable)
        payload_view_explain(content->value,
                             "there is no payload to replay; this is the dead letter", NULL);
    if (original && replayable)
        content->diff = diff_of(&reading, original, replayable);
    return true;
}

static char *explain_absence(const EntryDetail *detail, const Config *config, const GError *problem)
{
    if (detail->dropped_at == NONE || error_is(problem, ERROR_REFUSED))
        return error_first_line(problem->message);
    g_autofree char *at = times_format_full(detail->dropped_at, config->zone);
    return g_strdup_printf("the payload and trace were dropped on %s", at);
}

EntryContent *entry_content_load(Hospital *hospital, const EntryDetail *detail,
                                 const ContentOptions *options, GError **error)
{
    g_autoptr(EntryContent) content = g_new0(EntryContent, 1);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Record) letter =
        payloads_failure(hospital, detail->entry.id, detail->entry.failures, &problem);
    if (error_is(problem, ERROR_REFUSED) || error_is(problem, ERROR_NOT_FOUND)) {
        content->absent = explain_absence(detail, options->config, problem);
        return g_steal_pointer(&content);
    }
    if (!letter) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    const Mask *mask = options->revealed ? NULL : hospital_rules(hospital)->mask;
    content->headers = header_lines(letter, mask);
    content->dialect = dialect_lines(hospital, letter, detail);
    content->trace = trace_lines(hospital, letter, detail->entry.source, mask);
    return add_payload(content, hospital, detail, options, letter, error)
               ? g_steal_pointer(&content)
               : NULL;
}

void entry_content_free(EntryContent *content)
{
    if (!content)
        return;
    g_free(content->absent);
    g_clear_pointer(&content->key, payload_view_free);
    g_clear_pointer(&content->value, payload_view_free);
    g_clear_pointer(&content->headers, g_ptr_array_unref);
    g_clear_pointer(&content->dialect, g_ptr_array_unref);
    g_clear_pointer(&content->trace, g_ptr_array_unref);
    g_clear_pointer(&content->diff, g_ptr_array_unref);
    g_free(content);
}
