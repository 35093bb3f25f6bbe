#include "ward/store/causes/regroup.h"

#include "ward/core/letter/dialect.h"
#include "ward/core/letter/dialect_suggest.h"
#include "ward/core/times.h"
#include "ward/store/entries/payloads.h"
#include "ward/store/intake/intake_chunk.h"
#include "ward/store/query.h"

/* Letters are fetched by the page, and committed by the part, which holds up their routes' intake.
 */
enum { PAGE_ENTRIES = 200, PAGE_BYTES = 4 * 1024 * 1024, PART_ENTRIES = 5000, GUESSES_MOST = 20 };

#define COUNTED(member) FIELD(Regrouping, member, INT)
SHAPE_DEFINE(regrouping_shape, Regrouping, FIELD(Regrouping, dry_run, BOOL), COUNTED(audit),
             COUNTED(batch), COUNTED(entries), COUNTED(changed), COUNTED(moved), COUNTED(stale),
             COUNTED(ineligible), COUNTED(unread), COUNTED(unknown), COUNTED(retried),
             FIELD(Regrouping, approval_for, TEXT), FIELD(Regrouping, moves, JSON),
             FIELD(Regrouping, suggestions, JSON));

/* One failure of an entry: a row of regroup_letters. */
typedef struct {
    Row row;
    Id entry_id;
    int64_t version;
    bool stale;
    bool busy;
    int64_t failures;
    int64_t payload_n;
    char *route;
    char *topic;
    int64_t n;
    Id source_id;
    char *source;
    bool reported;
    int64_t lane;
    int64_t position;
    Instant failed_at;
    char *dialect;
    char *context;
} Stored;

#define STORED(member, kind) FIELD(Stored, member, kind)
static SHAPE_DEFINE(stored_shape, Stored, STORED(entry_id, INT), STORED(version, INT),
                    STORED(stale, BOOL), STORED(busy, BOOL), STORED(failures, INT),
                    STORED(payload_n, INT), STORED(route, TEXT), STORED(topic, TEXT),
                    STORED(n, INT), STORED(source_id, INT), STORED(source, TEXT),
                    STORED(reported, BOOL), STORED(lane, INT), STORED(position, INT),
                    STORED(failed_at, INSTANT), STORED(dialect, TEXT), STORED(context, TEXT));

typedef struct {
    Hospital *hospital;
    Regrouping *result;
    GHashTable *guesses; /* from a source's name to how many of its letters were tried */

    /* Of the part. */
    LetterReader *reader;
    GHashTable *cause_index; /* from the reader's LetterCause to its index from 1 */
    json_t *entries;
    json_t *failures;
    json_t *causes;
} Reading;

static json_t *json_known(int64_t number)
{
    return number == NONE ? json_null() : json_integer(number);
}

static void suggest(Reading *reading, const Record *record, const char *source)
{
    const guint tried = GPOINTER_TO_UINT(g_hash_table_lookup(reading->guesses, source));
    if (tried >= GUESSES_MOST)
        return;
    g_autofree char *section = dialect_suggest(record, source);
    if (section)
        json_array_append_new(reading->result->suggestions, json_string(section));
    g_hash_table_insert(reading->guesses, g_strdup(source),
                        GUINT_TO_POINTER(section ? GUESSES_MOST : tried + 1));
}

/* False if the letter is gone or damaged, or if the rules would not keep it or have lost its
 * dialect: an envelope must not pass for a payload. */
static bool read_letter(Reading *reading, const PgResult *page, int row, const Stored *stored,
                        Prepared *prepared)
{
    g_autoptr(GBytes) frames = pg_get_bytes(page, row, pg_column(page, "frames"));
    g_autoptr(Record) record = frames ? packed_record_with(page, row, frames, NULL) : NULL;
    if (!record)
        return false;
    record->time = stored->failed_at;
    const Letter letter = {.source = stored->source_id,
                           .source_name = stored->reported ? stored->route : stored->source,
                           .lane = stored->lane,
                           .position = stored->position,
                           .record = record,
                           .reported = stored->reported,
                           /* A queue's broker said where it came from. */
                           .origin = stored->lane == NONE ? stored->topic : NULL,
                           .context = stored->reported ? stored->context : NULL};
    *prepared = letter_prepare(reading->reader, &letter);
    const bool unknown = g_str_equal(prepared->failure->dialect, DIALECT_NONE);
    if (unknown)
        suggest(reading, record, stored->source);
    return prepared->keeping == KEEPING_WHOLE &&
           (!unknown || g_str_equal(stored->dialect, DIALECT_NONE));
}

