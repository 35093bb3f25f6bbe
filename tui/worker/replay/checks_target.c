/* Whether a target exists, will take the records, and is read by others. */
#include "checks_parts.h"
#include "replay_parts.h"
#include "ward/core/letter/marker.h"
#include "ward/core/text.h"
#include "ward/store/entries/payloads.h"
#include "ward/store/triage/edits.h"
#include "ward/transport/transport.h"

enum { GROUPS_NAMED = 8, PAGE_ENTRIES = 2000, PAGE_BYTES = 2 * 1024 * 1024 };

static void check_lanes(Checks *checks, const Target *target, const Candidates *candidates,
                        guint lanes)
{
    g_autoptr(GPtrArray) lost = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        if (candidate->lane >= lanes && g_strcmp0(candidate->route->origin, target->name) == 0)
            g_ptr_array_add(lost, candidate);
    }
    g_autofree char *count = checks_count(lost);
    if (lost->len > 0)
        checks_note(checks, "lost-partition", VERDICT_WARN, lost,
                    "%s from a partition that %s no longer has: the key will decide", count,
                    target->name);
}

static void check_sizes(Checks *checks, const Target *target, const Candidates *candidates,
                        int64_t limit)
{
    g_autoptr(GPtrArray) large = g_ptr_array_new();
    guint known = 0;
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        known += candidate->size != NONE;
        if (candidate->size != NONE && candidate->size + MARKER_SIZE_MAX > limit)
            g_ptr_array_add(large, candidate);
    }
    const bool included = checks->included && g_strv_contains(checks->included, "too-large");
    g_autofree char *count = checks_count(large);
    g_autofree char *size = text_size((guint64)limit);
    /* The check from-origin tells of the sizes that are unknown. */
    if (known == 0)
        return;
    if (large->len == 0)
        checks_note(checks, "too-large", VERDICT_OK, NULL, "every %srecord fits %s (%s)",
                    known < candidates->len ? "stored " : "", target->name, size);
    else
        checks_note(checks, "too-large", included ? VERDICT_WARN : VERDICT_OUT, large,
                    "%s too large for %s (%s) once the marker is added%s", count, target->name,
                    size, included ? " (included on request)" : "");
}

static void check_keys(Checks *checks, const Target *target, const Candidates *candidates)
{
    g_autoptr(GPtrArray) keyless = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        if (!candidate->has_key && !candidate->edited && candidate->size != NONE &&
            !candidate->left_out)
            g_ptr_array_add(keyless, candidate);
    }
    g_autofree char *count = checks_count(keyless);
    if (keyless->len > 0)
        checks_note(checks, "no-key", VERDICT_WARN, keyless,
                    "%s with no key, which the compacted topic %s will refuse", count,
                    target->name);
}

static void check_facts(Checks *checks, Target *target, const Candidates *candidates)
{
    g_autoptr(GError) error = NULL;
    TargetFacts facts = {.size_limit = NONE};
    if (!target->ops->inspect(target, &facts, &error)) {
        checks_could_not(checks, "the size limit of", target->name, error);
        return;
    }
    if (facts.size_limit != NONE)
        check_sizes(checks, target, candidates, facts.size_limit);
    if (facts.compacted)
        check_keys(checks, target, candidates);
}

/* Adds to `others` the readers that did not fail on this route, and says whether there are any.
 * Where the failing group is unknown, the origin's only reader must be it. */
static bool add_others(Checks *checks, const BatchRoute *route, GStrv readers, GHashTable *others)
{
    if (!route->group && g_strv_length(readers) == 1 && !g_strcmp0(route->origin, route->target))
        return false;
    bool any = false;
    for (char **reader = readers; *reader; reader++) {
        if (g_strcmp0(*reader, route->group) == 0) {
            g_array_append_val(checks->read_routes, route->route);
        } else {
            g_hash_table_add(others, *reader);
            any = true;
        }
    }
    return any;
}

