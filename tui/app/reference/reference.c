#include "ward/app/reference/reference.h"

#include "reference_forms.h"
#include "ward/commands/table.h"
#include "ward/core/names.h"

static const char *const form_names[] = {"man", "markdown", "bash", "zsh", NULL};
static void (*const forms[])(GString *out) = {reference_add_man, reference_add_markdown,
                                              reference_add_bash, reference_add_zsh};

bool reference_run(const Call *call, GError **error)
{
    const int form = names_find(form_names, call->words[0]);
    if (form < 0) {
        g_autofree char *hint = names_hint(form_names, call->words[0]);
        return error_set(error, ERROR_USAGE, "unknown form '%s'\nhint: %s", call->words[0], hint);
    }
    GString *out = g_string_new(NULL);
    forms[form](out);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(out);
    sink_bytes(call->sink, bytes);
    return true;
}

const Command reference_command = {
    .name = "reference",
    .operands = "FORM",
    .summary = "print the manual (man, markdown) or completion (bash, zsh)",
    .operand = OPERAND_WORDS,
    .least_words = 1,
    .most_words = 1,
    .safe = true,
    .no_schema = true,
    .shell_only = true,
    .runner = RUNS_REFERENCE,
};
