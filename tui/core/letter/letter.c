#include "ward/core/letter/letter.h"

#include "ward/core/cause/effect.h"
#include "ward/core/cause/errorless.h"
#include "ward/core/cause/reason.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/letter/dialect_context.h"
#include "ward/core/letter/packing.h"
#include "ward/core/text.h"

enum { KEY_TEXT_MAX = 255, SHA256_SIZE = 32 };

struct LetterReader {
    char *hospital_id;
    Rules *rules;
    Duration clock_ahead; /* the hospital's time, less the monotonic time */
    GChecksum *checksum;
    GHashTable *causes; /* from what tells them apart, as GBytes, to LetterCause */
};

static void cause_free(LetterCause *cause)
{
    fingerprint_free(cause->print);
    route_fields_free(cause->fields);
    g_free(cause);
}

LetterReader *letter_reader_new(const char *hospital_id, Rules *rules, Instant now)
{
    LetterReader *reader = g_new(LetterReader, 1);
    *reader = (LetterReader){
        .hospital_id = g_strdup(hospital_id),
        .rules = rules_ref(rules),
        .clock_ahead = now - g_get_monotonic_time(),
        .checksum = g_checksum_new(G_CHECKSUM_SHA256),
        .causes = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                        (GDestroyNotify)cause_free),
    };
    return reader;
}

void letter_reader_free(LetterReader *reader)
{
    g_free(reader->hospital_id);
    rules_unref(reader->rules);
    g_checksum_free(reader->checksum);
    g_hash_table_unref(reader->causes);
    g_free(reader);
}

/* Gives it a cause of its own, so that no one takes it for an entry that can be replayed. */
static void blame_size(Failure *failure, gsize size)
{
    char **const texts[] = {&failure->exception, &failure->root_exception, &failure->root_message,
                            &failure->frame,     &failure->long_exception, &failure->long_message};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_clear_pointer(texts[i], g_free);
    g_clear_pointer(&failure->unamended, failure_free);
    failure->exception = g_strdup("RecordTooLarge");
    failure->root_exception = g_strdup(failure->exception);
    failure->root_message = g_strdup_printf(
        "the record has %zu bytes, more than ward stores; it is still in its source", size);
}

static Failure *failure_of(const LetterReader *reader, const Letter *letter)
{
    g_autoptr(Record) nothing = letter->record ? NULL : record_new(NULL, NULL);
    const Record *record = letter->record ? letter->record : nothing;
    Failure *failure =
        dialect_read(record, letter->source_name, letter->reported ? NULL : reader->rules->dialects,
                     g_get_monotonic_time() + reader->clock_ahead);
    if (letter->reported)
        failure->payload_missing = !record->value;
    if (letter->origin && !failure->topic) {
        failure->topic = text_clean(letter->origin, -1, FAILURE_NAME_MAX);
        g_free(failure->route);
        failure->route = g_strdup(failure->topic);
    }
    if (nothing) {
        failure->root_exception = g_strdup("UnreadableRecord");
        failure->root_message =
            g_strconcat("the record cannot be read: ", letter->unreadable, NULL);
    }
    return failure;
}

