/* Any duration or instant that parses is read back exactly from its printed form. */
#include "fuzzing.h"
#include "ward/core/times.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier("CET-1CEST,M3.5.0,M10.5.0/3");
    int64_t value = 0;
    int64_t again = 0;
    if (times_parse_duration(text, &value, NULL)) {
        g_autofree char *printed = times_format_duration(value);
        const bool read = times_parse_duration(printed, &again, NULL);
        g_assert(read && again == value);
    }
    if (times_parse_past(text, NOW, zone, &value, NULL)) {
        g_autofree char *printed = times_format_iso(value);
        const bool read = times_parse_past(printed, NOW, zone, &again, NULL);
        g_assert(read && again == value);
    }
    if (times_parse_future(text, NOW, zone, &value, NULL))
        g_assert(value > NOW);
    if (times_parse_end(text, NOW, NOW - G_TIME_SPAN_DAY, zone, &value, NULL))
        g_assert(value >= 0);
    return 0;
}
