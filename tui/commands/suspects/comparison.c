#include "ward/commands/suspects/comparison.h"

#include "healthy.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/store/entries/payloads.h"
#include "ward/store/fields/decoders.h"
#include "ward/store/fields/values.h"
#include "ward/store/teams/teams.h"
#include "ward/transport/traits.h"

enum { MOST_FAILED = 1000, MOST_OTHERS = 2000 };

/* When this share of an origin's records fails, what is in them hardly matters. */
#define NEARLY_ALL 0.9

typedef struct {
    Hospital *hospital;
    const Config *config;
    GCancellable *cancellable;
    Cohort *sample;
    Rows *entries; /* the sample's */
    Lineup *lineup;
    Decoders *decoders;
    GHashTable *unplaced; /* as in HealthySearch */
    bool has_payloads;    /* the hospital has let this login read one of the route's */
    bool mostly_failed;
    Comparison *result;
} Work;

static void work_clear(Work *work)
{
    cohort_free(work->sample);
    g_clear_pointer(&work->entries, g_ptr_array_unref);
    lineup_free(work->lineup);
    decoders_free(work->decoders);
    g_hash_table_unref(work->unplaced);
    comparison_free(work->result);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    g_clear_pointer(&comparison->suspects, g_ptr_array_unref);
    g_ptr_array_unref(comparison->basis);
    g_free(comparison->verdict);
    g_free(comparison->route);
    g_free(comparison);
}

char *comparison_shares(const Comparison *comparison, const Suspect *suspect)
{
    g_autofree char *share = text_percent(100 * suspect->share, false);
    g_autofree char *usual = text_percent(100 * suspect->usual_share, false);
    return g_strdup_printf("in %s of these and %s of %s", share, usual,
                           comparison->of_origin ? "others" : "other entries");
}

static bool read_record(Work *work, const EntryRow *entry, const Record *record, GError **error)
{
    g_autoptr(Document) document = decoders_document(work->decoders, entry, record, NULL, error);
    if (document)
        lineup_read(work->lineup, document, record);
    return document != NULL;
}

static void note_unplaced(Work *work, const Record *record)
{
    gpointer print = GUINT_TO_POINTER(healthy_print(record));
    const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(work->unplaced, print));
    g_hash_table_insert(work->unplaced, print, GUINT_TO_POINTER(count + 1));
}

/* As they failed: an edit is no part of why. */
static bool add_payloads(Work *work, Side side, const Rows *entries, GError **error)
{
    for (guint next = 0; next < entries->len;) {
        g_autoptr(GArray) ids = entries_payload_run(entries, next);
        g_autoptr(PayloadRun) payloads = payload_run_load(work->hospital, ids, true, error);
        for (guint i = 0; i < ids->len; i++) {
            const EntryRow *entry = entry_row_at(entries, next++);
            g_autoptr(Record) record = NULL;
            if (!payloads || !payload_run_unpack(payloads, i, &record, error))
                return false;
            work->has_payloads |= record != NULL;
            if (record && entry->offset == NONE)
                note_unplaced(work, record);
            lineup_add(work->lineup, side, entry->id, entry->partition);
            if (!read_record(work, entry, record, error))
                return false;
        }
    }
    return true;
}

static bool reads_payloads(const Work *work)
{
    return SET_HAS(hospital_roles(work->hospital), ROLE_OPERATOR);
}

static bool add_entries(Work *work, Side side, const Rows *entries, GError **error)
{
    if (reads_payloads(work))
        return add_payloads(work, side, entries, error);
    g_autoptr(RouteFields) declared =
        route_fields_new(hospital_rules(work->hospital), work->sample->route);
    const FieldPaths *paths = declared ? declared->paths : NULL;
    g_autoptr(GArray) data = paths ? fields_read(work->hospital, entries, paths, error) : NULL;
    if (paths && !data)
        return false;
    for (guint i = 0; i < entries->len; i++) {
        const EntryRow *entry = entry_row_at(entries, i);
        lineup_add(work->lineup, side, entry->id, entry->partition);
        if (paths)
            lineup_read_fields(work->lineup, paths,
                               &g_array_index(data, Datum, (gsize)i * paths->len));
    }
    return true;
}

/* "62 entries", or "1,000 of 4,210 entries". Owned by the caller. */
static char *name_failed(const Work *work)
{
    g_autofree char *some = text_count(work->entries->len);
    g_autofree char *all = text_plural(work->sample->entries, "entry", "entries");
    return work->entries->len < work->sample->entries ? g_strconcat(some, " of ", all, NULL)
                                                      : g_steal_pointer(&all);
}

static bool add_healthy(Work *work, const GArray *records, GError **error)
{
    Instant first = G_MAXINT64;
    Instant last = NONE;
    for (guint i = 0; i < records->len; i++) {
        const Healthy *healthy = &g_array_index(records, Healthy, i);
        first = MIN(first, healthy->record->time);
        last = MAX(last, healthy->record->time);
        lineup_add(work->lineup, SIDE_OTHERS, NONE, healthy->place.lane);
        if (!read_record(work, entry_row_at(work->entries, 0), healthy->record, error))
            return false;
    }
    const Instant now = hospital_now(work->hospital);
    g_autofree char *failed = name_failed(work);
    g_autofree char *count = text_count(records->len);
    g_autofree char *from = times_format_short(first, now, work->config->zone);
    g_autofree char *to = times_format_short(last, now, work->config->zone);
    lines_add(work->result->basis, TONE_QUIET,
              "Compared %s with %s healthy records of %s, from %s to %s.", failed, count,
              work->sample->topic, from, to);
    work->result->of_origin = true;
    return true;
}

