/* Every view of any bytes, masked or not, is safe to put on a terminal. */
#include "fuzzing.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/payload/payload.h"
#include "ward/core/text.h"

static void check_view(GBytes *bytes, PayloadFormat format, const Mask *mask)
{
    g_autoptr(PayloadView) view = payload_view(bytes, format, mask);
    g_autofree char *text = payload_view_text(view);
    g_autofree char *escaped = text_escape(text, -1, TEXT_MULTI_LINE);
    g_assert_cmpstr(text, ==, escaped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Mask *mask;
    if (!mask)
        mask = mask_new((const char *[]){"a", NULL}, NULL, (const char *[]){"\\d\\d.", NULL}, NULL);
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    for (PayloadFormat format = PAYLOAD_AUTO; format <= PAYLOAD_HEX; format++) {
        check_view(bytes, format, NULL);
        check_view(bytes, format, mask);
    }

    JsonToken value;
    if (json_scan_find((const char *)data, size, "a.0", &value))
        g_string_free(json_scan_unescape(value), true);
    g_autofree char *clean = text_clean((const char *)data, (gssize)size, size);
    g_assert_true(g_utf8_validate(clean, -1, NULL));
    return 0;
}
