/* Choosing a record's dialect, collecting its fields, and undoing what it did to the record. */
#include "ward/core/letter/dialect.h"

#include "dialect_decode.h"
#include "envelope.h"
#include "ward/core/span.h"

static const Dialect *const no_dialect = &dialect_table[0];

static const Dialect *builtin_named(const char *name)
{
    for (const Dialect *dialect = dialect_table; dialect->name; dialect++) {
        if (strcmp(dialect->name, name) == 0)
            return dialect;
    }
    return NULL;
}

const char *dialect_title(const char *name)
{
    const Dialect *dialect = builtin_named(name);
    return dialect ? dialect->title : name;
}

bool dialect_embeds(const char *name)
{
    const Dialect *dialect = builtin_named(name);
    return dialect && dialect->embedded;
}

bool dialect_is_reserved(const char *name)
{
    static const char *const reserved[] = {DIALECT_NONE,
                                           "spring",
                                           "spring-retry",
                                           "spring-cloud-stream",
                                           "spring-cloud-stream-embedded",
                                           "connect",
                                           "streams",
                                           "share-group",
                                           "smallrye",
                                           "smallrye-retry",
                                           "micronaut",
                                           "karafka",
                                           "karafka-2.4",
                                           "arroyo",
                                           "watermill",
                                           "silverback",
                                           "confluent-rule",
                                           "ward",
                                           NULL};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_strv_contains(reserved, lower);
}

static const CustomDialect *custom_named(const GPtrArray *custom, const char *name)
{
    for (guint i = 0; custom && i < custom->len; i++) {
        const CustomDialect *candidate = g_ptr_array_index(custom, i);
        if (strcmp(candidate->name, name) == 0)
            return candidate;
    }
    return NULL;
}

static bool is_listed(const char *const *names, const char *name)
{
    for (; names && *names; names++) {
        if (**names != *name)
            continue;
        size_t size = strlen(*names);
        if (strncmp(*names, name, (*names)[size - 1] == '*' ? size - 1 : size + 1) == 0)
            return true;
    }
    return false;
}

/* Detecting */

static const Dialect *signed_by(const Record *record, guint index, bool embedded)
{
    for (const Dialect *dialect = dialect_table; dialect->name; dialect++) {
        if (dialect->embedded == embedded &&
            is_listed(dialect->signs, record_header(record, index)->name) &&
            (!dialect->confirms || dialect->confirms(record)))
            return dialect;
    }
    return NULL;
}

/* A record can carry the headers of several frameworks. The newest failure's are last, or first
 * in a dialect that prepends. */
static const Dialect *detect(const Record *record, bool embedded)
{
    const Dialect *first = record->headers->len ? signed_by(record, 0, embedded) : NULL;
    if (first && first->prepends)
        return first;
    const Dialect *excluded = NULL;
    for (guint i = record->headers->len; i-- > 0;) {
        const Dialect *dialect = signed_by(record, i, embedded);
        if (!dialect || dialect == excluded)
            continue;
        if (!dialect->unless || !record_last_header(record, dialect->unless))
            return dialect;
        excluded = dialect;
    }
    return no_dialect;
}

/* An application's own payload can look like an envelope, so an envelope dialect that names no
 * source yields to a framework's headers. */
static bool may_claim(const CustomDialect *dialect, const char *source, bool has_builtin)
{
    if (dialect->source)
        return g_pattern_match_simple(dialect->source, source);
    for (DialectField field = 0; has_builtin && field < DIALECT_FIELD_COUNT; field++) {
        if (dialect->fields[field].path && !dialect->fields[field].header)
            return false;
    }
    return true;
}

/* Reading */

static GBytes *pick_header(const Record *record, const char *name, Pick pick)
{
    if (!name)
        return NULL;
    const Header *header =
        pick == PICK_FIRST ? record_first_header(record, name) : record_last_header(record, name);
    return header && header->value ? g_bytes_ref(header->value) : NULL;
}

static Pick pick_of(const Dialect *dialect, DialectField field)
{
    if (field <= DIALECT_GROUP || field == DIALECT_MADE_AT)
        return dialect->origin;
    return dialect->prepends ? PICK_FIRST : PICK_LAST;
}