static void add_failure(Reading *reading, const Stored *stored, const Prepared *prepared)
{
    const Failure *failure = prepared->failure;
    /* A queue or a report names its own work. */
    const bool other_work =
        stored->lane != NONE &&
        (!g_str_equal(stored->dialect, failure->dialect) ||
         (stored->n == stored->payload_n && !g_str_equal(stored->route, failure->route)));
    g_autofree char *made_at = failure->made_at == NONE ? NULL : times_format_iso(failure->made_at);
    json_t *context =
        prepared->context && !stored->reported ? json_loads(prepared->context, 0, NULL) : NULL;
    json_array_append_new(
        reading->failures,
        json_pack("{so so ss ss so so so so ss? ss? ss? ss? ss? so? sb}", "entry_id",
                  json_known(stored->entry_id), "n", json_known(stored->n), "route", failure->route,
                  "dialect", failure->dialect, "work",
                  json_known(other_work ? prepared->work : NONE), "origin_lane",
                  json_known(failure->partition), "origin_position", json_known(failure->offset),
                  "framework_attempts", json_known(failure->attempts), "made_at", made_at, "key",
                  prepared->key, "message", prepared->message, "correlation_id",
                  failure->correlation_id, "trace_id", failure->trace_id, "context", context,
                  "effect_unknown", prepared->effect_unknown));
}

static guint add_cause(Reading *reading, Id source, const Prepared *prepared)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(reading->cause_index, prepared->cause));
    if (index)
        return index;
    json_t *described = chunk_cause_json(source, prepared->failure, prepared->cause);
    /* No cause of an earlier fingerprint version is to take it. */
    json_object_del(described, "first_fingerprint");
    json_array_append_new(reading->causes, described);
    index = (guint)json_array_size(reading->causes);
    g_hash_table_insert(reading->cause_index, (LetterCause *)prepared->cause,
                        GUINT_TO_POINTER(index));
    return index;
}

/* Its cause is that of its latest failure on the route of its payload: a replay can fail elsewhere.
 */
static void add_entry(Reading *reading, Stored *const *stored, const Prepared *prepared)
{
    const Prepared *payload = &prepared[stored[0]->payload_n - 1];
    int64_t latest = 0;
    for (int64_t i = 0; i < stored[0]->failures; i++) {
        add_failure(reading, stored[i], &prepared[i]);
        if (g_str_equal(prepared[i].failure->route, payload->failure->route))
            latest = i;
    }
    reading->result->unknown += g_str_equal(prepared[latest].failure->dialect, DIALECT_NONE);
    const guint cause = add_cause(reading, stored[latest]->source_id, &prepared[latest]);
    json_array_append_new(
        reading->entries,
        json_pack("{so so so so so so so sb}", "id", json_known(stored[0]->entry_id), "version",
                  json_known(stored[0]->version), "failures", json_known(stored[0]->failures),
                  "payload_n", json_known(stored[0]->payload_n), "n", json_known(latest + 1),
                  "cause", json_known(cause), "size", json_known(payload->replay_size),
                  "null_value", payload->tombstone));
}

/* Its failures are the `count` rows from `first` on. */
static void read_entry(Reading *reading, const PgResult *page, const Rows *rows, guint first,
                       guint count)
{
    Stored *const *stored = (Stored *const *)rows->pdata + first;
    if (stored[0]->busy || stored[0]->stale) {
        (*(stored[0]->stale ? &reading->result->stale : &reading->result->ineligible))++;
        return;
    }
    g_autofree Prepared *prepared = g_new0(Prepared, count);
    bool whole = count == stored[0]->failures;
    for (guint i = 0; whole && i < count; i++)
        whole = read_letter(reading, page, (int)(first + i), stored[i], &prepared[i]);
    if (whole)
        add_entry(reading, stored, prepared);
    else
        reading->result->unread++;
    for (guint i = 0; i < count; i++)
        prepared_clear(&prepared[i]);
}

static GArray *slice(const GArray *numbers, guint first, guint end)
{
    return g_array_append_vals(g_array_new(false, false, sizeof(int64_t)),
                               &g_array_index(numbers, int64_t, first), end - first);
}

/* Moves *place past as many as fit a page, of those before `end`. */
static bool read_page(Reading *reading, const Selection *entries, guint *place, guint end,
                      GError **error)
{
    const guint first = *place;
    g_autoptr(GArray) ids = slice(entries->ids, first, MIN(first + PAGE_ENTRIES, end));
    int64_t fit = 0;
    if (!query_int(reading->hospital, "regroup_that_fit", PG_ARGS(pg_ints(ids), pg_int(PAGE_BYTES)),
                   &fit, error))
        return false;
    *place += g_array_set_size(ids, (guint)fit)->len;
    g_autoptr(GArray) versions = slice(entries->versions, first, *place);
    g_autoptr(PgResult) page = query_result(reading->hospital, "regroup_letters",
                                            PG_ARGS(pg_ints(ids), pg_ints(versions)), error);
    if (!page)
        return false;
    g_autoptr(Rows) rows = query_read(reading->hospital, page, &stored_shape);
    for (guint row = 0, next = 0; row < rows->len; row = next) {
        const Id entry = ((const Stored *)rows_at(rows, row))->entry_id;
        while (next < rows->len && ((const Stored *)rows_at(rows, next))->entry_id == entry)
            next++;
        read_entry(reading, page, rows, row, next - row);
    }
    return true;
}