static void warn_of_others(Checks *checks, const Target *target, const Candidates *flagged,
                           GHashTable *others)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(others), (GCompareFunc)g_strcmp0);
    g_autoptr(GString) list = g_string_new(NULL);
    int named = 0;
    for (const GList *name = names; name && named < GROUPS_NAMED; name = name->next)
        g_string_append_printf(list, "%s%s", named++ ? ", " : "", (const char *)name->data);
    const guint count = g_hash_table_size(others);
    g_autofree char *groups = text_plural(count, "other group reads", "other groups read");
    Finding *finding = checks_note(checks, "other-groups", VERDICT_WARN, flagged,
                                   "%s %s and will get these too: %s%s", groups, target->name,
                                   list->str, count > GROUPS_NAMED ? " and more" : "");
    for (const GList *name = names; name; name = name->next)
        g_ptr_array_add(finding->items, g_strconcat(target->name, "/", name->data, NULL));
}

/* One item whatever the count, so that a new group elsewhere in the cluster stops no batch. */
static void warn_of_hidden(Checks *checks, const Target *target, guint hidden)
{
    g_autofree char *groups = text_plural(hidden, "group", "groups");
    Finding *finding = checks_note(checks, "other-groups", VERDICT_WARN, NULL,
                                   "unknown: %s that this Kafka user may not describe may read %s",
                                   groups, target->name);
    g_ptr_array_add(finding->items, g_strconcat("hidden from ", target->name, NULL));
}

static void check_readers(Checks *checks, Target *target, const Candidates *candidates)
{
    g_autoptr(GError) error = NULL;
    guint hidden = 0;
    g_auto(GStrv) readers = target->ops->lanes->readers(target, &hidden, &error);
    if (!readers) {
        checks_could_not(checks, "who reads", target->name, error);
        return;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) flagged = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        gpointer route = (gpointer)candidate->route;
        if (g_hash_table_add(seen, route) && add_others(checks, route, readers, others))
            g_hash_table_add(shared, route);
        if (!candidate->left_out && g_hash_table_contains(shared, route))
            g_ptr_array_add(flagged, candidate);
    }
    if (flagged->len > 0)
        warn_of_others(checks, target, flagged, others);
    else if (readers[0])
        checks_note(checks, "other-groups", VERDICT_OK, NULL, "no other group reads %s",
                    target->name);
    else
        checks_note(checks, "no-reader", VERDICT_WARN, NULL, "no group is known to read %s",
                    target->name);
    if (hidden > 0)
        warn_of_hidden(checks, target, hidden);
}

/* The entries that have one objection in common. */
typedef struct {
    Objection objection;
    Candidates *flagged;
} Objected;

static void objected_clear(Objected *objected)
{
    g_ptr_array_unref(objected->flagged);
}

static void add_objection(GArray *all, Objection objection, Candidate *candidate)
{
    guint i = 0;
    while (i < all->len && g_array_index(all, Objected, i).objection.sentence != objection.sentence)
        i++;
    if (i == all->len)
        g_array_append_vals(all, &(Objected){objection, g_ptr_array_new()}, 1);
    g_ptr_array_add(g_array_index(all, Objected, i).flagged, candidate);
}

/* Asks the target about the records from *next on, as many as make a page. */
static bool object_to_page(Checks *checks, Target *target, const Candidates *candidates,
                           guint *next, GArray *all, GError **error)
{
    const guint first = *next;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    for (int64_t bytes = 0;
         *next < candidates->len && ids->len < PAGE_ENTRIES && bytes < PAGE_BYTES;) {
        const Candidate *candidate = candidates->pdata[(*next)++];
        g_array_append_val(ids, candidate->entry);
        bytes += candidate->size;
    }
    g_autoptr(GPtrArray) stored = payloads_replayable(checks->hospital, ids, false, error);
    if (!stored)
        return false;
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    for (guint i = 0; i < ids->len; i++) {
        if (stored->pdata[i] && !((const Candidate *)candidates->pdata[first + i])->left_out) {
            g_ptr_array_add(records, stored->pdata[i]);
            g_ptr_array_add(asked, candidates->pdata[first + i]);
        }
    }
    g_autofree Objection *objections = g_new0(Objection, asked->len);
    if (asked->len > 0 && !target->ops->object(target, (const Record *const *)records->pdata,
                                               objections, asked->len, error))
        return false;
    for (guint i = 0; i < asked->len; i++) {
        if (objections[i].check)
            add_objection(all, objections[i], asked->pdata[i]);
    }
    return true;
}

