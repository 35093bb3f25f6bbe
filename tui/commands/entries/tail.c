/* ward tail: the newest records of a source, read from the broker rather than the hospital. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/payload/payload.h"
#include "ward/core/text.h"
#include "ward/report/sources.h"
#include "ward/store/intake/sources.h"
#include "ward/store/teams/teams.h"
#include "ward/transport/cluster.h"
#include "ward/transport/transport.h"

#include <string.h>

enum { USUAL_LIMIT = 20, MOST_LIMIT = 1000, FIELD_BYTES_SHOWN = 4096, HEADERS_SHOWN = 100 };

#define POLL_TIME (100 * G_TIME_SPAN_MILLISECOND)
#define PATIENCE (10 * G_TIME_SPAN_SECOND)

/* Only a source, so that the command is no way to read any other topic. */
static bool find_cluster(Call *call, const char *name, ClusterConfig *cluster, GError **error)
{
    const char *asked = call_text(call, "cluster");
    g_autoptr(Rows) clusters = clusters_list(call->hospital, error);
    g_autoptr(Rows) sources = clusters ? sources_list(call->hospital, error) : NULL;
    const SourceRow *found = NULL;
    for (guint i = 0; sources && i < sources->len; i++) {
        const SourceRow *source = source_row_at(sources, i);
        const ClusterRow *called =
            asked ? clusters_called(clusters, source->transport, asked) : NULL;
        if (strcmp(source->name, name) != 0 || source->lanes == 0 ||
            (asked && g_ascii_strcasecmp(called ? called->name : asked, source->cluster) != 0))
            continue;
        if (found) {
            error_set(error, ERROR_USAGE, "more than one cluster has %s\nhint: add --cluster %s",
                      name, source->cluster);
            return false;
        }
        found = source;
    }
    if (found && !teams_require_source(call->hospital, found->id, error))
        return false;
    const Transport *transport = found ? transport_named(found->transport) : NULL;
    if (transport && !transport->open_log)
        return error_set(error, ERROR_REFUSED,
                         "%s is a %s, which only intake reads\n"
                         "hint: what came from it is in `ward list source:%s`",
                         name, transport->noun, name);
    const bool reached =
        found && cluster_find(call->config, clusters,
                              (SourceHome){found->transport, found->cluster}, cluster);
    if (sources && !found)
        error_set(error, ERROR_NOT_FOUND, "no source is a topic named %s\nhint: see `ward sources`",
                  name);
    else if (found && !reached)
        error_set(
            error, ERROR_NOT_FOUND,
            "the config has no brokers for cluster %s\nhint: give --brokers, or set them there",
            found->cluster);
    return reached;
}

static GStrv header_texts(const Record *record)
{
    const guint count = MIN(record->headers->len, HEADERS_SHOWN);
    GStrv texts = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++) {
        const Header *header = record_header(record, i);
        g_autofree char *name = text_escape(header->name, -1, TEXT_ONE_LINE);
        g_autofree char *value = dialect_decode_header(header);
        if (!value)
            value = payload_summary(header->value, FIELD_BYTES_SHOWN);
        texts[i] = g_strconcat(name, "=", value, NULL);
    }
    return texts;
}

static TailRow *row_of(const SourceEvent *event, const Mask *mask)
{
    TailRow *row = tail_row_new();
    row->partition = event->lane.lane;
    row->offset = event->position;
    row->problem = g_strdup(event->problem);
    if (!event->record)
        return row;
    g_autoptr(Record) masked = mask_record(mask, event->record);
    row->time = event->record->time;
    row->size = (int64_t)record_size(event->record);
    row->key = payload_summary(masked->key, FIELD_BYTES_SHOWN);
    row->value = payload_summary(masked->value, FIELD_BYTES_SHOWN);
    row->headers = header_texts(masked);
    return row;
}

static int oldest_first(gconstpointer a, gconstpointer b)
{
    const TailRow *one = *(TailRow *const *)a;
    const TailRow *other = *(TailRow *const *)b;
    return (one->time > other->time) - (one->time < other->time);
}