/* carrier has the failure headers: the record itself, unless they are embedded. */
static Failure *read_builtin(const Dialect *dialect, const Record *carrier, const Record *record,
                             Instant now)
{
    g_auto(Findings) findings = {0};
    for (DialectField field = 0; field < DIALECT_FIELD_COUNT; field++) {
        Pick pick = pick_of(dialect, field);
        GBytes *value = pick_header(carrier, dialect->headers[field], pick);
        value = value ? value : pick_header(carrier, dialect->fallbacks[field], pick);
        findings.fields[field] =
            value ? value : envelope_read_path(record, dialect->paths[field], field);
    }
    if (dialect->adjust)
        dialect->adjust(record, &findings);
    Failure *failure = dialect_decode(dialect, &findings, record, now);
    failure->dialect = g_strdup(dialect->name);
    return failure;
}

static Failure *read_custom(const CustomDialect *dialect, const Record *record, Instant now)
{
    g_auto(Findings) findings = {0};
    for (DialectField field = 0; field < DIALECT_FIELD_COUNT; field++) {
        const FieldPlace *place = &dialect->fields[field];
        bool found = envelope_read_custom(record, dialect, field, &findings.fields[field]);
        if (field == DIALECT_PAYLOAD && (place->header || place->path))
            findings.payload_missing = !found;
    }
    g_autoptr(Record) inner = record_new(NULL, NULL);
    findings.payload_missing |= !envelope_read_headers(record, dialect, inner);
    Failure *failure = dialect_decode(no_dialect, &findings, record, now);
    if (inner->headers->len > 0) {
        g_autoptr(Failure) own = dialect_decode(no_dialect, &(Findings){0}, inner, now);
        if (!failure->correlation_id)
            failure->correlation_id = g_steal_pointer(&own->correlation_id);
        if (!failure->trace_id)
            failure->trace_id = g_steal_pointer(&own->trace_id);
        failure->marked = marker_find(inner, &failure->marker);
    }
    failure->dialect = g_strdup(dialect->name);
    return failure;
}

static Failure *read_any(const Record *record, const char *source, const GPtrArray *custom,
                         Instant now)
{
    const Dialect *builtin = detect(record, false);
    if (custom_named(custom, builtin->name))
        builtin = no_dialect;
    const bool framed = builtin != no_dialect && !builtin->bare;
    for (guint i = 0; custom && i < custom->len; i++) {
        const CustomDialect *dialect = g_ptr_array_index(custom, i);
        if (may_claim(dialect, source, framed) && envelope_is_custom(record, dialect))
            return read_custom(dialect, record, now);
    }
    g_autoptr(Record) embedded =
        builtin == no_dialect ? envelope_read_embedded(record->value) : NULL;
    if (embedded)
        return read_builtin(detect(embedded, true), embedded, record, now);
    return read_builtin(builtin, record, record, now);
}

Failure *dialect_read(const Record *record, const char *source, const GPtrArray *custom,
                      Instant now)
{
    Failure *failure = read_any(record, source, custom, now);
    failure->marked |= marker_find(record, &failure->marker);
    if (failure->topic)
        failure->route = g_strjoin("/", failure->topic, failure->group, NULL);
    else
        failure->route = g_utf8_make_valid(source, -1);
    return failure;
}

/* Restoring */

static bool custom_strips(const CustomDialect *dialect, const char *name)
{
    for (DialectField field = 0; field < DIALECT_FIELD_COUNT; field++) {
        /* The ids are the application's own, and were there before it failed. */
        if (field != DIALECT_CORRELATION_ID && field != DIALECT_TRACE_ID &&
            g_strcmp0(dialect->fields[field].header, name) == 0)
            return true;
    }
    if (g_strcmp0(dialect->headers.header, name) == 0)
        return true;
    for (GStrv glob = dialect->strip; glob && *glob; glob++) {
        if (g_pattern_match_simple(*glob, name))
            return true;
    }
    return false;
}

