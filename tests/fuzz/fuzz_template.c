/* The input is a link or a command line, and a key. No key changes a link's host or parts, or a
 * command's program or its number of arguments. */
#include "../../tui/console/errands/program_words.h"
#include "fuzzing.h"
#include "ward/core/rules/links.h"

/* What gives an address its form, and whatever may not stand in one. */
static char *skeleton_of(const Rules *rules, const json_t *facts)
{
    g_autoptr(Rows) links = links_fill(rules, facts);
    const Link *link = links->len ? links->pdata[0] : NULL;
    if (!link || !link->url)
        return NULL;
    const char *host = strstr(link->url, "://") + strlen("://");
    GString *skeleton = g_string_new_len(host, (gssize)strcspn(host, "/?#"));
    for (const char *at = link->url; *at; at++) {
        g_assert(g_ascii_isgraph(*at) && !strchr("\"<>\\`", *at));
        if (strchr(":/?#@&=;", *at))
            g_string_append_c(skeleton, *at);
    }
    return g_string_free(skeleton, false);
}

static void check_link(const char *link, const json_t *plain, const json_t *odd)
{
    g_autofree char *text = g_strconcat("[links]\nl = ", link, NULL);
    g_autoptr(Rules) rules = rules_parse("fuzz", text, -1, NULL);
    g_autofree char *usual = rules ? skeleton_of(rules, json_array_get(plain, 0)) : NULL;
    g_autofree char *made = rules ? skeleton_of(rules, json_array_get(odd, 0)) : NULL;
    g_assert(!made || g_str_equal(made, usual));
}

static void check_command(const char *line, const json_t *plain, const json_t *odd)
{
    static const IniKey keys[] = {{"timeout", INI_DURATION, "1m", NULL}, {0}};
    static const IniSchema schemas[] = {{"command", true, keys, ""}, {0}};
    g_autofree char *text = g_strconcat("[command c]\nkey = x\nrun = ", line, NULL);
    g_autoptr(IniFile) file = ini_read("fuzz", text, -1, schemas, NULL);
    const IniSection *program = file ? ini_section(file, "command", "c") : NULL;
    if (!program || !program_check(program, NULL))
        return;
    g_auto(GStrv) usual = program_words(program, plain, NULL);
    g_auto(GStrv) made = program_words(program, odd, NULL);
    g_assert(!made || (g_strv_length(made) == g_strv_length(usual) && g_str_equal(*made, *usual)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autofree char *text = take_text(&rest);
    g_autofree char *key = take_text(&rest);
    g_autoptr(json_t) plain = json_pack("[{ss si}]", "key", "k", "group", 1);
    g_autoptr(json_t) odd = json_pack("[{ss si}]", "key", key, "group", 1);
    if (odd) {
        check_link(text, plain, odd);
        check_command(text, plain, odd);
    }
    return 0;
}
