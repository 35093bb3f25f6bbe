#include "events.h"

enum { PAGE = 500 };

static void hear_entry(EventReader *reader, const redisReply *entry)
{
    const char *id = reply_text(reply_at(entry, 0)).data;
    const redisReply *fields = reply_at(entry, 1);
    const Span job = reply_text(reply_field(fields, "jobId"));
    if (!id || g_str_equal(id, reader->last))
        return;
    g_free(reader->last);
    reader->last = g_strdup(id);
    if (!job.data)
        return;
    g_autoptr(GBytes) name = g_bytes_new(job.data, job.size);
    reader->hear(reader, &(JobEvent){id, reply_number(reply_at(entry, 0)),
                                     reply_text(reply_field(fields, "event")), name});
}

static Span first_id(const redisReply *entries)
{
    return reply_text(reply_at(reply_at(entries, 0), 0));
}

bool events_read(Redis *redis, const char *base, EventReader *reader, GError **error)
{
    /* Asked first, since a busy queue's end would never be reached. */
    g_autoptr(Pipeline) newest = pipeline_new();
    pipeline_add(newest, "XREVRANGE %sevents + - COUNT 1", base);
    if (!redis_run(redis, base, newest, error))
        return false;
    const char *end = first_id(pipeline_reply(newest, 0)).data;
    reader->whole = end != NULL;

    for (bool more = end && !g_str_equal(end, reader->last); more;) {
        g_autoptr(Pipeline) page = pipeline_new();
        pipeline_add(page, "XRANGE %sevents %s %s COUNT %d", base, reader->last, end, PAGE);
        if (!redis_run(redis, base, page, error))
            return false;
        const redisReply *entries = pipeline_reply(page, 0);
        reader->whole &= span_is(first_id(entries), reader->last);
        for (size_t i = 0; reply_at(entries, i); i++)
            hear_entry(reader, reply_at(entries, i));
        more = entries->elements == PAGE;
        /* Redis was restored to an earlier time. */
        if (entries->elements == 0) {
            g_free(reader->last);
            reader->last = g_strdup(end);
        }
    }
    return true;
}
