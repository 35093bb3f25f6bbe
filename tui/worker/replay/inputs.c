#include "inputs.h"

#include "replay_parts.h"
#include "ward/core/letter/marker.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/span.h"
#include "ward/store/approval/frozen.h"
#include "ward/store/entries/payloads.h"
#include "ward/transport/hook/hook_target.h"

/* Reading the origin */

/* Reading origins must end well before the chunk can be taken over. */
static const Duration READ_BUDGET = 3 * G_TIME_SPAN_SECOND;

/* How far a producer's clock may be ahead: what Kafka 4 allows by default. */
static const Duration CLOCK_SKEW = G_TIME_SPAN_HOUR;

typedef struct {
    ScanVisitor visitor;
    Record *found;
} OriginRead;

static void keep_record(ScanVisitor *visitor, int64_t lane, int64_t position, const Record *record)
{
    (void)lane;
    (void)position;
    Record *copy = record_new(record->key, record->value);
    copy->time = record->time;
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        if (!g_str_equal(header->name, MARKER_HEADER))
            record_add_header(copy, header->name, header->value);
    }
    ((OriginRead *)visitor)->found = copy;
}

/* Sets *record to NULL if the lane has none there. */
static bool read_at(Target *topic, int64_t lane, int64_t position, Record **record, GError **error)
{
    g_autoptr(GArray) from = positions_new((guint)lane + 1, NONE);
    g_autoptr(GArray) to = positions_new((guint)lane + 1, NONE);
    g_array_index(from, int64_t, lane) = position;
    g_array_index(to, int64_t, lane) = position + 1;
    OriginRead read = {{keep_record, NONE, NULL}, NULL};
    const bool scanned = topic->ops->lanes->scan(topic, from, to, &read.visitor, error);
    *record = read.found;
    return scanned;
}

/* A record that is dated after its dead letter came from a clock that is ahead, or is another one
 * in a recreated topic. A date still to come shows the first, and so does an older record. */
static bool check_same_topic(Target *topic, const Origin *origin, Instant dated, GError **error)
{
    if (dated <= origin->admitted_at || dated > g_get_real_time())
        return true;
    g_autoptr(Record) oldest = NULL;
    if (dated <= origin->admitted_at + CLOCK_SKEW) {
        g_autoptr(GArray) first = topic->ops->lanes->since(topic, 0, error);
        const int64_t position = first ? positions_at(first, origin->lane) : NONE;
        if (!first || (position != NONE && !read_at(topic, origin->lane, position, &oldest, error)))
            return false;
    }
    return (oldest && oldest->time <= origin->admitted_at) ||
           error_set(error, ERROR_NOT_FOUND,
                     "%s no longer holds its record: the one at its offset is dated after the "
                     "failure, as in a recreated topic",
                     topic->name);
}

static Record *read_origin(Targets *targets, const Origin *origin, GError **error)
{
    Target *topic =
        targets_get(targets, (TargetName){origin->transport, origin->cluster, origin->topic});
    if (!topic || !topic->ops->lanes) {
        error_set(error, ERROR_UNAVAILABLE, "this worker cannot read the origin %s", origin->topic);
        return NULL;
    }
    g_auto(TargetExtent) extent = {0};
    if (!topic->ops->lanes->extent(topic, &extent, error))
        return NULL;
    const GArray *to = extent.ends;
    if (origin->lane >= 0 && origin->lane < to->len && positions_at(to, origin->lane) == NONE) {
        error_set(error, ERROR_UNAVAILABLE, "%s", extent.trouble);
        return NULL;
    }
    g_autoptr(Record) record = NULL;
    if (origin->lane >= 0 && origin->position < positions_at(to, origin->lane) &&
        !read_at(topic, origin->lane, origin->position, &record, error))
        return NULL;
    if (record && !check_same_topic(topic, origin, record->time, error))
        return NULL;

    if (!record)
        error_set(error, ERROR_NOT_FOUND, "%s no longer holds its record", origin->topic);
    else if (!record->value && !origin->null_allowed)
        error_set(error, ERROR_REFUSED, "its record in %s has a null value", origin->topic);
    else
        return g_steal_pointer(&record);
    return NULL;
}

