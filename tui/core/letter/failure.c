#include "ward/core/letter/failure.h"

Failure *failure_new(void)
{
    Failure *failure = g_new(Failure, 1);
    *failure = (Failure){
        .partition = NONE,
        .offset = NONE,
        .trace_header = NONE,
        .attempts = NONE,
        .made_at = NONE,
        .failed_at = NONE,
    };
    return failure;
}

/* NOLINTNEXTLINE(misc-no-recursion): an unamended failure has none of its own. */
void failure_free(Failure *failure)
{
    if (!failure)
        return;
    g_free(failure->dialect);
    g_free(failure->route);
    g_free(failure->topic);
    g_free(failure->group);
    g_free(failure->exception);
    g_free(failure->root_exception);
    g_free(failure->root_message);
    g_free(failure->long_exception);
    g_free(failure->long_message);
    g_free(failure->frame);
    g_free(failure->outer_message);
    failure_free(failure->unamended);
    g_free(failure->death);
    g_free(failure->errorless);
    g_bytes_unref(failure->trace);
    g_free(failure->correlation_id);
    g_free(failure->trace_id);
    g_free(failure);
}
