#include "retry.h"

#include "bullmq.h"
#include "job.h"
#include "ward/core/error.h"
#include "ward/core/letter/failure.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"

/* Redis serves no one else while a script runs, so each is kept to a few milliseconds. */
enum { SCRIPT_JOBS = 250, SCRIPT_BYTES = 1024 * 1024 };

/* It leaves the keys that BullMQ's own retry does, whose script differs with every version.
 *
 * KEYS: meta, failed. ARGV: the queue's base, the time after which to do nothing, and then for each
 * job its id, the score of its failure, the marker, "1" if the data is an edit, and the data. A job
 * without a marker is removed instead.
 * It answers with a word for each job, as in `verdicts`.
 *
 * A script does not roll back, so each job is read whole before it is written. A full, read-only
 * or forbidding Redis refuses the first write, which is therefore one that needs memory. An error
 * reply means that nothing was written; after a write, the error is that job's word. */
// clang-format off
static const char SCRIPT[] =
    "local call, base = redis.call, ARGV[1]\n"
    "local failed, receipts = KEYS[2], base .. '" RECEIPTS_KEY "'\n"
    "local time = call('TIME')\n"
    "local now = time[1] * 1000 + math.floor(time[2] / 1000)\n"
    "local meta = call('HMGET', KEYS[1], 'paused', 'opts.maxLenEvents')\n"
    "local written, wakes = false, false\n"

    "local function emit(event, id)\n"
    "  call('XADD', base .. 'events', 'MAXLEN', '~', meta[2] or 10000, '*',\n"
    "       'event', event, 'jobId', id, 'prev', 'failed')\n"
    "end\n"

    "local function remove(id, key, has_parent)\n"
    "  if has_parent or call('EXISTS', key .. ':dependencies', key .. ':processed',\n"
    "                        key .. ':failed', key .. ':unsuccessful') > 0 then return 'flow' end\n"
    "  emit('removed', id)\n"
    "  call('ZREM', failed, id)\n"
    "  call('DEL', key, key .. ':logs')\n"
    "  return 'gone'\n"
    "end\n"

    "local function retry(id, finished, marker, edited, data)\n"
    "  if call('ZSCORE', receipts, marker) then return 'sent' end\n"
    "  if now > tonumber(ARGV[2]) then return 'late' end\n"
    "  local key = base .. id\n"
    "  local job = call('HMGET', key, 'opts', 'priority', 'attemptsMade', 'parentKey', 'ward-edited')\n"
    "  local score = call('ZSCORE', failed, id)\n"
    "  if not job[1] and call('EXISTS', key) == 0 then return 'gone' end\n"
    "  if not score then\n"
    "    return call('ZSCORE', base .. 'completed', id) and 'completed' or 'retried'\n"
    "  end\n"
    "  if math.floor(score) ~= tonumber(finished) then return 'refailed' end\n"
    "  if marker == '' then return remove(id, key, job[4]) end\n"
    /* Before version 6, resuming a queue overwrites its list of waiting jobs. */
    "  if meta[1] then return 'paused' end\n"
    "  local children = call('ZRANGE', key .. ':unsuccessful', 0, -1)\n"
    "  for _, child in ipairs(children) do\n"
    "    if call('EXISTS', child) == 0 then return 'bereft' end\n"
    "  end\n"
    "  local held = #children > 0 or call('EXISTS', key .. ':dependencies') == 1\n"
    "  local lifo = job[1] and job[1]:find('lifo', 1, true) and cjson.decode(job[1]).lifo == true\n"
    /* Before version 5, which renamed that field, there is no marker, and priorities differ. */
    "  local modern = not job[3]\n"
    "  local priority = modern and tonumber(job[2]) or 0\n"
    "  local parent = job[4] and call('EXISTS', job[4]) == 1 and job[4]\n"

    "  call('ZADD', receipts, now, marker)\n"
    "  written = true\n"
    /* A parent that ran before its children would only fail again. BullMQ starts it after them. */
    "  if held then\n"
    "    for _, child in ipairs(children) do\n"
    "      call('SADD', key .. ':dependencies', child)\n"
    "      call('ZREM', key .. ':unsuccessful', child)\n"
    "    end\n"
    "    call('ZADD', base .. 'waiting-children', now, id)\n"
    "  elseif priority > 0 then\n"
    "    local place = call('INCR', base .. 'pc') % 2^32\n"
    "    call('ZADD', base .. 'prioritized', priority * 2^32 + place, id)\n"
    "  else\n"
    "    call(lifo and 'RPUSH' or 'LPUSH', base .. 'wait', id)\n"
    "  end\n"
    "  call('ZREM', failed, id)\n"
    "  call('HDEL', key, 'finishedOn', 'processedOn', 'failedReason')\n"
    "  call('HSET', key, '" JOB_MARKER "', marker)\n"
    /* A worker may have saved its progress in the data, so only an edit, or its undoing, is written. */
    "  if edited == '1' then\n"
    "    call('HSET', key, 'data', data, 'ward-edited', 1)\n"
    "  elseif job[5] then\n"
    "    call('HSET', key, 'data', data)\n"
    "    call('HDEL', key, 'ward-edited')\n"
    "  end\n"
    "  if parent and call('ZREM', parent .. ':unsuccessful', key)\n"
    "              + call('HDEL', parent .. ':failed', key) > 0 then\n"
    "    call('SADD', parent .. ':dependencies', key)\n"
    "  end\n"
    "  emit(held and 'waiting-children' or 'waiting', id)\n"
    "  if modern and not wakes then wakes = call('ZADD', base .. 'marker', 0, '0') end\n"
    "  return 'sent'\n"
    "end\n"

    "local words = {}\n"
    "for i = 3, #ARGV, 5 do\n"
    "  local ok, word = pcall(retry, unpack(ARGV, i, i + 4))\n"
    "  if not ok then\n"
    "    word = type(word) == 'table' and word.err or tostring(word)\n"
    "    if not written then return {err = word} end\n"
    "  end\n"
    "  words[#words + 1] = word\n"
    "  if not ok then return words end\n"
    "end\n"
    "if written then redis.pcall('ZREMRANGEBYSCORE', receipts, 0, now - 7 * 86400000) end\n"
    "return words\n";