static bool fill_from_origin(Job *job, Targets *targets, Id entry, Parcel *parcel, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    g_autoptr(Origin) origin = batch_sends_origin(job_hospital(job), entry, &trouble);
    if (!origin && !error_is(trouble, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    parcel->record = origin ? read_origin(targets, origin, &trouble) : NULL;
    if (!parcel->record) {
        parcel->delivery = replay_is_passing(trouble) ? DELIVERY_LATER : DELIVERY_REFUSED;
        parcel->problem = error_first_line(
            origin ? trouble->message
                   : "its payload is gone, or its [dialect] in the rules finds none");
    }
    return true;
}

/* Calling hooks */

/* A stored key's text is cut at a whole character, within 255 bytes. */
enum { WHOLE_KEY_MOST = 250 };

/* Without a payload there is only the key's text, which is the key unless it was cut or escaped. */
static GBytes *key_of(const HookInput *input, const Record *stored)
{
    if (stored)
        return stored->key ? g_bytes_ref(stored->key) : NULL;
    if (!input->key || strlen(input->key) > WHOLE_KEY_MOST ||
        g_regex_match_simple("\\\\[xuUnrt]", input->key, 0, 0))
        return NULL;
    return g_bytes_new(input->key, strlen(input->key));
}

/* One that is unknown is left out, so that a hook which needs it fails instead of answering no. */
static void add_value(Record *call, const char *name, Span text)
{
    if (!text.data || !g_utf8_validate_len(text.data, text.size, NULL))
        return;
    g_autoptr(GBytes) value = g_bytes_new(text.data, text.size);
    record_add_header(call, name, value);
}

/* A report's names get a prefix: its writer must not choose a command's WARD_ variables. */
static void add_context(Record *call, const HookInput *input)
{
    JsonToken object;
    if (!input->context || !json_scan_find(input->context, strlen(input->context), "", &object))
        return;
    JsonScanner members = json_scan_enter(object);
    for (JsonToken key, value; json_scan_member(&members, &key, &value);) {
        g_autoptr(GString) name = g_string_ascii_down(json_scan_unescape(key));
        g_string_prepend(name, input->from_table ? "" : "context_");
        if (strspn(name->str, G_CSET_a_2_z G_CSET_DIGITS "_") != name->len ||
            record_first_header(call, name->str))
            continue;
        g_autoptr(GString) text = value.kind == TOKEN_STRING
                                      ? json_scan_unescape(value)
                                      : g_string_new_len(value.start, (gssize)value.length);
        if (value.kind == TOKEN_NULL)
            record_add_header(call, name->str, NULL);
        else
            add_value(call, name->str, (Span){text->str, text->len});
    }
}

Record *inputs_call(const HookInput *input, const Record *stored)
{
    g_autoptr(GBytes) key = key_of(input, stored);
    g_autofree char *entry = g_strdup_printf("%" G_GINT64_FORMAT, input->entry_id);
    Record *call = record_new(key, stored ? stored->value : NULL);
    add_value(call, "key", span_of_bytes(key));
    add_value(call, "entry", span_of(entry));
    add_value(call, "route", span_of(input->route));
    add_value(call, "reference", span_of(input->reference));
    add_value(call, "correlation_id", span_of(input->correlation_id));
    add_value(call, "idempotency_key", span_of(input->idempotency_key));
    if (input->idempotent)
        record_add_header(call, HOOK_TARGET_IDEMPOTENT, NULL);
    add_context(call, input);
    return call;
}

/* Takes the problem. */
static void keep_back(Parcel *parcel, Delivery delivery, char *problem)
{
    g_clear_pointer(&parcel->record, record_free);
    g_free(parcel->problem);
    parcel->delivery = delivery;
    parcel->problem = problem;
}

/* NULL, with the parcel kept for later, when there is no answer yet. */
static Outcome *ask(Job *job, Targets *targets, const char *name, const Record *call,
                    Parcel *parcel)
{
    Target *hook = targets_hook(targets, name);
    if (!hook) {
        keep_back(parcel, DELIVERY_LATER, g_strdup_printf("the worker has no [hook %s]", name));
        return NULL;
    }
    g_autoptr(Outcome) outcome = hook_target_ask(hook, call, job_stopping(job));
    if (outcome->kind != OUTCOME_RETRY && !g_cancellable_is_cancelled(job_stopping(job)))
        return g_steal_pointer(&outcome);
    keep_back(parcel, DELIVERY_LATER, g_strdup_printf("hook %s: %s", name, outcome->reason));
    parcel->retry_after = outcome->retry_after;
    return NULL;
}

/* Makes the parcel one that goes, with this value. */
static void set_value(Parcel *parcel, const HookInput *input, const Record *call, GBytes *value)
{
    if (!parcel->record && input->key && !call->key &&
        !transport_has(input->transport, TRAIT_CALLS)) {
        keep_back(parcel, DELIVERY_REFUSED, g_strdup("its key was not kept whole"));
        return;
    }
    if (!parcel->record)
        parcel->record = record_new(call->key, NULL);
    g_bytes_unref(parcel->record->value);
    parcel->record->value = value ? g_bytes_ref(value) : NULL;
    parcel->edited = true;
    parcel->delivery = DELIVERY_LATER;
    g_clear_pointer(&parcel->problem, g_free);
}

/* Only a record that is gone falls back. After an error, the stored one may well be out of date. */
static void fetch(Job *job, Targets *targets, const HookInput *input, const Record *call,
                  Parcel *parcel)
{
    g_autoptr(Outcome) outcome = ask(job, targets, input->fetch_hook, call, parcel);
    if (!outcome)
        return;
    if (outcome->kind == OUTCOME_OK && outcome->body && g_bytes_get_size(outcome->body) > 0) {
        set_value(parcel, input, call, outcome->body);
    } else if (outcome->kind != OUTCOME_ABSENT) {
        keep_back(
            parcel, outcome->kind == OUTCOME_UNDELIVERED ? DELIVERY_LATER : DELIVERY_REFUSED,
            g_strdup_printf("hook %s could not fetch the record: %s", input->fetch_hook,
                            outcome->kind == OUTCOME_OK ? "its answer is empty" : outcome->reason));
    } else if (input->input == INPUT_FETCH || !parcel->record) {
        keep_back(parcel, DELIVERY_REFUSED,
                  g_strdup_printf("the record is gone at its source (hook %s: %s)",
                                  input->fetch_hook, outcome->reason));
    }
}

/* An edit was approved as it stands, so it goes whatever the route's input. */
static void choose_input(Job *job, Targets *targets, const HookInput *input, const Record *call,
                         Parcel *parcel)
{
    const RouteInput kind = input->edited ? INPUT_STORED : input->input;
    if (kind == INPUT_FETCH || kind == INPUT_FETCH_OR_STORED) {
        fetch(job, targets, input, call, parcel);
    } else if (kind == INPUT_REFERENCE && input->reference) {
        g_autoptr(GBytes) reference = g_bytes_new(input->reference, strlen(input->reference));
        set_value(parcel, input, call, reference);
    } else if (kind == INPUT_REFERENCE) {
        keep_back(parcel, DELIVERY_REFUSED, g_strdup("it has no reference"));
    } else if (!parcel->record && transport_has(input->transport, TRAIT_REQUEUES)) {
        set_value(parcel, input, call, NULL);
    }
}

/* Calls with one key keep their order, also where only a part of that key was kept. */
static void make_call(Parcel *parcel, const HookInput *input, Record *call)
{
    if (input->key && !(input->edited && call->key)) {
        g_bytes_unref(call->key);
        call->key = g_bytes_new(input->key, strlen(input->key));
    }
    g_bytes_unref(call->value);
    call->value = g_steal_pointer(&parcel->record->value);
    record_free(parcel->record);
    parcel->record = call;
}

/* Verifies a parcel, and gives it the input that its plan names, in the form that its target takes.
 */
static bool apply_hooks(Job *job, Targets *targets, Id chunk, const HookInput *input,
                        Parcel *parcel, GError **error)
{
    if (input->entry_id == NONE) {
        keep_back(parcel, DELIVERY_LATER, NULL);
        return true;
    }
    g_autoptr(Record) call = inputs_call(input, parcel->record);

    if (input->verify_hook) {
        g_autoptr(Outcome) answer = ask(job, targets, input->verify_hook, call, parcel);
        if (!answer)
            return true;
        if (answer->kind != OUTCOME_ABSENT) {
            /* Its attempt goes, so this refusal is recorded for nothing. */
            keep_back(parcel, DELIVERY_REFUSED, NULL);
            return hook_calls_withdraw(job_hospital(job), chunk, input,
                                       answer->kind == OUTCOME_OK ? NULL : answer->reason, error);
        }
    }
    choose_input(job, targets, input, call, parcel);
    if (parcel->record && transport_has(input->transport, TRAIT_CALLS))
        make_call(parcel, input, g_steal_pointer(&call));
    return true;
}

/* Filling a run */

enum { RUN_BYTES = 24 << 20, HEADER_OVERHEAD = 160 };

static gsize memory_of(const Record *record)
{
    return record ? record_size(record) + (gsize)record->headers->len * HEADER_OVERHEAD : 0;
}

bool inputs_fill(Job *job, Targets *targets, const Rows *intents, Parcel *parcels, ParcelRun *run,
                 GError **error)
{
    g_autoptr(GArray) ids = g_array_sized_new(false, false, sizeof(Id), intents->len);
    for (guint i = run->first; i < intents->len; i++)
        g_array_append_val(ids, intent_at(intents, i)->entry);
    g_autoptr(PayloadRun) stored = payload_run_outgoing(job_hospital(job), ids, error);
    if (!stored)
        return false;
    const bool hooked = intent_at(intents, 0)->hooked;
    g_autoptr(Rows) inputs = hooked ? hook_calls_inputs(job_hospital(job), intents, error) : NULL;
    if (hooked && !inputs)
        return false;

    const Instant deadline = g_get_monotonic_time() + READ_BUDGET;
    gsize bytes = 0;
    for (guint k = 0; k < payload_run_length(stored) && bytes < RUN_BYTES; k++) {
        const guint i = run->first + k;
        Intent *intent = intent_at(intents, i);
        Parcel *parcel = &parcels[i];
        run->end = i + 1;
        if (!payload_run_unpack(stored, k, &parcel->record, error))
            return false;
        intent->embeds = payload_run_embeds(stored, k);
        if (!parcel->record && g_get_monotonic_time() >= deadline)
            break;
        if (!parcel->record && !fill_from_origin(job, targets, intent->entry, parcel, error))
            return false;
        if (hooked &&
            !apply_hooks(job, targets, intent->chunk, hook_input_at(inputs, i), parcel, error))
            return false;
        if (!parcel->record && parcel->delivery == DELIVERY_LATER)
            break;
        bytes += memory_of(parcel->record);
    }
    return true;
}

bool inputs_hold_hooks(Hospital *hospital, Targets *targets, Id batch, bool *same, GError **error)
{
    g_autoptr(Rows) hooks = frozen_hooks(hospital, batch, error);
    *same = true;
    for (guint i = 0; hooks && i < hooks->len && *same; i++) {
        const BatchHook *hook = batch_hook_at(hooks, i);
        const Target *target = targets_get(targets, (TargetName){hook->transport, "", hook->name});
        if (!target)
            continue;
        g_auto(HookDestination) destination = hook_destination(hook_target_spec(target));
        if (!frozen_hold(hospital, hook, &destination, same, error))
            return false;
    }
    return hooks != NULL;
}
