/* Any text gives either an error, or rules whose JSON is valid and whose delays can be computed. */
#include "ward/core/json_scan.h"
#include "ward/core/rules.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Rules) rules =
        rules_parse("fuzz", size ? (const char *)data : "", (gssize)size, &error);
    g_assert((rules == NULL) == (error != NULL));
    if (!rules)
        return 0;
    g_autofree char *json = rules_to_json(rules);
    g_assert(json_scan_validate(json, strlen(json), NULL));
    for (guint i = 0; i < rules->policies->len; i++) {
        const Backoff *backoff = &g_array_index(rules->policies, PolicyRule, i).backoff;
        g_assert(backoff_delay(backoff, 1, 0) >= NONE && backoff_delay(backoff, 5000, 1) >= NONE);
    }
    return 0;
}