/* The first few, as " (14, 15)". */
static char *name_entries(const Candidates *flagged)
{
    enum { NAMED_MOST = 3 };
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < MIN(flagged->len, NAMED_MOST); i++)
        g_string_append_printf(out, "%s%" G_GINT64_FORMAT, i ? ", " : " (",
                               ((const Candidate *)flagged->pdata[i])->entry);
    return g_string_free(g_string_append(out, flagged->len > NAMED_MOST ? ", ...)" : ")"), false);
}

/* For a target that judges no records: its edits may have been saved where it was not known. */
static void object_to_edits(Checks *checks, Target *target, const Candidates *candidates,
                            GArray *all, GError **error)
{
    g_autoptr(GPtrArray) edited = g_ptr_array_new();
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        if (candidate->edited && !candidate->left_out) {
            g_ptr_array_add(edited, candidate);
            g_array_append_val(ids, candidate->entry);
        }
    }
    for (guint next = 0; next < ids->len;) {
        g_autoptr(GArray) page = edits_page(checks->hospital, ids, next, error);
        if (!page)
            return;
        for (guint i = 0; i < page->len; i++, next++) {
            const Edit *edit = &g_array_index(page, Edit, i);
            g_autofree char *fault =
                edit->before && edit->after
                    ? target->transport->fault_of_edit(edit->before, edit->after)
                    : NULL;
            g_autofree char *sentence = fault ? g_strconcat("with ", fault, NULL) : NULL;
            if (sentence)
                add_objection(all, (Objection){"bad-edit", g_intern_string(sentence), true},
                              edited->pdata[next]);
        }
    }
}

static void check_records(Checks *checks, Target *target, const Candidates *candidates)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Objected));
    g_array_set_clear_func(all, (GDestroyNotify)objected_clear);
    g_autoptr(GError) error = NULL;
    if (!target->ops->object)
        object_to_edits(checks, target, candidates, all, &error);
    for (guint next = 0; target->ops->object && next < candidates->len && !error;)
        object_to_page(checks, target, candidates, &next, all, &error);
    if (error)
        checks_could_not(checks, "the records for", target->name, error);
    if (error && replay_is_passing(error) && !checks->unreachable)
        checks->unreachable = error_first_line(error->message);
    for (guint i = 0; i < all->len; i++) {
        const Objected *objected = &g_array_index(all, Objected, i);
        g_autofree char *count = checks_count(objected->flagged);
        g_autofree char *which =
            objected->objection.leaves_out ? name_entries(objected->flagged) : g_strdup("");
        checks_note(checks, objected->objection.check,
                    objected->objection.leaves_out ? VERDICT_OUT : VERDICT_WARN, objected->flagged,
                    "%s%s %s", count, which, objected->objection.sentence);
    }
}

/* False when there is no point in asking it more. */
static bool check_presence(Checks *checks, Target *target, const Candidates *candidates)
{
    g_autoptr(GError) error = NULL;
    g_auto(TargetExtent) extent = {0};
    const bool exists = target->ops->lanes ? target->ops->lanes->extent(target, &extent, &error)
                                           : target->ops->exists(target, &error);
    g_autofree char *count = checks_count(candidates);
    if (exists) {
        checks_note(checks, "missing-target", VERDICT_OK, NULL, "%s exists", target->name);
        if (extent.ends)
            check_lanes(checks, target, candidates, extent.ends->len);
    } else if (error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_INVALID)) {
        checks_note(checks, "missing-target", VERDICT_OUT, candidates,
                    "%s for %s, which does not exist; ward never creates a %s", count, target->name,
                    target->transport->noun);
    } else {
        checks_could_not(checks, "the target", target->name, error);
        if (replay_is_passing(error) && !checks->unreachable)
            checks->unreachable = error_first_line(error->message);
    }
    return exists;
}

void checks_target(Checks *checks, Target *target, const Candidates *candidates)
{
    if ((target->ops->lanes || target->ops->exists) && !check_presence(checks, target, candidates))
        return;
    if (target->ops->inspect)
        check_facts(checks, target, candidates);
    if (target->ops->lanes)
        check_readers(checks, target, candidates);
    if (target->ops->object || target->transport->fault_of_edit)
        check_records(checks, target, candidates);
}
