#include "ward/store/entries/content_match.h"

#include "ward/core/format/gzip.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/letter/packing.h"
#include "ward/core/text.h"
#include "ward/store/entries/filter_sql.h"
#include "ward/store/entries/payloads.h"
#include "ward/store/fields/field_match.h"
#include "ward/store/fields/scan.h"

/* What the terms look at; each kind reads its own member. */
typedef struct {
    const char *const *texts;
    gsize text_count;
    const Record *record; /* masked; NULL without a payload */
    GBytes *decoded;      /* its value, masked, where that is other than stored */
} Content;

static bool bytes_contain(GBytes *bytes, const char *needle)
{
    gsize size = 0;
    const char *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    return size > 0 && text_find(data, (gssize)size, needle) >= 0;
}

static bool header_is(const Header *header, const FilterValue *value)
{
    if (g_ascii_strcasecmp(header->name, value->header) != 0)
        return false;
    if (!value->text)
        return true;
    g_autofree char *decoded = dialect_decode_header(header);
    g_autoptr(GBytes) wanted = g_bytes_new_static(value->text, strlen(value->text));
    return g_strcmp0(decoded, value->text) == 0 ||
           (header->value && g_bytes_equal(header->value, wanted));
}

static bool value_matches(TermKind kind, const FilterValue *value, const Content *content)
{
    for (gsize i = 0; i < content->text_count; i++) {
        if (content->texts[i] && text_find(content->texts[i], -1, value->text) >= 0)
            return true;
    }
    const Record *record = content->record;
    if (!record)
        return false;
    if (kind == TERM_PAYLOAD)
        return bytes_contain(content->decoded, value->text) ||
               bytes_contain(record->value, value->text) || bytes_contain(record->key, value->text);
    for (guint i = 0; i < record->headers->len; i++) {
        if (header_is(record_header(record, i), value))
            return true;
    }
    return false;
}

static bool terms_hold(const Filter *filter, TermKind kind, const Content *content)
{
    for (guint i = 0; filter && i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        if (term->kind != kind)
            continue;
        bool any = false;
        for (guint j = 0; !any && j < term->values->len; j++)
            any = value_matches(kind, filter_value(term, j), content);
        if (any == term->negated)
            return false;
    }
    return true;
}

bool content_match_texts(const Filter *filter, const char *const *texts, gsize count)
{
    return terms_hold(filter, TERM_TEXT, &(Content){.texts = texts, .text_count = count});
}

bool content_match_allowed(const Hospital *hospital, const Filter *filter, GError **error)
{
    if (!field_match_allowed(hospital, filter, error))
        return false;
    if (!(filter_sql_kinds(filter) & (SET_OF(TERM_HEADER) | SET_OF(TERM_PAYLOAD))) ||
        hospital_roles(hospital) & (SET_OF(ROLE_OPERATOR) | SET_OF(ROLE_WORKER)))
        return true;
    return error_set(error, ERROR_REFUSED,
                     "header: and payload: read payloads, and login %s lacks the role operator\n"
                     "hint: text: searches the exception, message and key",
                     hospital_info(hospital)->login);
}

/* From a row of entry_headers; none once they are dropped. */
static Record *unpack_headers(const PgResult *result, int row)
{
    g_autoptr(GBytes) frames = pg_get_bytes(result, row, 0);
    g_autoptr(GBytes) headers = pg_get_bytes(result, row, 1);
    Record *record = record_new(NULL, NULL);
    if (frames && headers)
        packing_join(frames, headers, record);
    return record;
}

/* Of the borrowed EntryRows in `rows`, these two keep those for which their terms hold. */
static bool narrow_by_headers(Hospital *hospital, const Filter *filter, GPtrArray *rows,
                              GError **error)
{
    if (!SET_HAS(filter_sql_kinds(filter), TERM_HEADER))
        return true;
    guint kept = 0;
    for (guint next = 0; next < rows->len;) {
        g_autoptr(GArray) ids = entries_payload_run(rows, next);
        g_autoptr(PgResult) headers =
            query_result(hospital, "entry_headers", PG_ARGS(pg_ints(ids)), error);
        if (!headers)
            return false;
        for (guint i = 0; i < ids->len; i++, next++) {
            g_autoptr(Record) record = unpack_headers(headers, (int)i);
            g_autoptr(Record) shown = mask_record(hospital_rules(hospital)->mask, record);
            if (terms_hold(filter, TERM_HEADER, &(Content){.record = shown}))
                rows->pdata[kept++] = rows->pdata[next];
        }
    }
    g_ptr_array_set_size(rows, (gint)kept);
    return true;
}

static bool payload_holds(const Filter *filter, const Mask *mask, const Scanned *scanned)
{
    const Record *stored = scanned->record;
    if (!stored)
        return terms_hold(filter, TERM_PAYLOAD, &(Content){0});
    g_autoptr(Record) record =
        gzip_open_record(record_with_headers(stored->key, stored->value, stored));
    g_autoptr(Record) shown = mask_record(mask, record);
    const Decoded *value = &scanned->value;
    g_autoptr(GBytes) decoded =
        value->label && value->bytes && !value->problem ? mask_bytes(mask, value->bytes) : NULL;
    return terms_hold(filter, TERM_PAYLOAD, &(Content){.record = shown, .decoded = decoded});
}

static bool narrow_by_payloads(Hospital *hospital, const Filter *filter, GPtrArray *rows,
                               GError **error)
{
    if (!SET_HAS(filter_sql_kinds(filter), TERM_PAYLOAD))
        return true;
    g_autoptr(Scan) scan = scan_of_rows(hospital, rows);
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        const Scanned *next = scan_next(scan, error);
        if (!next)
            return false;
        if (payload_holds(filter, hospital_rules(hospital)->mask, next))
            rows->pdata[kept++] = rows->pdata[i];
    }
    g_ptr_array_set_size(rows, (gint)kept);
    return true;
}

bool content_match_rows(Hospital *hospital, const Filter *filter, const Rows *rows, Rows *matches,
                        GError **error)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++) {
        EntryRow *entry = entry_row_at(rows, i);
        const char *texts[] = {entry->exception, entry->message, entry->key};
        if (content_match_texts(filter, texts, G_N_ELEMENTS(texts)))
            g_ptr_array_add(left, entry);
    }
    if (!narrow_by_headers(hospital, filter, left, error) ||
        !narrow_by_payloads(hospital, filter, left, error) ||
        !field_match_rows(hospital, filter, left, error))
        return false;
    for (guint i = 0; i < left->len; i++)
        g_ptr_array_add(matches, row_copy(rows_at(left, i)));
    return true;
}
