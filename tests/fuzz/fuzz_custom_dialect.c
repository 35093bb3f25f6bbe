/* The input is rules, a NUL, and a record's value, which is also its header `h`. Whatever the
 * rules' dialects make of the record, it can be restored. */
#include "fuzzing.h"
#include "ward/core/cause/fingerprint.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/rules/rules.h"
#include "ward/core/span.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const Span input = {(const char *)data, size};
    const size_t end = span_index(input, '\0');
    g_autoptr(Rules) rules = end ? rules_parse("fuzz", input.data, (gssize)end, NULL) : NULL;
    if (!rules)
        return 0;
    const Span rest = span_skip(input, end + 1);
    g_autoptr(GBytes) value = g_bytes_new(rest.data, rest.size);
    g_autoptr(Record) record = record_new(NULL, value);
    record_add_header(record, "h", value);

    g_autoptr(Failure) failure = dialect_read(record, "dlt", rules->dialects, g_get_real_time());
    g_autoptr(Fingerprint) fingerprint = fingerprint_new(failure);
    g_autofree char *title = fingerprint_title(fingerprint);
    g_assert(g_utf8_validate(failure->route, -1, NULL) && g_utf8_validate(title, -1, NULL));
    g_autoptr(Record) restored = dialect_restore(record, failure->dialect, rules->dialects);
    g_assert(restored);
    return 0;
}
