/* Whatever a masked field holds, and whatever stands before it, none of it shows. */
#include "fuzzing.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/payload/mask.h"

#include <string.h>

static void check_hidden(const Mask *mask, const char *json)
{
    g_autofree char *document =
        g_strdup_printf("{\"a\":%s,\"card\":[%s,\"" SECRET "\"]}", json, json);
    g_autofree char *masked = mask_text(mask, document);
    g_assert(!strstr(masked, SECRET));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Mask *fields;
    static Mask *patterns;
    if (!fields) {
        const char *const card[] = {"card", NULL};
        fields = mask_new(card, NULL, NULL, NULL);
        patterns = mask_new(card, NULL, (const char *[]){"pin=(\\w*)", "\\d{4}.", NULL}, NULL);
    }
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_bytes_unref(mask_bytes(patterns, bytes));
    g_bytes_unref(mask_header(patterns, "note", bytes));
    g_autoptr(GBytes) blanked = mask_blank(patterns, bytes);
    g_assert(g_bytes_get_size(blanked) == size);

    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_free(mask_text(patterns, text));
    if (!strstr(text, SECRET) && json_scan_validate(text, strlen(text), NULL))
        check_hidden(fields, text);
    return 0;
}
