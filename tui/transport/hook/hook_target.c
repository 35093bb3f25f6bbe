#include "ward/transport/hook/hook_target.h"

#include "ward/core/letter/marker.h"
#include "ward/core/span.h"

typedef struct {
    Target target;
    GPtrArray *hooks; /* alike, one for each call that has been under way with others */
    char *database;
    SendStop stop;
} HookTarget;

static Hook *first_hook(const Target *target)
{
    return ((const HookTarget *)target)->hooks->pdata[0];
}

static Outcome *call_hook(Hook *hook, const Record *call, GBytes *body, GCancellable *cancellable)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    g_autofree HookValue *values = g_new0(HookValue, call->headers->len + 1);
    HookValue *next = values;
    const char *idempotency_key = NULL;
    for (guint i = 0; i < call->headers->len; i++) {
        const Header *header = record_header(call, i);
        const Span bytes = span_of_bytes(header->value);
        const char *text =
            bytes.data ? g_string_chunk_insert_len(texts, bytes.data, (gssize)bytes.size) : NULL;
        if (g_str_equal(header->name, "idempotency_key"))
            idempotency_key = text;
        else if (!g_str_equal(header->name, HOOK_TARGET_IDEMPOTENT))
            *next++ = (HookValue){
                g_str_equal(header->name, MARKER_HEADER) ? "marker" : header->name, text};
    }
    return hook_call(hook, values, body, idempotency_key, cancellable);
}

const HookSpec *hook_target_spec(const Target *target)
{
    return hook_spec(first_hook(target));
}

Outcome *hook_target_ask(Target *target, const Record *call, GCancellable *cancellable)
{
    Hook *hook = first_hook(target);
    const HookSpec *spec = hook_spec(hook);
    const bool takes_body = !spec->url || (spec->method && !g_str_equal(spec->method, "GET") &&
                                           !g_str_equal(spec->method, "HEAD"));
    Outcome *answer = call_hook(hook, call, takes_body ? call->value : NULL, cancellable);
    /* "Accepted" is neither a yes nor the record. */
    if (answer->unfinished)
        answer->kind = OUTCOME_RETRY;
    return answer;
}

/* A statement or a mail only hands the work on, so its success is no evidence yet. */
static Delivery delivery_of(const HookSpec *spec, const Outcome *outcome, bool idempotent)
{
    switch (outcome->kind) {
    case OUTCOME_OK:
        return spec->sql || spec->smtp || outcome->unfinished ? DELIVERY_DELIVERED
                                                              : DELIVERY_CONFIRMED;
    case OUTCOME_ABSENT:
    case OUTCOME_REFUSED:
        return outcome->doubtful ? DELIVERY_UNKNOWN : DELIVERY_REFUSED;
    case OUTCOME_RETRY:
    case OUTCOME_UNDELIVERED:
        return outcome->doubtful && !idempotent ? DELIVERY_UNKNOWN : DELIVERY_LATER;
    default:
        return DELIVERY_UNKNOWN;
    }
}

static void send_parcel(Hook *hook, Parcel *parcel, GCancellable *overdue)
{
    const HookSpec *spec = hook_spec(hook);
    /* A request without a body would be a GET. */
    g_autoptr(GBytes) empty = spec->url ? g_bytes_new_static("", 0) : NULL;
    GBytes *body = parcel->record->value ? parcel->record->value : empty;
    g_autoptr(Outcome) outcome = call_hook(hook, parcel->record, body, overdue);
    const bool idempotent = record_first_header(parcel->record, HOOK_TARGET_IDEMPOTENT) != NULL;
    parcel->delivery = delivery_of(spec, outcome, idempotent);
    parcel->retry_after = outcome->retry_after;
    if (outcome->kind == OUTCOME_ABSENT && spec->sql)
        parcel->problem = g_strdup("the statement changed no row");
    else if (outcome->kind != OUTCOME_OK)
        parcel->problem = g_steal_pointer(&outcome->reason);
}

/* What the strands of one send share. */
typedef struct {
    SendStop stop;
    Instant deadline;
    gint halted; /* atomic: the hook wants a rest, or the hospital must judge a doubt */
} Sending;

