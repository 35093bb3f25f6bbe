#include "ward/store/intake/intake_chunk.h"

#include "ward/core/cause/effect.h"
#include "ward/core/cause/fingerprint.h"
#include "ward/core/cause/reason.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/letter/dialect_context.h"
#include "ward/core/letter/packing.h"
#include "ward/core/span.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/store/query.h"

enum {
    FULL_LETTERS = 10000,
    FULL_BYTES = 12 * 1024 * 1024,
    KEY_TEXT_MAX = 255,
    SHA256_SIZE = 32,
    DEADLOCK_TRIES = 5,
};

typedef struct {
    int64_t index; /* in the chunk's causes, from 1 */
    bool store_payload;
    bool timed_out; /* by the rules or by ward's own reasons, whatever its stored cause says */
} ChunkCause;

struct Chunk {
    char *hospital_id;
    Rules *rules;
    Instant now;
    gint64 now_monotonic;
    GChecksum *checksum;

    guint count;
    PgCopy *letters;
    json_t *steps;
    json_t *causes;
    GHashTable *cause_index; /* from what tells causes apart, as GBytes, to ChunkCause */
    GPtrArray *frames;       /* of GBytes */
    GHashTable *frame_index; /* from those, borrowed, to their index from 1 */
    gsize shared_size;       /* of the causes and frames */
};

SHAPE_DEFINE(admission_shape, Admission, FIELD(Admission, stale, BOOL),
             FIELD(Admission, created, INT), FIELD(Admission, joined, INT),
             FIELD(Admission, repeated, INT));

/* A word at a time: g_bytes_hash() on kilobytes of frames was a sixth of the cost of reading. */
static guint frames_hash(gconstpointer frames)
{
    const Span bytes = span_of_bytes((GBytes *)frames);
    uint64_t hash = bytes.size;
    for (size_t at = 0; at + sizeof hash <= bytes.size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes.data + at, sizeof word);
        hash = (hash ^ word ^ (hash >> 32U)) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (guint)(hash >> 32U);
}

Chunk *chunk_new(const Hospital *hospital)
{
    Chunk *chunk = g_new(Chunk, 1);
    *chunk = (Chunk){
        .hospital_id = g_strdup(hospital_info(hospital)->id),
        .rules = rules_ref(hospital_rules(hospital)),
        .now = hospital_now(hospital),
        .now_monotonic = g_get_monotonic_time(),
        .checksum = g_checksum_new(G_CHECKSUM_SHA256),
        .letters = pg_copy_new(),
        .steps = json_array(),
        .causes = json_array(),
        .cause_index = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                             (GDestroyNotify)g_bytes_unref, g_free),
        .frames = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .frame_index = g_hash_table_new(frames_hash, g_bytes_equal),
    };
    return chunk;
}

void chunk_free(Chunk *chunk)
{
    if (!chunk)
        return;
    g_free(chunk->hospital_id);
    rules_unref(chunk->rules);
    g_checksum_free(chunk->checksum);
    pg_copy_free(chunk->letters);
    json_decref(chunk->steps);
    json_decref(chunk->causes);
    g_hash_table_unref(chunk->cause_index);
    g_hash_table_unref(chunk->frame_index);
    g_ptr_array_unref(chunk->frames);
    g_free(chunk);
}

Failure *chunk_read_failure(const Chunk *chunk, const Record *record, const char *source)
{
    const Instant now = chunk->now + g_get_monotonic_time() - chunk->now_monotonic;
    return dialect_read(record, source, chunk->rules->dialects, now);
}

static json_t *json_bytea(Span bytes)
{
    if (!bytes.data)
        return json_null();
    g_autoptr(GString) text = g_string_new("\\x");
    for (size_t i = 0; i < bytes.size; i++) {
        g_string_append_c(text, "0123456789abcdef"[(guchar)bytes.data[i] >> 4U]);
        g_string_append_c(text, "0123456789abcdef"[(guchar)bytes.data[i] & 15U]);
    }
    return json_string(text->str);
}

static json_t *json_known(int64_t number)
{
    return number == NONE ? json_null() : json_integer(number);
}