// clang-format on

static const struct {
    const char *word;
    Delivery delivery;
    const char *problem;
} verdicts[] = {
    {"sent", DELIVERY_DELIVERED, NULL},
    {"gone", DELIVERY_REFUSED,
     "the job is gone from Redis, as after removeOnFail or a clean-up; its payload is kept here"},
    {"completed", DELIVERY_REFUSED, "the job was retried elsewhere, and has completed"},
    {"retried", DELIVERY_REFUSED, "the job was retried elsewhere, and is waiting or running"},
    {"refailed", DELIVERY_REFUSED, "the job was retried or added elsewhere, and has failed again"},
    {"paused", DELIVERY_LATER, "the queue is paused"},
    {"bereft", DELIVERY_REFUSED, "the job waits for a child that failed and is gone from Redis"},
    {"late", DELIVERY_LATER, NULL},
};

static void settle(Parcel *parcel, Delivery delivery, const char *problem)
{
    parcel->delivery = delivery;
    parcel->problem = g_strdup(problem);
    parcel->retry_after = delivery == DELIVERY_LATER ? G_TIME_SPAN_SECOND : NONE;
}

static void hear_word(Parcel *parcel, Span word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        if (span_is(word, verdicts[i].word)) {
            settle(parcel, verdicts[i].delivery, verdicts[i].problem);
            return;
        }
    }
    g_autofree char *text = span_to_text(word, FAILURE_NAME_MAX);
    g_autofree char *problem =
        g_strconcat("Redis stopped part way through the retry: ", text, NULL);
    settle(parcel, DELIVERY_UNKNOWN, problem);
}

/* One run of the script. */
typedef struct {
    GArray *words;       /* of Span */
    GStringChunk *texts; /* what those point into, besides the parcels */
    GPtrArray *parcels;
    gsize bytes;
} Call;

static void add_word(Call *call, Span word)
{
    g_array_append_val(call->words, word);
    call->bytes += word.size;
}

static void add_copy(Call *call, Span word)
{
    add_word(call, (Span){g_string_chunk_insert_len(call->texts, word.data, (gssize)word.size),
                          word.size});
}

static void add_number(Call *call, int64_t number)
{
    char text[sizeof "-9223372036854775808"];
    g_snprintf(text, sizeof text, "%" G_GINT64_FORMAT, number);
    add_copy(call, span_of(text));
}

static Call call_start(const char *base, int64_t until)
{
    Call call = {g_array_new(false, false, sizeof(Span)), g_string_chunk_new(4096),
                 g_ptr_array_new(), 0};
    g_autofree char *meta = g_strconcat(base, "meta", NULL);
    g_autofree char *failed = g_strconcat(base, "failed", NULL);
    const char *const head[] = {"EVAL", SCRIPT, "2", meta, failed, base};
    for (size_t i = 0; i < G_N_ELEMENTS(head); i++)
        add_copy(&call, span_of(head[i]));
    add_number(&call, until);
    return call;
}

static void call_clear(Call *call)
{
    g_array_unref(call->words);
    g_string_chunk_free(call->texts);
    g_ptr_array_unref(call->parcels);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_clear)