static int64_t number_in(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static bool same_in(const json_t *one, const json_t *other, const char *name)
{
    return json_equal(json_object_get(one, name), json_object_get(other, name));
}

static void add_move(Regrouping *result, json_t *move, const Mask *mask)
{
    if (result->dry_run && json_is_true(json_object_get(move, "new")))
        json_object_set_new(move, "cause", json_null());
    json_object_del(move, "new");
    g_autofree char *title = mask_text(mask, json_string_value(json_object_get(move, "title")));
    json_object_set_new(move, "title", json_string(title));
    for (size_t i = 0; i < json_array_size(result->moves); i++) {
        json_t *known = json_array_get(result->moves, i);
        if (same_in(known, move, "from_cause") && same_in(known, move, "cause") &&
            same_in(known, move, "route") && same_in(known, move, "title")) {
            json_object_set_new(
                known, "entries",
                json_integer(number_in(known, "entries") + number_in(move, "entries")));
            return;
        }
    }
    json_array_append(result->moves, move);
}

static void add_answer(Regrouping *result, const char *text, const Mask *mask)
{
    json_t *answer = json_loads(text, 0, NULL);
    result->changed += number_in(answer, "changed");
    result->moved += number_in(answer, "moved");
    result->stale += number_in(answer, "stale");
    result->ineligible += number_in(answer, "ineligible");
    result->retried += number_in(answer, "retried");
    if (number_in(answer, "audit"))
        result->audit = number_in(answer, "audit");
    if (number_in(answer, "batch"))
        result->batch = number_in(answer, "batch");
    if (!result->approval_for)
        result->approval_for = g_strdup(json_string_value(json_object_get(answer, "approval_for")));
    const json_t *moves = json_object_get(answer, "moves");
    for (size_t i = 0; i < json_array_size(moves); i++)
        add_move(result, json_array_get(moves, i), mask);
    json_decref(answer);
}

static bool run_part(Reading reading, const Selection *entries, guint first, guint end,
                     const RegroupOrder *order, GError **error)
{
    Hospital *hospital = reading.hospital;
    g_autoptr(LetterReader) reader = letter_reader_new(
        hospital_info(hospital)->id, hospital_rules(hospital), hospital_now(hospital));
    g_autoptr(GHashTable) cause_index = g_hash_table_new(NULL, NULL);
    reading.reader = reader;
    reading.cause_index = cause_index;
    reading.entries = json_array();
    reading.failures = json_array();
    reading.causes = json_array();
    bool ok = true;
    while (ok && first < end)
        ok = read_page(&reading, entries, &first, end, error);
    json_t *all = json_pack("{so so so}", "entries", reading.entries, "failures", reading.failures,
                            "causes", reading.causes);
    g_autofree char *given = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    if (!ok)
        return false;

    g_autoptr(PgResult) answer =
        order ? query_result(hospital, "regroup_apply",
                             PG_ARGS(pg_text(given), pg_int(order->rules_version),
                                     pg_text(order->why), pg_text(order->scope)),
                             error)
              : query_result(hospital, "regroup_preview", PG_ARGS(pg_text(given)), error);
    if (answer)
        add_answer(reading.result, pg_get_text(answer, 0, 0), hospital_rules(hospital)->mask);
    return answer != NULL;
}

Regrouping *regroup_run(Hospital *hospital, const Selection *entries, const RegroupOrder *order,
                        GError **error)
{
    g_autoptr(Regrouping) result = regrouping_new();
    *result = (Regrouping){.row = result->row,
                           .dry_run = !order,
                           .audit = NONE,
                           .batch = NONE,
                           .entries = selection_count(entries),
                           .moves = json_array(),
                           .suggestions = json_array()};
    g_autoptr(GHashTable) guesses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Reading reading = {.hospital = hospital, .result = result, .guesses = guesses};
    for (guint first = 0; first < selection_count(entries); first += PART_ENTRIES) {
        if (run_part(reading, entries, first, MIN(first + PART_ENTRIES, selection_count(entries)),
                     order, error))
            continue;
        if (order && result->changed > 0)
            g_prefix_error(error, "stopped after %" G_GINT64_FORMAT " entries were regrouped: ",
                           result->changed);
        return NULL;
    }
    return g_steal_pointer(&result);
}
