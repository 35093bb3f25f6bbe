#include "ward/core/percent.h"

#include <string.h>

/* Given a list of plain characters, g_uri_escape_bytes() counts NUL among them. */
char *percent_encode(Span bytes, const char *plain)
{
    GString *out = g_string_sized_new(bytes.size);
    for (size_t i = 0; i < bytes.size; i++) {
        const char byte = bytes.data[i];
        if (byte && (g_ascii_isalnum(byte) || strchr("-._~", byte) || strchr(plain, byte)))
            g_string_append_c(out, byte);
        else
            g_string_append_printf(out, "%%%02X", (unsigned)(guchar)byte);
    }
    return g_string_free(out, false);
}
