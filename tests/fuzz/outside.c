#include "outside.h"

#include "ward/io/hook/http.h"
#include "ward/transport/transport.h"

#include <sys/mman.h>
#include <unistd.h>

static Span answers;

void answer_with(Span parts)
{
    answers = parts;
}

Http *http_new(void)
{
    return NULL;
}

void http_free(G_GNUC_UNUSED Http *http)
{
}

Outcome *http_send(G_GNUC_UNUSED Http *http, const HttpRequest *request,
                   G_GNUC_UNUSED GCancellable *cancellable)
{
    if (!answers.size)
        return outcome_new(OUTCOME_UNDELIVERED, "it is down");
    g_autoptr(GBytes) body = take_bytes(&answers);
    const Span text = span_of_bytes(body);
    if (span_starts(text, "!") || span_starts(text, "?")) {
        if (request->refusal)
            g_string_append_len(request->refusal, text.data + 1, (gssize)text.size - 1);
        return outcome_new(span_starts(text, "!") ? OUTCOME_REFUSED : OUTCOME_ABSENT, "no");
    }
    Outcome *outcome = outcome_new(OUTCOME_OK, "yes");
    outcome->body = g_steal_pointer(&body);
    return outcome;
}

const char *file_with(Span text)
{
    static int file;
    static char *path;
    if (!path) {
        file = memfd_create("input", 0);
        path = g_strdup_printf("/proc/self/fd/%d", file);
    }
    g_assert(ftruncate(file, 0) == 0);
    g_assert(!text.size || pwrite(file, text.data, text.size, 0) == (ssize_t)text.size);
    return path;
}

Config *config_with(Span text, GError **error)
{
    const ConfigOverrides overrides = {.path = file_with(text), .kinds = transport_sections()};
    return config_load(&overrides, error);
}

void check_either(bool succeeded, GError **error)
{
    g_assert(succeeded == (*error == NULL));
    check_text(*error ? (*error)->message : NULL);
    g_clear_error(error);
}
