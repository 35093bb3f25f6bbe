/* The input is a record. It can be stored and restored, and the dialect that is suggested for it is
 * one that the rules accept. */
#include "fuzzing.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/letter/dialect_suggest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autoptr(Record) record = take_record(&rest);
    check_letter(&(Letter){.source_name = "dlt", .record = record});

    g_autoptr(Failure) failure = dialect_read(record, "dlt", NULL, NOW);
    g_autoptr(Record) restored = dialect_restore(record, failure->dialect, NULL);
    g_assert(!record_last_header(restored, MARKER_HEADER));
    g_assert(restored->value == record->value || dialect_embeds(failure->dialect) ||
             g_str_equal(failure->dialect, "lambda-destination"));

    g_autofree char *section = dialect_suggest(record, "dlt");
    g_autoptr(GError) error = NULL;
    g_autoptr(Rules) rules = section ? rules_parse("fuzz", section, -1, &error) : NULL;
    g_assert_no_error(error);
    g_assert(!rules || rules->dialects->len == 1);
    return 0;
}
