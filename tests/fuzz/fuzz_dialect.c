/* The input is a value, then header names and values, each ended by byte 01. */
#include "ward/core/cause/fingerprint.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/span.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static GBytes *take(Span *rest)
{
    size_t size = span_index(*rest, '\1');
    GBytes *bytes = g_bytes_new(rest->data, size);
    *rest = span_skip(*rest, size + 1);
    return bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autoptr(GBytes) value = take(&rest);
    g_autoptr(Record) record = record_new(NULL, value);
    while (rest.size) {
        g_autoptr(GBytes) name_bytes = take(&rest);
        g_autoptr(GBytes) header = take(&rest);
        Span span = span_of_bytes(name_bytes);
        g_autofree char *name = g_strndup(span.data, span.size);
        record_add_header(record, name, header);
    }
    g_autoptr(Failure) failure = dialect_read(record, "dlt", NULL, g_get_real_time());
    g_autoptr(Fingerprint) fingerprint = fingerprint_new(failure);
    g_autofree char *title = fingerprint_title(fingerprint);
    g_assert(g_utf8_validate(failure->route, -1, NULL) && g_utf8_validate(title, -1, NULL));

    g_autoptr(Record) restored = dialect_restore(record, failure->dialect, NULL);
    g_assert(!record_last_header(restored, MARKER_HEADER));
    g_assert(restored->value == value || g_str_has_suffix(failure->dialect, "-embedded"));
    return 0;
}
