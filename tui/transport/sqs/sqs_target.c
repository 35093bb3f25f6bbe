/* Replaying to a queue. A send goes in rounds of several batches at once; for a FIFO queue a round
 * holds one message of each group, since a batch can fail in part. */
#include "sqs_message.h"
#include "sqs_parts.h"
#include "sqs_queue.h"
#include "ward/io/log.h"
#include "ward/store/replay/send_receipts.h"

/* A FIFO queue knows a deduplication id for five minutes. */
static const Duration REPEATABLE = 4 * G_TIME_SPAN_MINUTE;
static const Duration FACTS_KEPT = G_TIME_SPAN_SECOND;

typedef struct {
    Link base;
    Reach reach;
    SqsClient *client;
} SqsLink;

typedef struct {
    Target base;
    const SqsLink *link;
    bool fifo;
    char *url; /* NULL until it has been looked up */
    SqsFacts facts;
    Instant facts_at; /* monotonic; 0 without facts */
} SqsTarget;

static bool describe(SqsTarget *target, Duration oldest, GError **error)
{
    const SqsLink *link = target->link;
    const Instant now = g_get_monotonic_time();
    if (target->facts_at && now - target->facts_at < oldest)
        return true;
    if (!target->url)
        target->url =
            sqs_queue_url(link->client, target->base.name, link->reach.cancellable, error);
    const bool found = target->url && sqs_queue_facts(link->client, target->url, &target->facts,
                                                      link->reach.cancellable, error);
    target->facts_at = found ? now : 0;
    if (!found)
        g_clear_pointer(&target->url, g_free);
    return found;
}

static bool exists(Target *target, GError **error)
{
    return describe((SqsTarget *)target, FACTS_KEPT, error);
}

/* Without those in flight, of which a busy queue always has some: `settle` covers their tries. */
static bool depth(Target *base, int64_t *messages, GError **error)
{
    SqsTarget *target = (SqsTarget *)base;
    if (!describe(target, 0, error))
        return false;
    *messages = target->facts.waiting;
    return true;
}

static bool inspect(Target *base, TargetFacts *facts, GError **error)
{
    SqsTarget *target = (SqsTarget *)base;
    if (!describe(target, FACTS_KEPT, error))
        return false;
    const Duration tries = MAX(target->facts.visibility, 0) * MAX(target->facts.max_receives, 0);
    *facts = (TargetFacts){.size_limit = NONE, .settle = tries ? tries + G_TIME_SPAN_SECOND : 0};
    return true;
}

static Objection objection_to(const SqsFit *fit)
{
    if (fit->fault) {
        g_autofree char *fault = sqs_message_fault(fit);
        g_autofree char *sentence = g_strconcat("with ", fault, NULL);
        return (Objection){"not-allowed", g_intern_string(sentence), true};
    }
    if (fit->too_large)
        return (Objection){"queue-limit", "larger than the queue's MaximumMessageSize", true};
    if (!fit->marker_fits)
        return (Objection){
            "no-marker", "with no room for the marker: a return is known by its MessageId", false};
    if (!fit->key_fits)
        return (Objection){"no-group", "with a key that cannot be a message group: sent without it",
                           false};
    return (Objection){0};
}

static bool object(Target *base, const Record *const *records, Objection *objections, guint count,
                   GError **error)
{
    SqsTarget *target = (SqsTarget *)base;
    if (!describe(target, FACTS_KEPT, error))
        return false;
    for (guint i = 0; i < count; i++) {
        const SqsFit fit = sqs_message_fit(records[i], target->fifo, target->facts.size_limit);
        objections[i] = objection_to(&fit);
    }
    return true;
}

static Duration repeatable(Target *target)
{
    return ((SqsTarget *)target)->fifo ? REPEATABLE : 0;
}

/* Sending */

typedef struct {
    Parcel *parcel;
    SqsFit fit;
    bool done;
    bool alone; /* a batch with it was refused whole */
} Send;

static void end_send(Send *send, Delivery delivery, const char *problem)
{
    send->done = true;
    send->parcel->delivery = delivery;
    g_free(send->parcel->problem);
    send->parcel->problem = g_strdup(problem);
}

/* An entry's Id is its index among the sends. */
static GArray *next_round(const SqsTarget *target, const GArray *sends)
{
    GArray *calls = sqs_calls_new();
    g_autoptr(GHashTable) groups = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    json_t *entries = NULL; /* of the last call, while that has room */
    gsize size = 0;
    for (guint i = 0; i < sends->len; i++) {
        const Send *send = &g_array_index(sends, Send, i);
        const Record *record = send->parcel->record;
        if (send->done || (target->fifo && !g_hash_table_add(groups, record->key)))
            continue;
        if (!entries || send->alone || size + send->fit.size > SQS_BATCH_BYTES) {
            if (calls->len == SQS_CALLS_AT_ONCE)
                break;
            entries = json_array();
            size = 0;
            json_t *request = json_pack("{ss so}", "QueueUrl", target->url, "Entries", entries);
            g_array_append_vals(calls, &(SqsCall){.request = request}, 1);
        }
        json_t *entry = sqs_message_write(record, &send->fit, target->fifo);
        json_object_set_new(entry, "Id", json_sprintf("%u", i));
        json_array_append_new(entries, entry);
        size += send->fit.size;
        if (send->alone || json_array_size(entries) == SQS_BATCH_MOST)
            entries = NULL;
    }
    return calls;
}

static Delivery delivery_of(ErrorCode code)
{
    if (code == ERROR_INVALID || code == ERROR_NOT_FOUND)
        return DELIVERY_REFUSED;
    return code == ERROR_TIMEOUT ? DELIVERY_DOUBT : DELIVERY_LATER;
}

