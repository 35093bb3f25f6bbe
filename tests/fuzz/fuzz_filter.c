/* Any filter that parses has canonical text that parses to itself. */
#include "fuzzing.h"
#include "ward/core/filter/filter.h"

#include <string.h>

static void check_canonical(const Filter *filter, GTimeZone *zone)
{
    g_autofree char *text = filter ? filter_to_string(filter) : NULL;
    if (!text || strlen(text) > FILTER_MAX_BYTES)
        return;
    g_autoptr(Filter) again = filter_parse(text, FILTER_AUDIT, NOW, zone, NULL);
    g_assert(again);
    g_autofree char *same = filter_to_string(again);
    g_assert_cmpstr(text, ==, same);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(Filter) typed = filter_parse(text, FILTER_AUDIT, NOW, zone, NULL);
    check_canonical(typed, zone);

    g_auto(GStrv) words = g_strsplit(text, "\n", -1);
    g_autoptr(Filter) from_shell =
        filter_parse_words((const char *const *)words, FILTER_READ, NOW, zone, NULL);
    check_canonical(from_shell, zone);
    return 0;
}
