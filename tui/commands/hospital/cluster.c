/* ward cluster list, accept and retire. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/store/intake/clusters.h"

static LAYOUT_DEFINE(cluster_layout, cluster_row_shape,
                     {.field = "name", .title = "CLUSTER", .width = 8, .grow = 1},
                     {.field = "identity", .title = "ID", .width = 22, .grow = 1},
                     {.field = "labels", .title = "CALLED", .width = 8, .grow = 1, .shed = 2},
                     {.field = "seen_at", .title = "LAST READ", .width = 12, .shed = 1},
                     {.field = "retired_at", .title = "RETIRED", .width = 12, .shed = 1},
                     {.field = "strangers", .title = "REFUSED", .width = 22, .grow = 2});

static bool run_list(Call *call, GError **error)
{
    g_autoptr(Rows) clusters = clusters_list(call->hospital, error);
    if (clusters && clusters->len == 0)
        sink_say(call->sink, TONE_QUIET, "no cluster yet: `ward worker` meets them");
    else if (clusters)
        sink_rows(call->sink, &cluster_layout, clusters);
    return clusters != NULL;
}

/* A cluster's name is one section's label, so it says which transport is meant. */
static const ClusterRow *named(const Rows *clusters, const char *label)
{
    const ClusterRow *found = NULL;
    for (guint i = 0; !found && i < clusters->len; i++)
        found = clusters_called(clusters, cluster_row_at(clusters, i)->transport, label);
    return found;
}

/* Borrowed from the preview's rows. */
static const ClusterRow *find_operand(Call *call, Preview *preview, GError **error)
{
    preview->rows = clusters_list(call->hospital, error);
    const ClusterRow *cluster = preview->rows ? named(preview->rows, call->words[0]) : NULL;
    if (preview->rows && !cluster)
        error_set(error, ERROR_NOT_FOUND, "there is no cluster %s\nhint: see: ward cluster list",
                  call->words[0]);
    return cluster;
}

static bool preview_accept(Call *call, Preview *preview, GError **error)
{
    const ClusterRow *cluster = find_operand(call, preview, error);
    if (!cluster)
        return false;
    preview->question =
        g_strdup_printf("Accept %s as cluster %s?", call_text(call, "id"), cluster->name);
    lines_add(preview->lines, TONE_PLAIN,
              "It was %s. Its entries stay, and will be replayed there.",
              cluster->identity ? cluster->identity : "known only by its name");
    lines_add(preview->lines, TONE_PLAIN, "Its topics are read as new sources, from `start`.");
    lines_add(preview->lines, TONE_WARN, "Letters left unread on the old brokers stay unread.");
    lines_add(preview->lines, TONE_WARN, "Approved batches stop until an approver resumes them.");
    lines_add(preview->lines, TONE_WARN, "Replays that still await their outcome are parked.");
    lines_add(preview->lines, TONE_WARN,
              "Entries with no payload cannot be read from their origin.");
    return true;
}

static bool apply_accept(Call *call, const Preview *preview, GError **error)
{
    const ClusterRow *cluster = named(preview->rows, call->words[0]);
    const char *identity = call_text(call, "id");
    if (!clusters_accept(call->hospital, cluster, identity, call_text(call, "why"), error))
        return false;
    sink_say(call->sink, TONE_GOOD, "cluster %s has moved to %s", cluster->name, identity);
    return true;
}

static bool preview_retire(Call *call, Preview *preview, GError **error)
{
    const ClusterRow *cluster = find_operand(call, preview, error);
    if (!cluster)
        return false;
    preview->question = g_strdup_printf("Retire cluster %s?", cluster->name);
    lines_add(preview->lines, TONE_PLAIN,
              "Its entries stay. A worker that reads it again brings it back.");
    lines_add(preview->lines, TONE_WARN, "Approved batches that go there stop.");
    lines_add(preview->lines, TONE_WARN,
              "After a restore it is not searched, and entries that would go there are parked.");
    return true;
}

static bool apply_retire(Call *call, const Preview *preview, GError **error)
{
    const ClusterRow *cluster = named(preview->rows, call->words[0]);
    if (!clusters_retire(call->hospital, cluster, call_text(call, "why"), error))
        return false;
    sink_say(call->sink, TONE_GOOD, "cluster %s is retired", cluster->name);
    return true;
}

const Command cluster_list_command = {
    .name = "cluster list",
    .summary = "list the clusters, their ids, and the ids refused in their place",
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_list,
};

const Command cluster_accept_command = {
    .name = "cluster accept",
    .operands = "NAME",
    .summary = "accept that a cluster has moved to brokers with another id",
    .operand = OPERAND_WORDS,
    .least_words = 1,
    .most_words = 1,
    .options = OPTIONS({.name = "id",
                        .kind = OPTION_TEXT,
                        .value = "ID",
                        .help = "the new id, as a worker reported it",
                        .required = true},
                       OPTION_WHY),
    .roles = SET_OF(ROLE_ADMIN),
    .preview = preview_accept,
    .apply = apply_accept,
};

const Command cluster_retire_command = {
    .name = "cluster retire",
    .operands = "NAME",
    .summary = "say that a cluster is gone, so that nothing waits for it",
    .operand = OPERAND_WORDS,
    .least_words = 1,
    .most_words = 1,
    .options = OPTIONS(OPTION_WHY),
    .roles = SET_OF(ROLE_ADMIN),
    .preview = preview_retire,
    .apply = apply_retire,
};
