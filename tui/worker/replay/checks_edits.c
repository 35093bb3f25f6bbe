/* What the edits do where an approver cannot see. */
#include "checks_parts.h"
#include "ward/core/payload/edit_diff.h"
#include "ward/store/triage/edits.h"

bool checks_edits(Checks *checks, Hospital *hospital, GArray *candidates, GError **error)
{
    const Mask *mask = hospital_rules(hospital)->mask;
    g_autoptr(GPtrArray) edited = g_ptr_array_new();
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < candidates->len && !mask_is_empty(mask); i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (candidate->edited && !candidate->left_out) {
            g_ptr_array_add(edited, candidate);
            g_array_append_val(ids, candidate->entry);
        }
    }
    g_autoptr(GPtrArray) flagged = g_ptr_array_new();
    guint starred = 0;
    for (guint next = 0; next < ids->len;) {
        g_autoptr(GArray) page = edits_page(hospital, ids, next, error);
        if (!page)
            return false;
        for (guint i = 0; i < page->len; i++, next++) {
            const Edit *edit = &g_array_index(page, Edit, i);
            /* Without its original, nothing shows that it is the same. */
            if (!edit->after ||
                (edit->before && !edit_diff_is_hidden(mask, edit->before, edit->after)))
                continue;
            g_ptr_array_add(flagged, edited->pdata[next]);
            starred += edit->before && edit_diff_has_stars(mask, edit->before, edit->after);
        }
    }
    g_autofree char *count = checks_count(flagged);
    g_autofree char *stars = g_strdup_printf("; %u would send " MASK_TEXT " for the data", starred);
    if (flagged->len > 0)
        checks_note(checks, "masked-edit", VERDICT_WARN, flagged,
                    "%s edited under a mask, which only `ward reveal` shows%s", count,
                    starred ? stars : "");
    return true;
}
