#include "ward/io/hook/outcome.h"

#include "ward/core/error.h"
#include "ward/core/text.h"
#include "ward/io/log.h"

enum { MAX_REASON = 500 };

Outcome *outcome_new(OutcomeKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = error_one_line(reason);
    /* Redact before cutting, which could leave half a secret. */
    g_autofree char *redacted = log_redact(line);
    g_autofree char *escaped = text_escape(g_strstrip(redacted), -1, TEXT_ONE_LINE);

    Outcome *outcome = g_new0(Outcome, 1);
    outcome->kind = kind;
    outcome->reason = text_cut(escaped, MAX_REASON, "...");
    outcome->retry_after = NONE;
    return outcome;
}

void outcome_free(Outcome *outcome)
{
    if (!outcome)
        return;
    g_bytes_unref(outcome->body);
    g_free(outcome->reason);
    g_free(outcome);
}
