#include "fuzzing.h"

#include "ward/core/letter/packing.h"
#include "ward/core/payload/json_scan.h"

GBytes *take_bytes(Span *rest)
{
    const size_t size = span_index(*rest, '\1');
    GBytes *bytes = g_bytes_new(rest->data, size);
    *rest = span_skip(*rest, size + 1);
    return bytes;
}

char *take_text(Span *rest)
{
    g_autoptr(GBytes) bytes = take_bytes(rest);
    const Span text = span_of_bytes(bytes);
    return g_strndup(text.data, text.size);
}

Record *take_record(Span *rest)
{
    g_autoptr(GBytes) value = take_bytes(rest);
    Record *record = record_new(NULL, value);
    while (rest->size) {
        g_autofree char *name = take_text(rest);
        g_autoptr(GBytes) header = take_bytes(rest);
        char *type = strchr(name, '\2');
        if (type)
            *type++ = '\0';
        record_add_typed_header(record, name, type && *type ? type : NULL, header);
    }
    return record;
}

Rules *fuzzing_rules(void)
{
    static Rules *rules;
    if (!rules)
        rules = rules_parse("fuzz",
                            "[mask]\nfields = card\n[route *]\nkind = json:type\n"
                            "fields = id, items.*.sku, header:h\namount = sum\namount_per = unit\n",
                            -1, NULL);
    g_assert(rules);
    return rules;
}

bool same_bytes(GBytes *one, GBytes *other)
{
    return one && other ? g_bytes_equal(one, other) : one == other;
}

bool same_headers(const Record *one, const Record *other)
{
    bool same = one->headers->len == other->headers->len;
    for (guint i = 0; same && i < one->headers->len; i++) {
        const Header *a = record_header(one, i);
        const Header *b = record_header(other, i);
        same = g_str_equal(a->name, b->name) && g_strcmp0(a->type, b->type) == 0 &&
               same_bytes(a->value, b->value);
    }
    return same;
}

void check_text(const char *text)
{
    g_assert(!text || g_utf8_validate(text, -1, NULL));
}

/* jsonb takes no NUL. */
void check_json(const char *text)
{
    g_assert(!text || json_scan_validate(text, strlen(text), NULL));
    for (const char *at = text; at && (at = strchr(at, '\\')); at += 2)
        g_assert(!g_str_has_prefix(at, "\\u0000"));
}

void check_letter(const Letter *letter)
{
    g_autoptr(LetterReader) reader = letter_reader_new("hospital", fuzzing_rules(), NOW);
    g_auto(Prepared) prepared = letter_prepare(reader, letter);
    const Failure *failure = prepared.failure;
    const char *const texts[] = {
        failure->route,     failure->topic,          failure->group,          failure->exception,
        failure->errorless, failure->root_exception, failure->correlation_id, failure->trace_id,
        prepared.key,       prepared.message,        prepared.fields.per,     letter->receipt,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        check_text(texts[i]);
    g_assert(failure->attempts <= INT32_MAX && failure->partition <= INT32_MAX);
    check_json(prepared.context);
    check_json(prepared.fields.json);

    g_autoptr(Record) joined = record_new(NULL, NULL);
    g_assert_true(packing_join(prepared.frames, prepared.headers, joined));
    g_assert(same_headers(joined, letter->record));
}