static void append_cause(Chunk *chunk, Id source, const Failure *failure, const Fingerprint *print,
                         Reason reason)
{
    g_autofree char *title = fingerprint_title(print);
    json_array_append_new(
        chunk->causes,
        json_pack("{sI ss ss? ss? sb so si ss ss? ss ss ss ss}", "source_id", (json_int_t)source,
                  "route", failure->route, "topic", failure->topic, "consumer_group",
                  failure->group, "retry_topics", failure->retry_topics, "fingerprint",
                  json_bytea((Span){(const char *)print->hash, sizeof print->hash}),
                  "fingerprint_version", FINGERPRINT_VERSION, "exception", print->exception,
                  "outer_exception", failure->exception, "frame", print->frame, "template",
                  print->template, "title", title, "reason", reason_names[reason]));
    /* Roughly, with its copy as JSON text. */
    chunk->shared_size += 2 * (1024 + strlen(print->template) + strlen(title));
}

static const ChunkCause *add_cause(Chunk *chunk, Id source, const Failure *failure)
{
    g_autoptr(Fingerprint) print = fingerprint_masked(failure, chunk->rules->mask);
    GString *parts = g_string_new_len((const char *)print->hash, sizeof print->hash);
    g_string_append_len(parts, (const char *)&source, sizeof source);
    g_string_append_c(parts, (char)failure->retry_topics);
    g_autoptr(GBytes) identity = g_string_free_to_bytes(g_string_append(parts, failure->route));

    ChunkCause *cause = g_hash_table_lookup(chunk->cause_index, identity);
    if (cause)
        return cause;
    const CauseFacts facts = {failure->route, print->exception, print->template,
                              failure->exception};
    const Reason reason = reason_classify(&facts, chunk->rules->reasons);
    append_cause(chunk, source, failure, print, reason);
    cause = g_new(ChunkCause, 1);
    *cause =
        (ChunkCause){(int64_t)json_array_size(chunk->causes),
                     rules_route(chunk->rules, failure->route).store_payload,
                     reason == REASON_TIMEOUT || reason_classify(&facts, NULL) == REASON_TIMEOUT};
    g_hash_table_insert(chunk->cause_index, g_steal_pointer(&identity), cause);
    return cause;
}

/* Returns the index of the record's frames, and gives the rest of its headers. */
static int64_t add_frames(Chunk *chunk, const Record *record, int64_t trace_header,
                          GBytes **headers)
{
    g_autoptr(GBytes) frames = NULL;
    packing_split(record, trace_header, &frames, headers);
    const guint index = GPOINTER_TO_UINT(g_hash_table_lookup(chunk->frame_index, frames));
    if (index)
        return index;
    chunk->shared_size += g_bytes_get_size(frames);
    g_ptr_array_add(chunk->frames, g_bytes_ref(frames));
    g_hash_table_insert(chunk->frame_index, frames, GUINT_TO_POINTER(chunk->frames->len));
    return chunk->frames->len;
}

static void hash_number(GChecksum *checksum, int64_t number)
{
    const guint64 portable = GUINT64_TO_BE((guint64)number);
    g_checksum_update(checksum, (const guchar *)&portable, sizeof portable);
}

static void hash_field(GChecksum *checksum, Span field)
{
    hash_number(checksum, field.data ? (int64_t)field.size : NONE);
    g_checksum_update(checksum, (const guchar *)field.data, (gssize)field.size);
}

/* Without an origin, equal bytes may well be two pieces of work, so such a letter equals only
 * itself, read again. */
static int64_t work_of(Chunk *chunk, const Letter *letter, const Record *replayed)
{
    const Failure *failure = letter->failure;
    const bool has_origin = failure->topic && failure->offset != NONE;
    if (!letter->work && (!replayed || (!has_origin && letter->position == NONE)))
        return NONE;
    GChecksum *checksum = chunk->checksum;
    g_checksum_reset(checksum);
    hash_field(checksum, span_of(failure->route));
    hash_field(checksum, span_of(letter->work));
    if (!letter->work) {
        hash_number(checksum, has_origin ? NONE : letter->source);
        hash_number(checksum, has_origin ? NONE : letter->record->time);
        hash_number(checksum, has_origin ? failure->partition : letter->lane);
        hash_number(checksum, has_origin ? failure->offset : letter->position);
        hash_field(checksum, span_of_bytes(replayed->key));
        hash_field(checksum, span_of_bytes(replayed->value));
    }
    guint64 digest[SHA256_SIZE / sizeof(guint64)];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, (guint8 *)digest, &size);
    return (int64_t)(GUINT64_FROM_BE(digest[0]) >> 1U);
}

