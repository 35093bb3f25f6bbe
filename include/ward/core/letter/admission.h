/* A failure as an application reports it: a line for `ward admit`, or a row of the inbox or of a
 * dead-letter table (docs/transports/databases.md). */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/core/span.h"

enum {
    REPORT_PAYLOAD_MOST = 16 * 1024 * 1024,
    REPORT_REST_MOST = 1000 * 1000, /* bytes of the other fields together */
};

typedef enum {
    REPORT_ROUTE,
    REPORT_KEY,
    REPORT_PAYLOAD,
    REPORT_REFERENCE,
    REPORT_EXCEPTION,
    REPORT_MESSAGE,
    REPORT_TRACE,
    REPORT_ATTEMPTS,
    REPORT_HISTORY, /* JSON */
    REPORT_FAILED_AT,
    REPORT_CORRELATION_ID,
    REPORT_TRACE_ID,
    REPORT_CONTEXT, /* a JSON object */
    REPORT_IDEMPOTENCY_KEY,
    REPORT_WORK,
    REPORT_MARKER,
    REPORT_FIELD_COUNT,
} ReportField;

typedef struct Report {
    GBytes *fields[REPORT_FIELD_COUNT]; /* owned; NULL when not given */
    GString *extra;                     /* further members of the context, as JSON; or NULL */
} Report;

Report *report_new(void);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* From one JSON object. A report that this returns is one that ward.admit() accepts. */
Report *report_parse(Span line, GError **error);

/* Copies a column into the field of its name, or else into the context. */
void report_set(Report *report, const char *name, Span value);

/* The report as a dead letter in the dialect "ward". Owned by the caller, as are the rest. */
Record *report_record(const Report *report);

/* One field as valid text, or NULL. */
char *report_text(const Report *report, ReportField field);

/* The context with the history in it, as JSON; NULL without either. */
char *report_context(const Report *report);

/* Equal for failures of one piece of work; NULL when nothing says which work this is. */
char *report_work(const Report *report);

/* Equal for repeats of one report; NULL without an idempotency key. */
char *report_receipt(const Report *report);