/* Parcels that go one after another. Only its thread touches them, or its hook. */
typedef struct {
    Sending *sending;
    Hook *hook;
    GPtrArray *parcels;
    GThread *thread;
} Strand;

static gpointer send_strand(gpointer data)
{
    const Strand *strand = data;
    Sending *sending = strand->sending;
    for (guint i = 0; i < strand->parcels->len; i++) {
        if (g_atomic_int_get(&sending->halted) || g_get_monotonic_time() >= sending->deadline ||
            g_cancellable_is_cancelled(sending->stop.asked))
            break;
        Parcel *parcel = strand->parcels->pdata[i];
        send_parcel(strand->hook, parcel, sending->stop.overdue);
        if (parcel->delivery == DELIVERY_LATER || parcel->delivery == DELIVERY_UNKNOWN)
            g_atomic_int_set(&sending->halted, true);
    }
    return NULL;
}

/* Deals the keys out in turn, and returns how many strands have parcels. */
static guint deal(Parcel *parcels, guint count, Strand *strands, guint most)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    guint dealt = 0;
    for (Parcel *parcel = parcels; parcel < parcels + count; parcel++) {
        GBytes *key = parcel->record->key;
        Strand *strand = key ? g_hash_table_lookup(by_key, key) : NULL;
        if (!strand)
            strand = &strands[dealt++ % most];
        if (key)
            g_hash_table_insert(by_key, key, strand);
        if (!strand->parcels)
            strand->parcels = g_ptr_array_new();
        g_ptr_array_add(strand->parcels, parcel);
    }
    return MIN(dealt, most);
}

static void send_parcels(Target *target, Parcel *parcels, guint count, Instant deadline)
{
    const HookTarget *self = (HookTarget *)target;
    const HookSpec *spec = hook_target_spec(target);
    Sending sending = {.stop = self->stop, .deadline = deadline};
    Strand strands[HOOK_MOST_CONCURRENCY] = {0};
    const guint used = deal(parcels, count, strands, spec->concurrency);
    while (self->hooks->len < used)
        g_ptr_array_add(self->hooks, hook_new(spec, self->database, NULL));
    for (guint i = 0; i < used; i++) {
        strands[i].sending = &sending;
        strands[i].hook = self->hooks->pdata[i];
        strands[i].thread = g_thread_new("call", send_strand, &strands[i]);
    }
    for (guint i = 0; i < used; i++) {
        g_thread_join(strands[i].thread);
        g_ptr_array_unref(strands[i].parcels);
    }
}

static void free_target(Target *target)
{
    g_ptr_array_unref(((HookTarget *)target)->hooks);
    g_free(((HookTarget *)target)->database);
    g_free(target);
}

static const TargetOps hook_ops = {.send = send_parcels, .free = free_target};

Target *hook_target_new(const Reach *reach, const HookSpec *spec, const char *name)
{
    Hook *hook = spec ? hook_new(spec, hospital_conninfo(reach->hospital), NULL) : NULL;
    if (!hook)
        return NULL;
    HookTarget *target = g_new(HookTarget, 1);
    *target = (HookTarget){.target = {.ops = &hook_ops, .name = g_strdup(name)},
                           .hooks = g_ptr_array_new_with_free_func((GDestroyNotify)hook_free),
                           .database = g_strdup(hospital_conninfo(reach->hospital)),
                           .stop = {reach->cancellable, reach->overdue}};
    g_ptr_array_add(target->hooks, hook);
    return &target->target;
}

static void free_link(Link *link)
{
    g_free(link);
}

Link *hook_link_new(const Reach *reach, Target *(*open_target)(Link *link, const char *name))
{
    HookLink *made = g_new(HookLink, 1);
    *made = (HookLink){{open_target, free_link}, *reach};
    return &made->link;
}

static Target *open_hook(Link *link, const char *name)
{
    const Reach *reach = &((HookLink *)link)->reach;
    return hook_target_new(reach, config_hook(reach->config, name), name);
}

static Link *open_link(const Reach *reach)
{
    return hook_link_new(reach, open_hook);
}

const Transport hook_transport = {
    .name = "hook",
    .title = "a hook",
    .noun = "hook",
    .traits = SET_OF(TRAIT_CALLS) | SET_OF(TRAIT_NAMED),
    .open_link = open_link,
};