/* The sort is stable, so records of one time keep their order. */
static void keep_newest(Rows *rows, guint limit)
{
    g_ptr_array_sort(rows, oldest_first);
    if (rows->len > limit)
        g_ptr_array_remove_range(rows, 0, rows->len - limit);
}

/* Reads until every lane has reached the end that it had. A lane's end is cleared when it does. */
static bool read_lanes(Call *call, Source *source, GArray *lanes, guint limit, Rows *rows,
                       GError **error)
{
    guint unread = 0;
    for (guint i = 0; i < lanes->len; i++) {
        const LaneExtent *lane = &g_array_index(lanes, LaneExtent, i);
        unread += lane->end > lane->first;
        if (lane->end > lane->first)
            source->ops->seek(source, lane->name, MAX(lane->first, lane->end - limit));
    }
    for (gint64 heard_at = g_get_monotonic_time(); unread > 0;) {
        g_auto(SourceEvent) event = source->ops->next(source, POLL_TIME);
        if (g_cancellable_is_cancelled(call->cancellable))
            return error_set(error, ERROR_CANCELLED, "cancelled");
        if (event.kind == SOURCE_PROBLEM)
            return error_set(error, ERROR_UNAVAILABLE, "%s", event.problem);
        if (event.kind == SOURCE_IDLE && g_get_monotonic_time() - heard_at > PATIENCE)
            return error_set(error, ERROR_TIMEOUT, "the broker sends no records");
        if (event.kind == SOURCE_IDLE || (guint)event.lane.lane >= lanes->len)
            continue;
        heard_at = g_get_monotonic_time();
        LaneExtent *lane = &g_array_index(lanes, LaneExtent, event.lane.lane);
        if (event.record || event.problem)
            g_ptr_array_add(rows, row_of(&event, hospital_rules(call->hospital)->mask));
        if (rows->len > 2 * limit)
            keep_newest(rows, limit);
        if (lane->end != NONE && (!event.record || event.position + 1 >= lane->end)) {
            source->ops->seek(source, lane->name, NONE);
            lane->end = NONE;
            unread--;
        }
    }
    keep_newest(rows, limit);
    return true;
}

static bool run(Call *call, GError **error)
{
    const char *const topics[] = {call->words[0], NULL};
    ClusterConfig cluster;
    if (!find_cluster(call, *topics, &cluster, error))
        return false;
    cluster.topics = topics;
    g_autoptr(Source) source = transport_of(&cluster)->open_log(
        &(Reach){call->config, &cluster, call->hospital, call->cancellable, NULL}, error);
    g_autofree char *withheld = NULL;
    g_autoptr(GArray) lanes = source ? source->ops->measure(source, &withheld, error) : NULL;
    if (!lanes)
        return false;
    if (withheld)
        return error_set(error, ERROR_REFUSED, "%s", withheld);
    if (lanes->len == 0)
        return error_set(error, ERROR_NOT_FOUND, "topic %s no longer exists", *topics);

    const int64_t limit = call_number(call, "limit");
    g_autoptr(Rows) rows = rows_new();
    if (!read_lanes(call, source, lanes, limit == NONE ? USUAL_LIMIT : (guint)limit, rows, error))
        return false;
    if (rows->len == 0)
        sink_say(call->sink, TONE_QUIET, "no records");
    sink_rows(call->sink, &tail_layout, rows);
    return true;
}

const Command tail_command = {
    .name = "tail",
    .operands = "TOPIC",
    .summary = "show the newest records of a source, as the broker holds them",
    .operand = OPERAND_WORDS,
    .least_words = 1,
    .most_words = 1,
    .options = OPTIONS({.name = "limit",
                        .kind = OPTION_NUMBER,
                        .value = "N",
                        .help = "how many records; 20 unless given",
                        .most = MOST_LIMIT},
                       {.name = "cluster",
                        .kind = OPTION_TEXT,
                        .value = "NAME",
                        .help = "which cluster, if several have that topic"}),
    .roles = SET_OF(ROLE_OPERATOR),
    .safe = true,
    .run = run,
};