static const LetterCause *cause_of(LetterReader *reader, Id source, const Failure *failure)
{
    g_autoptr(Fingerprint) print = fingerprint_masked(failure, reader->rules->mask);
    GString *parts = g_string_new_len((const char *)print->hash, sizeof print->hash);
    g_string_append_len(parts, (const char *)print->first_hash, sizeof print->first_hash);
    g_string_append_len(parts, (const char *)&source, sizeof source);
    g_string_append_c(parts, (char)failure->retry_topics);
    g_autoptr(GBytes) identity = g_string_free_to_bytes(g_string_append(parts, failure->route));

    LetterCause *cause = g_hash_table_lookup(reader->causes, identity);
    if (cause)
        return cause;
    const CauseFacts facts = {failure->route, print->exception, print->template, failure->exception,
                              print->wording};
    const Reason reason = reason_classify(&facts, reader->rules->reasons);
    cause = g_new(LetterCause, 1);
    *cause = (LetterCause){
        .print = g_steal_pointer(&print),
        .reason = reason,
        .timed_out = reason == REASON_TIMEOUT || reason_classify(&facts, NULL) == REASON_TIMEOUT,
        .store_payload = rules_route(reader->rules, failure->route).store_payload,
        .fields = route_fields_new(reader->rules, failure->route),
    };
    g_hash_table_insert(reader->causes, g_steal_pointer(&identity), cause);
    return cause;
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
static int64_t work_of(GChecksum *checksum, const Letter *letter, const Failure *failure,
                       const Record *replayed)
{
    const bool has_origin = failure->topic && failure->offset != NONE;
    if (!letter->work && !has_origin && letter->position == NONE)
        return NONE;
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

static GBytes *value_hash(GChecksum *checksum, GBytes *value)
{
    if (!value)
        return NULL;
    const Span bytes = span_of_bytes(value);
    guint8 digest[SHA256_SIZE];
    gsize size = sizeof digest;
    g_checksum_reset(checksum);
    g_checksum_update(checksum, (const guchar *)bytes.data, (gssize)bytes.size);
    g_checksum_get_digest(checksum, digest, &size);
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

static void cut_id(const Mask *mask, char **id)
{
    if (*id && strlen(*id) > FAILURE_NAME_MAX) {
        g_autofree char *whole = *id;
        *id = cut_text(mask, whole, FAILURE_NAME_MAX);
    }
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

static void prepare_record(LetterReader *reader, const Letter *letter, Prepared *prepared)
{
    const Record *record = letter->record;
    const Failure *failure = prepared->failure;
    g_autoptr(Record) restored = dialect_restore(record, failure->dialect, reader->rules->dialects);
    const Record *replayed = restored ? restored : record;
    prepared->work = work_of(reader->checksum, letter, failure, replayed);
    prepared->key = key_text(reader->rules->mask, replayed->key);
    prepared->context =
        letter->context ? g_strdup(letter->context) : dialect_context(record, failure->dialect);
    if (prepared->keeping != KEEPING_WHOLE) {
        prepared->value_hash = value_hash(reader->checksum, record->value);
        return;
    }
    packing_split(record, failure->trace_header, &prepared->frames, &prepared->headers);
    if (!failure->payload_missing) {
        prepared->replay_size = (int64_t)record_size(replayed);
        prepared->tombstone = !replayed->value;
        if (prepared->cause->fields)
            prepared->fields =
                kept_fields_if_plain(prepared->cause->fields, replayed, reader->rules->mask);
    }
}

Prepared letter_prepare(LetterReader *reader, const Letter *letter)
{
    Failure *failure = failure_of(reader, letter);
    const gsize size = letter->record ? record_size(letter->record) : 0;
    if (size > LETTER_MOST_BYTES)
        blame_size(failure, size);
    cut_id(reader->rules->mask, &failure->correlation_id);
    cut_id(reader->rules->mask, &failure->trace_id);
    failure->errorless = errorless_describe(failure, letter->record, reader->rules);
    const LetterCause *cause = cause_of(reader, letter->source, failure);
    Prepared prepared = {
        .failure = failure,
        .cause = cause,
        .keeping = !letter->record            ? KEEPING_UNREADABLE
                   : size > LETTER_MOST_BYTES ? KEEPING_TOO_LARGE
                   : cause->store_payload     ? KEEPING_WHOLE
                                              : KEEPING_FORBIDDEN,
        .work = NONE,
        .effect_unknown = failure->effect == EFFECT_UNKNOWN ||
                          (failure->effect == EFFECT_UNTOLD && cause->timed_out) ||
                          effect_in_history(letter->context),
        .returned = failure->marked && g_str_equal(failure->marker.hospital, reader->hospital_id),
        .message = failure->long_message
                       ? cut_text(reader->rules->mask, failure->long_message, FAILURE_MESSAGE_MAX)
                       : g_strdup(failure->root_message),
        .replay_size = NONE,
    };
    if (letter->record)
        prepare_record(reader, letter, &prepared);
    return prepared;
}

void prepared_clear(Prepared *prepared)
{
    failure_free(prepared->failure);
    g_free(prepared->key);
    g_free(prepared->message);
    g_free(prepared->context);
    g_bytes_unref(prepared->frames);
    g_bytes_unref(prepared->headers);
    g_bytes_unref(prepared->value_hash);
    kept_fields_clear(&prepared->fields);
}
