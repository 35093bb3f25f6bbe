#include "ward/store/causes/cause_detail.h"

#include "ward/core/cause/fingerprint.h"
#include "ward/store/causes/life.h"
#include "ward/store/entries/masking.h"
#include "ward/store/query.h"

#include <string.h>

enum { SAMPLED = 1000, SAMPLES_SHOWN = 5, VALUES_SHOWN = 10, AFTER_CHARACTERS = 24 };

SHAPE_DEFINE(cause_route_shape, CauseRoute, FIELD(CauseRoute, route, TEXT),
             FIELD(CauseRoute, cause, INT), FIELD(CauseRoute, backlog, INT));
SHAPE_DEFINE(cause_value_shape, CauseValue, FIELD(CauseValue, part, INT),
             FIELD(CauseValue, after, TEXT), FIELD(CauseValue, values, INT),
             FIELD(CauseValue, value, TEXT), FIELD(CauseValue, entries, INT));
SHAPE_DEFINE(cause_sample_shape, CauseSample, FIELD(CauseSample, id, INT),
             FIELD(CauseSample, state, TEXT), FIELD(CauseSample, failed_at, INSTANT),
             FIELD(CauseSample, key, TEXT), FIELD(CauseSample, message, MASKED));
SHAPE_DEFINE(cause_event_shape, CauseEvent, FIELD(CauseEvent, at, INSTANT),
             FIELD(CauseEvent, actor, TEXT), FIELD(CauseEvent, action, TEXT),
             FIELD(CauseEvent, why, MASKED), FIELD(CauseEvent, effect, TEXT));
SHAPE_DEFINE(treatment_shape, Treatment, FIELD(Treatment, at, INSTANT),
             FIELD(Treatment, actor, TEXT), FIELD(Treatment, action, TEXT),
             FIELD(Treatment, why, MASKED), FIELD(Treatment, entries, INT),
             FIELD(Treatment, batch, INT), FIELD(Treatment, state, TEXT),
             FIELD(Treatment, batch_entries, INT), FIELD(Treatment, sent, INT),
             FIELD(Treatment, resolved, INT), FIELD(Treatment, returned, INT));

/* Of a message that is masked already. */
static Fingerprint *read_message(const CauseRow *cause, const char *message)
{
    g_autoptr(Failure) failure = failure_new();
    failure->root_exception = g_strdup(cause->exception);
    failure->root_message = g_strdup(message);
    return fingerprint_new(failure);
}

/* A merged cause has messages of several shapes, whose parts do not line up. Returns the messages
 * of the commonest, borrowed from the samples. */
static GPtrArray *commonest_messages(const CauseDetail *detail)
{
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                                         (GDestroyNotify)g_ptr_array_unref);
    GPtrArray *most = NULL;
    for (guint i = 0; i < detail->samples->len; i++) {
        char *message = cause_sample_at(detail->samples, i)->message;
        if (!message)
            continue;
        g_autoptr(Fingerprint) read = read_message(detail->cause, message);
        GPtrArray *alike = g_hash_table_lookup(shapes, &read->shape);
        if (!alike) {
            alike = g_ptr_array_new();
            g_hash_table_insert(shapes, g_memdup2(&read->shape, sizeof read->shape), alike);
        }
        g_ptr_array_add(alike, message);
        most = !most || alike->len > most->len ? alike : most;
    }
    return most ? g_ptr_array_ref(most) : g_ptr_array_new();
}

/* The last few words of the wording between an open place and the last one that varies. */
static char *words_before(GStrv pieces, const bool *varies, guint place)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i <= 2 * place && pieces[i]; i++) {
        if (i % 2 && varies[i / 2])
            g_string_truncate(text, 0);
        else
            g_string_append(text, pieces[i]);
    }
    const char *start = g_strstrip(text->str);
    while (g_utf8_strlen(start, -1) > AFTER_CHARACTERS && strchr(start, ' '))
        start = strchr(start, ' ') + 1;
    return g_strdup(start);
}

static int commoner_first(gconstpointer first, gconstpointer second)
{
    const CauseValue *a = *(CauseValue *const *)first;
    const CauseValue *b = *(CauseValue *const *)second;
    return a->entries == b->entries ? strcmp(a->value, b->value) : a->entries > b->entries ? -1 : 1;
}

