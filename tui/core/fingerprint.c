#include "ward/core/fingerprint.h"

#include "ward/core/span.h"
#include "ward/core/template.h"

enum { TITLE_MAX = 160 };

static void hash_with_nul(GChecksum *checksum, const char *text)
{
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

/* All placeholders hash alike: a hex id that happens to be all digits reads as a number. */
static void hash_template(GChecksum *checksum, const char *template)
{
    while (*template) {
        size_t size = template_placeholder_size(template);
        if (size) {
            hash_with_nul(checksum, "");
        } else {
            size = 1 + strcspn(template + 1, "<");
            g_checksum_update(checksum, (const guchar *)template, (gssize)size);
        }
        template += size;
    }
}

/* MD5 is for its size and speed: a forged collision could only misfile the forger's failure. */
static void compute_hash(Fingerprint *fingerprint)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    const guchar version = FINGERPRINT_VERSION;
    g_checksum_update(checksum, &version, sizeof version);
    hash_with_nul(checksum, fingerprint->exception);
    hash_with_nul(checksum, fingerprint->frame);
    hash_template(checksum, fingerprint->template);
    gsize size = sizeof fingerprint->hash;
    g_checksum_get_digest(checksum, fingerprint->hash, &size);
}

Fingerprint *fingerprint_new(const Failure *failure)
{
    Fingerprint *fingerprint = g_new(Fingerprint, 1);
    fingerprint->exception = g_strdup(failure->root_exception ? failure->root_exception : "");
    fingerprint->frame = g_strdup(failure->frame ? failure->frame : "");
    fingerprint->template =
        template_of(failure->root_message ? failure->root_message : "", fingerprint->exception);
    compute_hash(fingerprint);
    return fingerprint;
}

void fingerprint_free(Fingerprint *fingerprint)
{
    if (!fingerprint)
        return;
    g_free(fingerprint->exception);
    g_free(fingerprint->frame);
    g_free(fingerprint->template);
    g_free(fingerprint);
}

/* "a.b.C.run" is shown as "C.run". */
static const char *last_segments(const char *name, int count)
{
    const char *start = name + strlen(name);
    while (start > name && (start[-1] != '.' || --count > 0))
        start--;
    return start;
}

char *fingerprint_title(const Fingerprint *fingerprint)
{
    g_autoptr(GString) title = g_string_new(last_segments(fingerprint->exception, 1));
    if (*fingerprint->template)
        g_string_append_printf(title, "%s%s", title->len ? ": " : "", fingerprint->template);
    else if (*fingerprint->frame)
        g_string_append_printf(title, "%s in %s", title->len ? "" : "Failure",
                               last_segments(fingerprint->frame, 2));
    char *line = span_to_text(span_of(g_strdelimit(title->str, "\t\r\n", ' ')), TITLE_MAX);
    return line ? line : g_strdup("No failure details");
}