static GBytes *value_hash(Chunk *chunk, GBytes *value)
{
    if (!value)
        return NULL;
    const Span bytes = span_of_bytes(value);
    guint8 digest[SHA256_SIZE];
    gsize size = sizeof digest;
    g_checksum_reset(chunk->checksum);
    g_checksum_update(chunk->checksum, (const guchar *)bytes.data, (gssize)bytes.size);
    g_checksum_get_digest(chunk->checksum, digest, &size);
    return g_bytes_new(digest, size);
}

/* Cuts text that is stored unmasked, so that the cut uncovers nothing. */
static char *cut_text(const Mask *mask, const char *text, gsize limit)
{
    g_autofree char *cut = text_clean(text, -1, limit);
    if (mask_is_empty(mask) || g_str_equal(cut, text))
        return g_steal_pointer(&cut);
    g_autoptr(GBytes) whole = g_bytes_new_static(text, strlen(text));
    g_autoptr(GBytes) head = mask_head(mask, whole, strlen(cut));
    return text_clean(g_bytes_get_data(head, NULL), (gssize)g_bytes_get_size(head), limit);
}

static char *key_text(const Mask *mask, GBytes *key)
{
    if (!key)
        return NULL;
    /* A few bytes more, so that the last character is not cut in two and escaped. */
    const Span head =
        span_head(span_of_bytes(key), mask_is_empty(mask) ? KEY_TEXT_MAX + 4 : FAILURE_LONG_MAX);
    g_autofree char *escaped = text_escape(head.data, (gssize)head.size, TEXT_ONE_LINE);
    return cut_text(mask, escaped, KEY_TEXT_MAX);
}

static bool is_effect_unknown(const Letter *letter, const ChunkCause *cause)
{
    const Effect effect = letter->failure->effect;
    return effect == EFFECT_UNKNOWN || (effect == EFFECT_UNTOLD && cause->timed_out) ||
           effect_in_history(letter->context);
}

static void add_letter(Chunk *chunk, const Letter *letter, bool fits)
{
    const Failure *failure = letter->failure;
    const Record *record = letter->record;
    const ChunkCause *cause = add_cause(chunk, letter->source, failure);
    const bool kept = record && fits && cause->store_payload;
    const bool replayable = kept && !failure->payload_missing;
    const bool ours = failure->marked && strcmp(failure->marker.hospital, chunk->hospital_id) == 0;

    g_autoptr(Record) restored =
        record ? dialect_restore(record, failure->dialect, chunk->rules->dialects) : NULL;
    const Record *replayed = restored ? restored : record;
    g_autofree char *key = replayed ? key_text(chunk->rules->mask, replayed->key) : NULL;
    g_autofree char *message =
        failure->long_message
            ? cut_text(chunk->rules->mask, failure->long_message, FAILURE_MESSAGE_MAX)
            : NULL;
    g_autoptr(GBytes) hash = record && !kept ? value_hash(chunk, record->value) : NULL;
    g_autofree char *context = record ? dialect_context(record, failure->dialect) : NULL;
    g_autoptr(GBytes) headers = NULL;
    const int64_t frames = kept ? add_frames(chunk, record, failure->trace_header, &headers) : NONE;

    /* The columns of open_staging(). */
    pg_copy_add(chunk->letters,
                PG_ARGS(pg_int(++chunk->count), pg_int(cause->index), pg_int(frames),
                        pg_int(letter->source), pg_int(letter->lane), pg_int(letter->position),
                        pg_int(failure->partition), pg_int(failure->offset),
                        pg_int(work_of(chunk, letter, replayed)),
                        pg_int(ours ? failure->marker.entry : NONE),
                        pg_int(ours ? failure->marker.attempt : NONE), pg_int(failure->attempts),
                        pg_int(replayable ? (int64_t)record_size(replayed) : NONE),
                        pg_instant(failure->failed_at), pg_instant(failure->made_at),
                        pg_bool(letter->historic), pg_bool(replayable && !replayed->value),
                        pg_text(failure->marked && !ours ? failure->marker.hospital : NULL),
                        pg_text(letter->receipt), pg_text(key), pg_text(failure->dialect),
                        pg_text(message ? message : failure->root_message),
                        pg_text(failure->correlation_id), pg_text(failure->trace_id),
                        pg_text(letter->reference),
                        pg_text(letter->context ? letter->context : context), pg_bytes(hash),
                        pg_bytes(kept ? record->key : NULL), pg_bytes(kept ? record->value : NULL),
                        pg_bytes(headers), pg_bool(is_effect_unknown(letter, cause))));
}

