#include "ward/store/fields/decoders.h"

#include "ward/store/hospital/surroundings.h"
#include "ward/store/query.h"

typedef struct {
    Row row;
    char *cluster;
    GStrv labels;
    bool namesake; /* another cluster has a source of the same name */
} Home;
ROW_DECLARE(Home, home)
SHAPE_DEFINE(home_shape, Home, FIELD(Home, cluster, TEXT), FIELD(Home, labels, TEXTS),
             FIELD(Home, namesake, BOOL));

struct Decoders {
    Hospital *hospital;
    Decoder *decoder;
    GHashTable *by_source; /* from a name to a Home */
    GHashTable *by_cause;  /* from an id, for namesakes: clusters never share a cause */
};

Decoders *decoders_new(Hospital *hospital)
{
    Decoders *decoders = g_new(Decoders, 1);
    *decoders = (Decoders){
        hospital,
        decoder_new(hospital_surroundings(hospital)->config, hospital_rules(hospital),
                    hospital_conninfo(hospital)),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)row_free),
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)row_free),
    };
    return decoders;
}

void decoders_free(Decoders *decoders)
{
    if (!decoders)
        return;
    decoder_free(decoders->decoder);
    g_hash_table_unref(decoders->by_source);
    g_hash_table_unref(decoders->by_cause);
    g_free(decoders);
}

static const Home *home_for(Decoders *decoders, const EntryRow *entry, GError **error)
{
    Home *home = g_hash_table_lookup(decoders->by_source, entry->source);
    home = home ? home : g_hash_table_lookup(decoders->by_cause, &entry->cause);
    if (home)
        return home;
    home = home_of(query_row(decoders->hospital, "home_of_entry", PG_ARGS(pg_int(entry->id)),
                             &home_shape, error));
    if (home && home->namesake)
        g_hash_table_insert(decoders->by_cause, g_memdup2(&entry->cause, sizeof(Id)), home);
    else if (home)
        g_hash_table_insert(decoders->by_source, g_strdup(entry->source), home);
    return home;
}

Document *decoders_document(Decoders *decoders, const EntryRow *entry, const Record *record,
                            Decoded *value, GError **error)
{
    const Mask *mask = hospital_rules(decoders->hospital)->mask;
    if (!record)
        return document_new(NULL, mask);
    const Home *home = home_for(decoders, entry, error);
    if (!home)
        return NULL;
    const DecodeOrigin origin = {entry->route, entry->topic, home->cluster,
                                 (const char *const *)home->labels};
    GCancellable *cancellable = hospital_surroundings(decoders->hospital)->cancellable;
    g_autoptr(Document) document = document_new(record, mask);
    for (RecordPart part = PART_KEY; part <= PART_VALUE; part++) {
        g_auto(Decoded) decoded =
            decode_part(decoders->decoder, &origin, record, part, cancellable);
        g_autoptr(GError) problem = NULL;
        if (decoded.problem)
            error_set(&problem, decoded.may_pass ? ERROR_UNAVAILABLE : ERROR_INVALID, "%s",
                      decoded.problem);
        document_decoded(document, part, problem ? NULL : decoded.bytes, problem);
        if (value && part == PART_VALUE) {
            *value = decoded;
            decoded = (Decoded){0};
        }
    }
    if (!g_cancellable_is_cancelled(cancellable))
        return g_steal_pointer(&document);
    error_set(error, ERROR_CANCELLED, "cancelled");
    return NULL;
}
