/* The input is an exception, a message and a trace. The fingerprint is text, and the same whatever
 * a masked field in the message holds. */
#include "fuzzing.h"
#include "ward/core/letter/dialect.h"

static json_t *print_of(Span rest, const char *card)
{
    g_autoptr(GBytes) exception = take_bytes(&rest);
    g_autofree char *typed = take_text(&rest);
    GString *text = g_string_new(typed);
    if (*typed == '{')
        g_string_insert(text, 1, card);
    g_autoptr(GBytes) message = g_string_free_to_bytes(text);
    g_autoptr(GBytes) trace = take_bytes(&rest);
    g_autoptr(Record) record = record_new(NULL, NULL);
    record_add_header(record, "ward-failure-route", exception);
    record_add_header(record, "ward-failure-exception", exception);
    record_add_header(record, "ward-failure-message", message);
    record_add_header(record, "ward-failure-trace", trace);
    g_autoptr(Failure) failure = dialect_read(record, "dlt", NULL, NOW);

    const Mask *mask = fuzzing_rules()->mask;
    g_autoptr(Fingerprint) print = fingerprint_masked(failure, mask);
    g_autofree char *title = fingerprint_title(print);
    const char *const texts[] = {print->exception, print->frame,  print->template,
                                 print->wording,   print->pieces, title};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        check_text(texts[i]);
    g_auto(GStrv) values = fingerprint_values(failure->root_exception, failure->root_message, mask);
    for (GStrv value = values; *value; value++)
        check_text(*value);
    return fingerprint_json(print);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autoptr(json_t) one = print_of(rest, "\"card\":\"gold\",");
    g_autoptr(json_t) other = print_of(rest, "\"card\":\"none\",");
    g_assert(one && json_equal(one, other));
    return 0;
}