/* Why there are no healthy records to be had, which is owned; NULL if there are. */
static char *find_healthy(Work *work, HealthySample *found)
{
    const Cohort *sample = work->sample;
    if (!work->has_payloads)
        return g_strdup(reads_payloads(work) ? "this login can read none of these payloads"
                                             : "reading the origin needs the role operator");
    if (!transport_has(sample->transport, TRAIT_LANES))
        return g_strdup("their origin keeps no records that could be read again");
    if (!sample->topic)
        return g_strdup("their dead letters name no origin");
    g_autoptr(Targets) targets = targets_new(work->config, work->hospital);
    targets_set_stop(targets, (SendStop){work->cancellable, work->cancellable});
    Target *origin =
        targets_get(targets, (TargetName){sample->transport, sample->cluster, sample->topic});
    if (!origin)
        return g_strdup_printf("the config has no brokers for cluster %s", sample->cluster);
    g_autoptr(GError) failure = NULL;
    const HealthySearch search = {work->hospital, origin,         sample,
                                  work->entries,  work->unplaced, work->cancellable};
    if (!healthy_find(&search, found, &failure))
        return error_first_line(failure->message);
    work->mostly_failed = found->seen >= LINEUP_LEAST_OTHERS &&
                          (double)found->failed >= NEARLY_ALL * (double)found->seen;
    return found->records->len >= LINEUP_LEAST_OTHERS
               ? NULL
               : g_strdup_printf("%s holds too few healthy records", sample->topic);
}

static bool add_others(Work *work, const EntryQuery *query, GError **error)
{
    g_auto(HealthySample) healthy = {0};
    g_autofree char *lack = find_healthy(work, &healthy);
    if (g_cancellable_is_cancelled(work->cancellable))
        return error_set(error, ERROR_CANCELLED, "cancelled");
    if (!lack && healthy.records)
        return add_healthy(work, healthy.records, error);
    g_autoptr(GArray) ids = sample_others(work->hospital, work->sample, query, MOST_OTHERS, error);
    g_autoptr(Rows) others = ids ? sample_entries(work->hospital, ids, error) : NULL;
    if (!others || !add_entries(work, SIDE_OTHERS, others, error))
        return false;
    g_autofree char *failed = name_failed(work);
    g_autofree char *count = text_plural(others->len, "other entry", "other entries");
    lines_add(work->result->basis, TONE_WARN,
              "Compared %s with %s of %s, not with healthy records: %s.", failed, count,
              work->sample->route, lack);
    return true;
}

static void add_caveats(const Work *work)
{
    Rows *basis = work->result->basis;
    g_autofree char *elsewhere = text_plural(work->sample->elsewhere, "entry", "entries");
    g_autofree char *unread = text_plural(lineup_unread(work->lineup), "record", "records");
    if (work->mostly_failed)
        lines_add(basis, TONE_WARN,
                  "Nearly every record of that time failed, which points away from the data.");
    if (work->sample->elsewhere > 0)
        lines_add(basis, TONE_WARN, "This is only route %s, without %s of other routes.",
                  work->sample->route, elsewhere);
    if (!reads_payloads(work))
        lines_add(basis, TONE_WARN, "A viewer compares only partitions and declared fields.");
    if (lineup_unread(work->lineup) > 0)
        lines_add(basis, TONE_WARN, "The fields of %s could not be read, and are left out.",
                  unread);
}

static char *verdict_of(const Work *work)
{
    if (work->result->suspects->len > 0)
        return NULL;
    if (lineup_count(work->lineup, SIDE_FAILED) < LINEUP_LEAST_FAILED)
        return g_strdup_printf("Too few entries to tell: it takes %d.", LINEUP_LEAST_FAILED);
    if (work->mostly_failed)
        return g_strdup("Nothing sets these apart: nearly all of that time failed.");
    const int64_t others = lineup_count(work->lineup, SIDE_OTHERS);
    if (others == 0)
        return g_strdup("There are no other records to compare these with.");
    if (others < LINEUP_LEAST_OTHERS)
        return g_strdup_printf(
            "Too few other records to compare these with: %d of the %d it takes.", (int)others,
            LINEUP_LEAST_OTHERS);
    if (!reads_payloads(work))
        return g_strdup("Nothing that a viewer may read sets these apart.");
    if (lineup_unread(work->lineup) > 0)
        return g_strdup("Nothing that could be read sets these apart.");
    if (!work->result->of_origin)
        return g_strdup("Nothing sets these apart from the route's other entries.");
    return g_strdup("Nothing sets these apart from healthy records.");
}

Comparison *comparison_make(Hospital *hospital, const Config *config, const EntryQuery *query,
                            GCancellable *cancellable, GError **error)
{
    g_auto(Work) work = {
        .hospital = hospital,
        .config = config,
        .cancellable = cancellable,
        .sample = sample_take(hospital, query, MOST_FAILED, error),
        .lineup = lineup_new(hospital_rules(hospital)->mask),
        .decoders = decoders_new(hospital),
        .unplaced = g_hash_table_new(NULL, NULL),
        .result = g_new0(Comparison, 1),
    };
    work.result->basis = rows_new();
    if (!work.sample ||
        !teams_require_entry(hospital, g_array_index(work.sample->ids, Id, 0), error))
        return NULL;
    work.entries = sample_entries(hospital, work.sample->ids, error);
    if (!work.entries || !add_entries(&work, SIDE_FAILED, work.entries, error))
        return NULL;
    if (work.entries->len >= LINEUP_LEAST_FAILED && !add_others(&work, query, error))
        return NULL;
    add_caveats(&work);
    work.result->route = g_strdup(work.sample->route);
    work.result->suspects = lineup_rank(work.lineup);
    work.result->verdict = verdict_of(&work);
    return g_steal_pointer(&work.result);
}
