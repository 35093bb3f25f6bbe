#include "intake_review.h"

#include "ward/io/log.h"
#include "ward/store/restore/restores.h"

static int by_reach(gconstpointer a, gconstpointer b)
{
    return (((const LaneExtent *)a)->end == NONE) - (((const LaneExtent *)b)->end == NONE);
}

/* Of LaneExtent, those within reach first. NULL when the source cannot be measured. */
static GArray *measure(Source *source)
{
    g_autofree char *withheld = NULL;
    GArray *extents = source->ops->measure(source, &withheld, NULL);
    if (extents)
        g_array_sort(extents, by_reach);
    return extents;
}

/* 0 where the group has no position, or none that is known. */
static GArray *committed_by(Source *source, const char *group, const GArray *extents)
{
    GArray *committed = g_array_new(false, true, sizeof(int64_t));
    g_array_set_size(committed, extents->len);
    guint count = 0;
    while (count < extents->len && g_array_index(extents, LaneExtent, count).end != NONE)
        count++;
    g_autofree char *name = g_strdup(group);
    const ConfigStart start = {.kind = START_GROUP, .group = name};
    g_autoptr(GError) error = NULL;
    if (count > 0 && !source->ops->locate(source, &start, &g_array_index(extents, LaneExtent, 0),
                                          count, &g_array_index(committed, int64_t, 0), &error))
        log_warn("cannot compare the group with the cursors", LOG_TEXT("why", error->message));
    for (guint i = 0; i < extents->len; i++) {
        int64_t *position = &g_array_index(committed, int64_t, i);
        if (*position <= g_array_index(extents, LaneExtent, i).first)
            *position = 0;
    }
    return committed;
}

bool intake_review(const Lanes *lanes, Hospital *hospital, GError **error)
{
    bool wanted = false;
    if (!restores_wants_comparison(hospital, lanes->home.cluster, &wanted, error))
        return false;
    g_autoptr(GArray) extents = wanted ? measure(lanes->source) : NULL;
    if (!extents)
        return true;
    g_autoptr(GArray) committed = committed_by(lanes->source, hospital_group(hospital), extents);
    g_autofree const char **names = g_new0(const char *, extents->len + 1);
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < extents->len; i++) {
        const LaneExtent *extent = &g_array_index(extents, LaneExtent, i);
        const int64_t number = extent->name.lane;
        names[i] = extent->name.name;
        g_array_append_vals(numbers, &number, 1);
        g_array_append_vals(ends, &extent->end, 1);
    }
    return restores_compare_group(hospital, lanes->home.cluster, names, numbers, committed, ends,
                                  error);
}
