#include "migrate_effects.h"

#include "ward/core/cause/effect.h"
#include "ward/core/letter/dialect.h"
#include "ward/store/entries/payloads.h"
#include "ward/store/query.h"

static const char *text_at(const PgResult *page, int row, const char *column)
{
    return pg_get_text(page, row, pg_column(page, column));
}

/* Without its record, a failure still has its message and its cause's exceptions. */
static bool is_unknown(const PgResult *page, int row, const Rules *rules)
{
    if (effect_in_history(text_at(page, row, "context")))
        return true;
    g_autoptr(GBytes) frames = pg_get_bytes(page, row, pg_column(page, "frames"));
    g_autoptr(Record) record = frames ? packed_record_with(page, row, frames, NULL) : NULL;
    if (record) {
        g_autoptr(Failure) failure =
            dialect_read(record, text_at(page, row, "source"), rules->dialects, g_get_real_time());
        if (failure->effect != EFFECT_UNTOLD)
            return failure->effect == EFFECT_UNKNOWN;
    }
    const Span texts[] = {span_of(text_at(page, row, "message")),
                          span_of(text_at(page, row, "exception")),
                          span_of(text_at(page, row, "outer_exception"))};
    return effect_of(texts, G_N_ELEMENTS(texts)) == EFFECT_UNKNOWN;
}

static Rules *stored_rules(Hospital *hospital, GError **error)
{
    g_autoptr(PgResult) found = query_result(hospital, "effects_rules", NULL, error);
    if (!found)
        return NULL;
    /* Rules that this version refuses are mended after the upgrade, so they must not stop it. */
    Rules *rules = rules_parse("rules", pg_get_text(found, 0, 0), -1, NULL);
    return rules ? rules : rules_parse("rules", "", -1, error);
}

bool migrate_effects(Hospital *hospital, GError **error)
{
    g_autoptr(Rules) rules = stored_rules(hospital, error);
    Id entry = 0;
    int64_t n = 0;
    while (rules) {
        g_autoptr(PgResult) page =
            query_result(hospital, "effects_page", PG_ARGS(pg_int(entry), pg_int(n)), error);
        if (!page || pg_row_count(page) == 0)
            return page != NULL;
        g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Id));
        g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int64_t));
        for (int row = 0; row < pg_row_count(page); row++) {
            entry = pg_get_int(page, row, pg_column(page, "entry_id"));
            n = pg_get_int(page, row, pg_column(page, "n"));
            if (is_unknown(page, row, rules)) {
                g_array_append_val(entries, entry);
                g_array_append_val(numbers, n);
            }
        }
        if (entries->len > 0 && !query_run(hospital, "effects_mark",
                                           PG_ARGS(pg_ints(entries), pg_ints(numbers)), error))
            return false;
    }
    return false;
}
