/* Any text gives either an error, or rules whose JSON is valid. */
#include "fuzzing.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/rules/rules.h"

#include <string.h>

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
    return 0;
}