/* `messages` has the values of each, as a GStrv. */
static Rows *count_values(const GPtrArray *messages, guint place)
{
    Rows *values = rows_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < messages->len; i++) {
        GStrv texts = messages->pdata[i];
        if (place >= g_strv_length(texts))
            continue;
        CauseValue *value = g_hash_table_lookup(seen, texts[place]);
        if (!value) {
            value = cause_value_new();
            value->value = g_strdup(texts[place]);
            value->entries = 0;
            g_ptr_array_add(values, value);
            g_hash_table_insert(seen, value->value, value);
        }
        value->entries++;
    }
    g_ptr_array_sort(values, commoner_first);
    return values;
}

/* Values are read from the messages each time, so that erasure and masks apply to them. */
static void find_values(CauseDetail *detail, const Mask *mask)
{
    g_autoptr(GPtrArray) messages = commonest_messages(detail);
    detail->sampled = messages->len;
    detail->values = rows_new();
    if (messages->len == 0)
        return;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (guint i = 0; i < messages->len; i++)
        g_ptr_array_add(texts,
                        fingerprint_values(detail->cause->exception, messages->pdata[i], mask));
    g_autoptr(Fingerprint) first = read_message(detail->cause, messages->pdata[0]);
    g_auto(GStrv) pieces = g_strsplit(first->pieces, "\x1f", -1);

    g_autofree bool *varies = g_new0(bool, first->words->len + 1);
    int64_t part = 0;
    for (guint place = 0; place < first->words->len; place++) {
        g_autoptr(Rows) values = count_values(texts, place);
        const guint count = values->len;
        if (count < 2)
            continue;
        varies[place] = true;
        part++;
        for (guint i = 0; i < MIN(count, VALUES_SHOWN); i++) {
            CauseValue *value = g_ptr_array_steal_index(values, 0);
            value->part = part;
            value->values = count;
            value->after = words_before(pieces, varies, place);
            g_ptr_array_add(detail->values, value);
        }
    }
}

static void keep_few_samples(Rows *samples, const Mask *mask)
{
    g_ptr_array_set_size(samples, (gint)MIN(samples->len, SAMPLES_SHOWN));
    for (guint i = 0; i < samples->len; i++) {
        g_autofree char *key = cause_sample_at(samples, i)->key;
        cause_sample_at(samples, i)->key = masking_key(mask, key);
    }
}

CauseDetail *cause_detail(Hospital *hospital, Id id, GError **error)
{
    g_autoptr(CauseDetail) detail = g_new0(CauseDetail, 1);
    detail->cause = cause_get(hospital, id, error);
    if (!detail->cause)
        return NULL;
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, detail->cause);
    if (!causes_find_incidents(hospital, one, error) ||
        !cause_successors(hospital, detail->cause->id, &detail->regrouped_to, error))
        return NULL;
    const PgValue cause = pg_int(detail->cause->id);
    const struct {
        Rows **rows;
        const char *query;
        const PgValue *args;
        const Shape *shape;
    } lists[] = {
        {&detail->routes, "cause_routes", PG_ARGS(cause), &cause_route_shape},
        {&detail->samples, "cause_samples", PG_ARGS(cause, pg_int(SAMPLED)), &cause_sample_shape},
        {&detail->notes, "cause_story", PG_ARGS(cause, pg_bool(true)), &cause_event_shape},
        {&detail->history, "cause_story", PG_ARGS(cause, pg_bool(false)), &cause_event_shape},
        {&detail->treatments, "cause_treatments", PG_ARGS(cause), &treatment_shape},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        *lists[i].rows = query_rows(hospital, lists[i].query, lists[i].args, lists[i].shape, error);
        if (!*lists[i].rows)
            return NULL;
    }
    find_values(detail, hospital_rules(hospital)->mask);
    keep_few_samples(detail->samples, hospital_rules(hospital)->mask);
    return g_steal_pointer(&detail);
}

void cause_detail_free(CauseDetail *detail)
{
    if (!detail)
        return;
    cause_row_free(detail->cause);
    g_clear_pointer(&detail->routes, g_ptr_array_unref);
    g_clear_pointer(&detail->values, g_ptr_array_unref);
    g_clear_pointer(&detail->samples, g_ptr_array_unref);
    g_clear_pointer(&detail->notes, g_ptr_array_unref);
    g_clear_pointer(&detail->history, g_ptr_array_unref);
    g_clear_pointer(&detail->treatments, g_ptr_array_unref);
    g_free(detail->regrouped_to);
    g_free(detail);
}
