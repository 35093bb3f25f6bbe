#include "job.h"

#include "bullmq.h"
#include "ward/core/letter/failure.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/percent.h"
#include "ward/core/text.h"

enum { RECEIPT_ID_MOST = 200, HISTORY_MOST = 100 };

typedef enum {
    JOB_DATA,
    JOB_NAME,
    JOB_OPTIONS,
    JOB_PARENT,
    JOB_MADE,
    JOB_REASON,
    JOB_TRACES,
    JOB_ATTEMPTS,
    JOB_OLD_ATTEMPTS,
    JOB_REPLAY,
} JobField;

void failed_job_ask(Pipeline *pipeline, const char *base, const FailedJob *job)
{
    const Span id = span_of_bytes(job->id);
    /* In the order of JobField. */
    pipeline_add(pipeline,
                 "HMGET %s%b data name opts parentKey timestamp failedReason stacktrace atm "
                 "attemptsMade " JOB_MARKER,
                 base, id.data, id.size);
}

void failed_job_clear(FailedJob *job)
{
    g_clear_pointer(&job->id, g_bytes_unref);
}

/* Names. They are stored, so they have to be the same in every version. */

static char *escape_id(GBytes *id)
{
    return percent_encode(span_of_bytes(id), ":/");
}

static char *with_time(const char *id, int64_t time)
{
    return g_strdup_printf("%s@%" G_GINT64_FORMAT, id, time);
}

static char *short_id(GBytes *id)
{
    g_autofree char *escaped = escape_id(id);
    return strlen(escaped) > RECEIPT_ID_MOST ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, id)
                                             : g_steal_pointer(&escaped);
}

char *failed_job_reference(const FailedJob *job)
{
    g_autofree char *id = escape_id(job->id);
    return with_time(id, job->finished);
}

char *failed_job_receipt(const FailedJob *job)
{
    g_autofree char *id = short_id(job->id);
    return with_time(id, job->finished);
}

char *failed_job_receipt_start(GBytes *id)
{
    g_autofree char *name = short_id(id);
    return g_strconcat(name, "@", NULL);
}

bool failed_job_parse(const char *reference, FailedJob *job)
{
    const char *at = reference ? strchr(reference, '@') : NULL;
    if (!at || !g_ascii_string_to_signed(at + 1, 10, INT64_MIN, INT64_MAX, &job->finished, NULL))
        return false;
    job->id = g_uri_unescape_bytes(reference, at - reference, NULL, NULL);
    return job->id != NULL;
}

/* Reading */

static Span field_of(const redisReply *fields, JobField field)
{
    return reply_text(reply_at(fields, field));
}

static void add_header(Record *record, const char *name, Span value)
{
    if (!value.data)
        return;
    g_autoptr(GBytes) bytes = g_bytes_new(value.data, value.size);
    record_add_header(record, name, bytes);
}

static void append_text(GString *json, Span text)
{
    g_autofree char *clean = text_clean(text.data, (gssize)text.size, FAILURE_MESSAGE_MAX);
    json_scan_append_string(json, clean, strlen(clean));
}

static Span first_line(Span text)
{
    return span_trim(span_take_line(&text));
}

/* The last trace is this failure's, unless it had none, as when the job stalled. Of the others,
 * the first lines make the history, in which a timeout shows that the work may have been done. */
static void add_traces(Taken *taken, Span traces, Span reason)
{
    JsonToken list;
    if (!traces.size || !json_scan_find(traces.data, traces.size, "", &list) ||
        list.kind != TOKEN_ARRAY)
        return;
    g_autoptr(GString) history = g_string_new(NULL);
    g_autofree char *message = span_to_text(first_line(reason), FAILURE_NAME_MAX);
    JsonScanner members = json_scan_enter(list);
    JsonToken next;
    bool more = json_scan_member(&members, NULL, &next);
    for (guint count = 0; more; count++) {
        const JsonToken token = next;
        more = json_scan_member(&members, NULL, &next);
        if (token.kind != TOKEN_STRING || (more && count >= HISTORY_MOST))
            continue;
        g_autoptr(GString) text = json_scan_unescape(token);
        const Span trace = {text->str, text->len};
        if (!more && (!message || span_has(trace, message)))
            add_header(taken->record, "bullmq-failure-trace", trace);
        else
            append_text(g_string_append(history, history->len ? "," : ""), first_line(trace));
    }
    if (history->len)
        taken->context = g_strdup_printf("{\"history\":[%s]}", history->str);
}

bool failed_job_read(const FailedJob *job, const char *queue, const redisReply *fields,
                     Taken *taken)
{
    const Span data = field_of(fields, JOB_DATA);
    const Span reason = field_of(fields, JOB_REASON);
    const Span attempts = field_of(fields, JOB_ATTEMPTS);
    if (!data.data && !reason.data)
        return false;

    g_autoptr(GBytes) value = data.data ? g_bytes_new(data.data, data.size) : NULL;
    Record *record = taken->record = record_new(job->id, value);
    if (job->finished > 0 && job->finished < INT64_MAX / G_TIME_SPAN_MILLISECOND)
        record->time = job->finished * G_TIME_SPAN_MILLISECOND;
    add_header(record, "bullmq-name", field_of(fields, JOB_NAME));
    add_header(record, "bullmq-opts", field_of(fields, JOB_OPTIONS));
    add_header(record, "bullmq-parent", field_of(fields, JOB_PARENT));
    add_header(record, "bullmq-failure-queue", span_of(queue));
    add_header(record, "bullmq-failure-made", field_of(fields, JOB_MADE));
    add_header(record, "bullmq-failure-attempts",
               attempts.data ? attempts : field_of(fields, JOB_OLD_ATTEMPTS));
    add_header(record, "bullmq-failure-reason", reason);
    add_traces(taken, field_of(fields, JOB_TRACES), reason);
    add_header(record, MARKER_HEADER, field_of(fields, JOB_REPLAY));

    /* An id is free for other work once its job is removed. */
    g_autofree char *id = short_id(job->id);
    taken->work = with_time(id, reply_number(reply_at(fields, JOB_MADE)));
    taken->receipt = with_time(id, job->finished);
    taken->reference = failed_job_reference(job);
    return true;
}