static const json_t *result_for(const json_t *answer, const char *list, const char *id)
{
    const json_t *results = json_object_get(answer, list);
    for (size_t i = 0; i < json_array_size(results); i++) {
        if (g_strcmp0(sqs_text(json_array_get(results, i), "Id"), id) == 0)
            return json_array_get(results, i);
    }
    return NULL;
}

static void judge_entry(Send *send, const json_t *answer, const char *id, GArray *receipts)
{
    const json_t *success = result_for(answer, "Successful", id);
    const json_t *failure = result_for(answer, "Failed", id);
    const char *fault = sqs_text(failure, "Code");
    const char *said = sqs_text(failure, "Message");
    if (success) {
        end_send(send, DELIVERY_DELIVERED, NULL);
        SendReceipt sent = {.receipt = sqs_text(success, "MessageId")};
        if (!send->fit.marker_fits && sent.receipt &&
            marker_find(send->parcel->record, &sent.marker))
            g_array_append_val(receipts, sent);
    } else if (fault) {
        ErrorCode code = sqs_code_of(fault);
        if (code == ERROR_FAILED)
            code = json_is_true(json_object_get(failure, "SenderFault")) ? ERROR_INVALID
                                                                         : ERROR_TIMEOUT;
        g_autofree char *problem = g_strjoin(": ", fault, said, NULL);
        end_send(send, delivery_of(code), problem);
    } else {
        end_send(send, DELIVERY_DOUBT, "SQS's answer does not mention the message");
    }
}

/* False if it left a send for later or in doubt. */
static bool judge_call(const SqsCall *call, GArray *sends, GArray *receipts)
{
    const json_t *entries = json_object_get(call->request, "Entries");
    bool settled = true;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *id = sqs_text(json_array_get(entries, i), "Id");
        Send *send = &g_array_index(sends, Send, g_ascii_strtoull(id, NULL, 10));
        if (!call->error)
            judge_entry(send, call->answer, id, receipts);
        else if (error_is(call->error, ERROR_INVALID) && json_array_size(entries) > 1)
            send->alone = true;
        else
            end_send(send, delivery_of((ErrorCode)call->error->code), call->error->message);
        const Delivery delivery = send->parcel->delivery;
        settled &= !send->done || delivery == DELIVERY_DELIVERED || delivery == DELIVERY_REFUSED;
    }
    return settled;
}

/* False when there is nothing more to send for now. */
static bool send_round(const SqsTarget *target, GArray *sends, Instant deadline)
{
    const SqsLink *link = target->link;
    if (g_get_monotonic_time() >= deadline || g_cancellable_is_cancelled(link->reach.cancellable))
        return false;
    g_autoptr(GArray) calls = next_round(target, sends);
    sqs_call_all(link->client, "SendMessageBatch", calls, deadline, link->reach.overdue);
    g_autoptr(GArray) receipts = g_array_new(false, false, sizeof(SendReceipt));
    bool going = calls->len > 0;
    for (guint i = 0; i < calls->len; i++)
        going &= judge_call(&g_array_index(calls, SqsCall, i), sends, receipts);
    g_autoptr(GError) error = NULL;
    if (receipts->len > 0 && !send_receipts_note(link->reach.hospital, receipts, &error))
        log_warn("the ids of replays without a marker were not stored",
                 LOG_TEXT("target", target->base.name), LOG_TEXT("error", error->message));
    return going && !error;
}

static void send_parcels(Target *base, Parcel *parcels, guint count, Instant deadline)
{
    SqsTarget *target = (SqsTarget *)base;
    g_autoptr(GError) error = NULL;
    describe(target, G_TIME_SPAN_MINUTE, &error);
    g_autoptr(GArray) sends = g_array_sized_new(false, false, sizeof(Send), count);
    for (guint i = 0; i < count; i++) {
        Send send = {
            .parcel = &parcels[i],
            .fit = sqs_message_fit(parcels[i].record, target->fifo, target->facts.size_limit)};
        if (error)
            end_send(&send, error_is(error, ERROR_NOT_FOUND) ? DELIVERY_REFUSED : DELIVERY_LATER,
                     error->message);
        else if (send.fit.fault)
            end_send(&send, DELIVERY_REFUSED, send.fit.fault);
        g_array_append_val(sends, send);
    }
    while (send_round(target, sends, deadline))
        continue;
}

static void target_release(Target *base)
{
    SqsTarget *target = (SqsTarget *)base;
    g_free(target->url);
    g_free(target);
}

static const TargetOps ops = {
    .send = send_parcels,
    .exists = exists,
    .depth = depth,
    .object = object,
    .inspect = inspect,
    .repeatable = repeatable,
    .free = target_release,
};

static Target *open_target(Link *base, const char *name)
{
    const SqsLink *link = (SqsLink *)base;
    SqsTarget *target = g_new(SqsTarget, 1);
    *target = (SqsTarget){
        .base = {.ops = &ops,
                 .name = g_strdup(name),
                 .depth_lag = sqs_client_count_lag(link->client)},
        .link = link,
        .fifo = g_str_has_suffix(name, ".fifo"),
    };
    return &target->base;
}

static void link_free(Link *base)
{
    SqsLink *link = (SqsLink *)base;
    sqs_client_free(link->client);
    g_free(link);
}

Link *sqs_link_open(const Reach *reach)
{
    SqsLink *link = g_new(SqsLink, 1);
    *link = (SqsLink){{open_target, link_free}, *reach, sqs_client_new(reach->cluster)};
    return &link->base;
}
