/* Any duration or instant that parses is read back exactly from its printed form. */
#include "ward/core/times.h"

#define NOW (INT64_C(1772373900) * G_TIME_SPAN_SECOND)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GTimeZone) zone = g_time_zone_new_offset(3600);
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
    return 0;
}