static void call_add(Call *call, Parcel *parcel)
{
    const Record *record = parcel->record;
    const Span data = span_of_bytes(record->value);
    g_auto(FailedJob) job = {0};
    if (!failed_job_parse(parcel->reference, &job)) {
        settle(parcel, DELIVERY_REFUSED, "it is not a failed job of this queue");
    } else if (!record->key || !g_bytes_equal(record->key, job.id)) {
        settle(parcel, DELIVERY_REFUSED, "its key is the job's id, which cannot be changed");
    } else if (parcel->edited && !(data.data && json_scan_validate(data.data, data.size, NULL))) {
        settle(parcel, DELIVERY_REFUSED, "a job's data must be JSON");
    } else {
        add_word(call, span_of_bytes(record->key));
        add_number(call, job.finished);
        add_word(call, span_of_bytes(record_last_header(record, MARKER_HEADER)->value));
        add_word(call, span_of(parcel->edited ? "1" : "0"));
        add_word(call, data);
        g_ptr_array_add(call->parcels, parcel);
    }
}

static Pipeline *call_pipeline(const Call *call)
{
    Pipeline *pipeline = pipeline_new();
    pipeline_add_words(pipeline, &g_array_index(call->words, Span, 0), call->words->len);
    return pipeline;
}

/* False when nothing more should be sent for now. */
static bool call_run(const Call *call, Redis *redis, const char *base)
{
    g_autoptr(Pipeline) pipeline = call_pipeline(call);
    g_autoptr(GError) error = NULL;
    const bool ran = redis_run(redis, base, pipeline, &error);
    const redisReply *words = pipeline_reply(pipeline, 0);
    const bool doubt = error_is(error, ERROR_TIMEOUT) || error_is(error, ERROR_CANCELLED);
    for (guint i = 0; i < call->parcels->len; i++) {
        Parcel *parcel = call->parcels->pdata[i];
        if (!ran)
            settle(parcel, doubt ? DELIVERY_DOUBT : DELIVERY_LATER, error->message);
        else if (reply_at(words, i))
            hear_word(parcel, reply_text(reply_at(words, i)));
    }
    return ran && words->elements == call->parcels->len;
}

/* Redis's time when `deadline` comes, or a little before. A script that arrives later, from a
 * worker that was frozen, does nothing: so what recovery finds absent stays absent. */
static bool find_last_moment(Redis *redis, const char *base, Instant deadline, int64_t *until,
                             GError **error)
{
    g_autoptr(Pipeline) clock = pipeline_new();
    /* The key leads to the queue's own node. */
    pipeline_add(clock, "EXISTS %smeta", base);
    if (!redis_run(redis, base, clock, error))
        return false;
    pipeline_add(clock, "TIME");
    if (!redis_run(redis, base, clock, error))
        return false;
    const redisReply *time = pipeline_reply(clock, 1);
    const Instant now =
        reply_number(reply_at(time, 0)) * G_TIME_SPAN_SECOND + reply_number(reply_at(time, 1));
    *until = (now + deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
    return true;
}

void retry_jobs(Redis *redis, const char *base, Parcel *parcels, guint count, Instant deadline)
{
    g_autoptr(GError) error = NULL;
    int64_t until = 0;
    if (!find_last_moment(redis, base, deadline + TARGET_SEND_TIMEOUT / 2, &until, &error)) {
        settle(&parcels[0], DELIVERY_LATER, error->message);
        return;
    }
    for (guint next = 0; next < count && g_get_monotonic_time() < deadline;) {
        g_auto(Call) call = call_start(base, until);
        while (next < count && call.parcels->len < SCRIPT_JOBS && call.bytes < SCRIPT_BYTES)
            call_add(&call, &parcels[next++]);
        if (!call_run(&call, redis, base))
            return;
    }
}

const char *retry_forgo(Redis *redis, const char *base, const char *reference, GError **error)
{
    g_auto(FailedJob) job = {0};
    if (!failed_job_parse(reference, &job))
        return "it is not a failed job of this queue";
    g_auto(Call) call = call_start(base, INT64_MAX);
    add_word(&call, span_of_bytes(job.id));
    add_number(&call, job.finished);
    for (int unused = 0; unused < 3; unused++)
        add_word(&call, span_of(""));
    g_autoptr(Pipeline) pipeline = call_pipeline(&call);
    if (!redis_run(redis, base, pipeline, error))
        return NULL;
    const Span word = reply_text(reply_at(pipeline_reply(pipeline, 0), 0));
    if (span_is(word, "gone"))
        return "";
    return span_is(word, "flow") ? "the job is part of a flow" : "the job was retried elsewhere";
}

bool retry_check(Redis *redis, const char *base, GError **error)
{
    g_auto(Call) call = call_start(base, 0);
    g_autoptr(Pipeline) pipeline = call_pipeline(&call);
    return redis_run(redis, base, pipeline, error);
}
