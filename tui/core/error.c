#include "ward/core/error.h"
#include <string.h>

GQuark error_quark(void)
{
    return g_quark_from_static_string("ward-error");
}

bool error_set(GError **error, ErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(WARD_ERROR, (gint)code, format, args));
    va_end(args);
    return false;
}

bool error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, WARD_ERROR, (gint)code);
}

char *error_first_line(const char *message)
{
    return g_strndup(message, strcspn(message, "\n"));
}

char *error_one_line(const char *message)
{
    GString *line = g_string_new(message);
    g_string_replace(line, "\nhint: ", "; ", 0);
    return g_string_free(line, false);
}