/* Under a cause of its own, so that no one takes it for an entry that can be replayed. */
static void add_oversized(Chunk *chunk, const Letter *letter)
{
    char exception[] = "RecordTooLarge";
    g_autofree char *message = g_strdup_printf(
        "the record has %zu bytes, more than ward stores; it is still in its source",
        record_size(letter->record));
    Failure failure = *letter->failure;
    failure.exception = failure.root_exception = exception;
    failure.root_message = message;
    failure.frame = failure.long_exception = failure.long_message = NULL;
    Letter stand_in = *letter;
    stand_in.failure = &failure;
    add_letter(chunk, &stand_in, false);
}

void chunk_add(Chunk *chunk, const Letter *letter)
{
    if (letter->record && record_size(letter->record) > LETTER_MOST_BYTES)
        add_oversized(chunk, letter);
    else
        add_letter(chunk, letter, true);
}

void chunk_add_step(Chunk *chunk, const CursorStep *step)
{
    g_autofree char *drained = step->drained_at == NONE ? NULL : times_format_iso(step->drained_at);
    json_array_append_new(
        chunk->steps,
        json_pack("{so so so so so so so so ss? ss? so so sI}", "source_id",
                  json_known(step->source), "lane", json_known(step->lane), "epoch",
                  json_known(step->from_epoch), "from_position", json_known(step->from_position),
                  "position", json_known(step->to->position), "last_position",
                  json_known(step->to->last_position), "last_hash",
                  json_bytea(span_of_bytes(step->to->last_hash)), "end_position",
                  json_known(step->end), "drained_at", drained, "problem", step->problem, "gap",
                  json_known(step->gap), "recreated_lanes", json_known(step->recreated_lanes),
                  "next_in_ms", (json_int_t)(step->next_in / G_TIME_SPAN_MILLISECOND)));
}

guint chunk_letters(const Chunk *chunk)
{
    return chunk->count;
}

bool chunk_is_full(const Chunk *chunk)
{
    return chunk->count >= FULL_LETTERS ||
           pg_copy_size(chunk->letters) + chunk->shared_size >= FULL_BYTES;
}

bool chunk_stage(const Chunk *chunk, Hospital *hospital, GError **error)
{
    Pg *pg = hospital_pg(hospital);
    if (chunk->count == 0 ||
        (pg_begin(pg, error) && query_run(hospital, "open_staging", NULL, error) &&
         pg_copy_send(pg, query_text("stage_letters"), chunk->letters, error)))
        return true;
    pg_rollback(pg);
    return false;
}

static Admission *admit_staged(const Chunk *chunk, Hospital *hospital, GError **error)
{
    g_autofree char *steps = json_dumps(chunk->steps, JSON_COMPACT);
    g_autofree char *causes = json_dumps(chunk->causes, JSON_COMPACT);
    pg_commit_with_next(hospital_pg(hospital));
    return admission_of(query_row(
        hospital, "admit_chunk",
        PG_ARGS(pg_text(steps), pg_text(causes), pg_blobs(chunk->frames), pg_int(chunk->count)),
        &admission_shape, error));
}

/* A deadlock takes the staged letters back too. */
Admission *chunk_admit(const Chunk *chunk, Hospital *hospital, GError **error)
{
    for (int tries = 1;; tries++) {
        Admission *admission = admit_staged(chunk, hospital, error);
        if (admission || tries == DEADLOCK_TRIES ||
            !g_str_equal(pg_sqlstate(hospital_pg(hospital)), "40P01"))
            return admission;
        g_clear_error(error);
        if (!chunk_stage(chunk, hospital, error))
            return NULL;
    }
}
