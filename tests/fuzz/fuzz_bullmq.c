/* The input is a job's id, and then its fields as failed_job_ask() names them. The job can be
 * stored, and its reference leads back to it. */
#include "../../tui/transport/bullmq/job.h"
#include "fuzzing.h"

enum { FIELDS = 10, RECEIPT_MOST = 255 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_auto(FailedJob) job = {take_bytes(&rest), NOW / G_TIME_SPAN_MILLISECOND};
    g_autoptr(GStringChunk) strings = g_string_chunk_new(size + 1);
    redisReply fields[FIELDS];
    redisReply *list[FIELDS];
    redisReply reply = {.type = REDIS_REPLY_ARRAY, .element = list};
    for (; rest.size && reply.elements < FIELDS; reply.elements++) {
        g_autoptr(GBytes) bytes = take_bytes(&rest);
        const Span text = span_of_bytes(bytes);
        char *copy = g_string_chunk_insert_len(strings, text.data, (gssize)text.size);
        fields[reply.elements] =
            (redisReply){.type = REDIS_REPLY_STRING, .str = copy, .len = text.size};
        list[reply.elements] = &fields[reply.elements];
    }
    Taken taken = {0};
    if (!failed_job_read(&job, "mail", &reply, &taken))
        return 0;
    g_autoptr(Record) record = taken.record;
    g_autofree char *context = taken.context;
    g_autofree char *receipt = taken.receipt;
    g_autofree char *reference = taken.reference;
    g_free(taken.work);
    check_letter(
        &(Letter){.source_name = "mail", .record = record, .context = context, .receipt = receipt});
    g_assert(strlen(receipt) <= RECEIPT_MOST);
    check_text(reference);
    g_auto(FailedJob) found = {0};
    g_assert_true(failed_job_parse(reference, &found));
    g_assert(same_bytes(found.id, job.id) && found.finished == job.finished);
    return 0;
}
