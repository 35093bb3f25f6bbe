/* ward rules apply and show. Neither parses the rules in force, so both work when those are bad. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/payload/diff.h"
#include "ward/store/approval/frozen.h"
#include "ward/store/causes/causes.h"

#include <string.h>

enum { DIFF_CONTEXT = 2 };

typedef struct {
    Row row;
    int64_t version; /* in a preview, the one to be replaced */
    char *text;
    char *diff;
} RulesText;

static SHAPE_DEFINE(shown_shape, RulesText, FIELD(RulesText, version, INT),
                    FIELD(RulesText, text, TEXT));
static SHAPE_DEFINE(proposed_shape, RulesText, FIELD(RulesText, version, INT),
                    FIELD(RulesText, text, TEXT), FIELD(RulesText, diff, TEXT));

/* The version is read first: if the rules change in between, applying is refused. */
static RulesText *read_current(Call *call, const Shape *shape, GError **error)
{
    if (!hospital_refresh_info(call->hospital, error))
        return NULL;
    char *text = hospital_rules_text(call->hospital, error);
    if (!text)
        return NULL;
    RulesText *current = (RulesText *)row_new(shape);
    current->version = hospital_info(call->hospital)->rules_version;
    current->text = text;
    return current;
}

/* Checked whole, and then without the marks of the editor that saved it. */
static char *read_proposed(const Call *call, GError **error)
{
    const char *path = call->words[0];
    g_autoptr(GBytes) content = call_read(call, path, INI_MOST_BYTES, error);
    if (!content)
        return NULL;
    g_autoptr(GString) text =
        g_string_new_len(g_bytes_get_data(content, NULL), (gssize)g_bytes_get_size(content));
    g_autoptr(Rules) rules = rules_parse(path, text->str, (gssize)text->len, error);
    if (!rules)
        return NULL;
    if (g_str_has_prefix(text->str, "\uFEFF"))
        g_string_erase(text, 0, (gssize)strlen("\uFEFF"));
    g_string_replace(text, "\r\n", "\n", 0);
    return g_strdup(text->str);
}

static void add_diff(Rows *lines, const char *before, const char *after)
{
    g_autoptr(GArray) diff = diff_lines(before, after, DIFF_CONTEXT);
    lines_add_diff(lines, diff);
}

static bool add_effects(Call *call, const char *text, Rows *warnings, GError **error)
{
    g_autoptr(Rules) rules = rules_parse(call->words[0], text, -1, error);
    g_auto(GStrv) effects = rules ? frozen_rules_effects(call->hospital, rules, error) : NULL;
    for (GStrv effect = effects; effect && *effect; effect++)
        lines_add(warnings, TONE_WARN, "warn  %s", *effect);
    return effects != NULL;
}

static bool preview_rules(Call *call, Preview *preview, GError **error)
{
    g_autofree char *text = read_proposed(call, error);
    RulesText *rules = text ? read_current(call, &proposed_shape, error) : NULL;
    if (!rules)
        return false;
    preview->rows = rows_new();
    g_ptr_array_add(preview->rows, rules);
    if (!SET_HAS(hospital_roles(call->hospital), ROLE_ADMIN))
        return error_set(error, ERROR_REFUSED,
                         "rules apply needs the role admin, which %s does not have",
                         hospital_info(call->hospital)->login);
    g_autofree char *before = rules->text;
    rules->text = g_steal_pointer(&text);
    rules->diff = diff_text(before, rules->text, DIFF_CONTEXT);
    add_diff(preview->lines, before, rules->text);
    if (!*rules->diff)
        lines_add(preview->lines, TONE_PLAIN, "these rules are already in force");
    else if (!call_flag(call, "dry-run"))
        preview->question = g_strdup("Apply these rules?");
    return add_effects(call, rules->text, preview->warnings, error);
}

static bool apply_rules(Call *call, const Preview *preview, GError **error)
{
    const RulesText *proposed = (const RulesText *)rows_at(preview->rows, 0);
    g_autoptr(Rules) rules = rules_parse(call->words[0], proposed->text, -1, error);
    if (!rules ||
        !hospital_apply_rules(call->hospital, proposed->text, rules, proposed->diff,
                              proposed->version, error) ||
        !hospital_refresh(call->hospital, error))
        return false;
    sink_say(call->sink, TONE_GOOD, "rules version %" G_GINT64_FORMAT " is in force",
             hospital_info(call->hospital)->rules_version);
    return causes_reclassify(call->hospital, error) && causes_mask(call->hospital, error);
}

static bool show_rules(Call *call, GError **error)
{
    RulesText *current = read_current(call, &shown_shape, error);
    if (!current)
        return false;
    g_autoptr(Row) row = &current->row;
    g_autoptr(Rows) lines = rows_new();
    if (*current->text)
        lines_add(lines, TONE_PLAIN, "%.*s",
                  (int)strlen(current->text) - g_str_has_suffix(current->text, "\n"),
                  current->text);
    else
        sink_say(call->sink, TONE_QUIET, "no rules are set, so the defaults hold");
    sink_page(call->sink, row, lines);
    return true;
}

const Command rules_apply_command = {
    .name = "rules apply",
    .operands = "FILE",
    .summary = "check a rules file, show what it changes, and put it in force",
    .operand = OPERAND_WORDS,
    .least_words = 1,
    .most_words = 1,
    .options = OPTIONS({.name = "dry-run", .help = "only check and show"}),
    .roles = SET_OF(ROLE_ADMIN),
    .no_schema = true,
    .preview = preview_rules,
    .apply = apply_rules,
};

const Command rules_show_command = {
    .name = "rules show",
    .summary = "print the rules in force",
    .safe = true,
    .no_schema = true,
    .run = show_rules,
};
