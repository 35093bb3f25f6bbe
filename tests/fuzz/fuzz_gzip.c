/* Any bytes either inflate within the limit, or give a reason. */
#include "fuzzing.h"
#include "ward/core/format/gzip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    if (!gzip_detect(bytes))
        return 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) inside = gzip_inflate(bytes, &error);
    g_assert_true(inside ? g_bytes_get_size(inside) <= GZIP_MAX_OUTPUT : error != NULL);
    return 0;
}