/* One of builtin and custom is NULL. */
static Record *copy_stripped(const Record *record, const Dialect *builtin,
                             const CustomDialect *custom)
{
    Record *copy = record_new(record->key, record->value);
    copy->time = record->time;
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        bool stripped =
            custom ? custom_strips(custom, header->name) : is_listed(builtin->strip, header->name);
        if (!stripped && strcmp(header->name, MARKER_HEADER) != 0)
            record_copy_header(copy, header);
    }
    return copy;
}

static void replace_bytes(GBytes **slot, GBytes *owned)
{
    g_bytes_unref(*slot);
    *slot = owned;
}

static Record *restore_builtin(const Record *record, const Dialect *dialect)
{
    Record *restored = copy_stripped(record, dialect, NULL);
    /* The header cannot tell a null key from an empty one, and null is by far the likelier. */
    g_autoptr(GBytes) key = pick_header(record, dialect->headers[DIALECT_KEY], PICK_LAST);
    if (key)
        replace_bytes(&restored->key, g_bytes_get_size(key) ? g_bytes_ref(key) : NULL);
    GBytes *payload = envelope_read_path(record, dialect->paths[DIALECT_PAYLOAD], DIALECT_PAYLOAD);
    if (payload)
        replace_bytes(&restored->value, payload);
    if (dialect->restore)
        dialect->restore(record, restored);
    if (dialect->embedded)
        replace_bytes(&restored->value, envelope_strip_embedded(record->value, dialect->strip));
    return restored;
}

static Record *restore_custom(const Record *record, const CustomDialect *dialect)
{
    g_autoptr(Record) inner = record_new(record->key, record->value);
    envelope_read_headers(record, dialect, inner);
    g_autoptr(Record) both = record_new(record->key, record->value);
    both->time = record->time;
    for (guint i = 0; i < inner->headers->len; i++)
        record_copy_header(both, record_header(inner, i));
    for (guint i = 0; i < record->headers->len; i++) {
        if (!record_last_header(inner, record_header(record, i)->name))
            record_copy_header(both, record_header(record, i));
    }
    Record *restored = copy_stripped(both, NULL, dialect);
    GBytes *bytes = NULL;
    if (envelope_read_custom(record, dialect, DIALECT_KEY, &bytes))
        replace_bytes(&restored->key, bytes);
    if (envelope_read_custom(record, dialect, DIALECT_PAYLOAD, &bytes))
        replace_bytes(&restored->value, bytes);
    return restored;
}

Record *dialect_restore(const Record *record, const char *dialect, const GPtrArray *custom)
{
    const CustomDialect *own = custom_named(custom, dialect);
    if (own)
        return restore_custom(record, own);
    const Dialect *builtin = builtin_named(dialect);
    return builtin ? restore_builtin(record, builtin) : NULL;
}

Record *dialect_replay(const Record *record, const char *dialect, const GPtrArray *custom)
{
    g_autoptr(Record) restored = dialect_restore(record, dialect, custom);
    const CustomDialect *own = custom_named(custom, dialect);
    const FieldPlace *place = own ? &own->fields[DIALECT_PAYLOAD] : NULL;
    /* A payload that was found has replaced the record's own value, so most need no second look. */
    g_autoptr(GBytes) payload = NULL;
    if (place && (place->header || place->path) && restored->value == record->value &&
        !envelope_read_custom(record, own, DIALECT_PAYLOAD, &payload))
        return NULL;
    g_autoptr(Record) inner = own ? record_new(NULL, NULL) : NULL;
    return !own || envelope_read_headers(record, own, inner) ? g_steal_pointer(&restored) : NULL;
}

static bool only_strips(const CustomDialect *dialect)
{
    for (DialectField field = 0; field < DIALECT_FIELD_COUNT; field++) {
        if (dialect->fields[field].header || dialect->fields[field].path)
            return false;
    }
    return true;
}

void dialect_strip_more(Record *record, const char *source, const GPtrArray *custom)
{
    for (guint i = 0; custom && i < custom->len; i++) {
        const CustomDialect *dialect = g_ptr_array_index(custom, i);
        if (!only_strips(dialect) || !may_claim(dialect, source, false))
            continue;
        for (guint k = record->headers->len; k-- > 0;) {
            if (custom_strips(dialect, record_header(record, k)->name))
                g_array_remove_index(record->headers, k);
        }
    }
}
