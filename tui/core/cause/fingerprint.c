#include "ward/core/cause/fingerprint.h"

#include "template.h"
#include "ward/core/span.h"
#include "ward/core/text.h"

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
static void compute_hash(Fingerprint *fingerprint, const char *template)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    const guchar version = FINGERPRINT_VERSION;
    g_checksum_update(checksum, &version, sizeof version);
    hash_with_nul(checksum, fingerprint->exception);
    hash_with_nul(checksum, fingerprint->frame);
    hash_template(checksum, template);
    gsize size = sizeof fingerprint->hash;
    g_checksum_get_digest(checksum, fingerprint->hash, &size);
}

static char *mask_then_cut(const Mask *mask, const char *text, const char *longer, size_t limit)
{
    if (mask_is_empty(mask) || !text)
        return g_strdup(text ? text : "");
    g_autofree char *masked = mask_text(mask, longer ? longer : text);
    return text_clean(masked, -1, limit);
}

Fingerprint *fingerprint_masked(const Failure *failure, const Mask *mask)
{
    Fingerprint *fingerprint = g_new(Fingerprint, 1);
    g_autofree char *message =
        mask_then_cut(mask, failure->root_message, failure->long_message, FAILURE_MESSAGE_MAX);
    fingerprint->exception =
        mask_then_cut(mask, failure->root_exception, failure->long_exception, FAILURE_NAME_MAX);
    fingerprint->frame = g_strdup(failure->frame ? failure->frame : "");
    fingerprint->template = failure->errorless ? g_strdup(failure->errorless)
                                               : template_of(message, fingerprint->exception);

    /* What is hidden hashes as a placeholder, so that masking an address does not split a cause. */
    g_autoptr(GString) hashed = g_string_new(fingerprint->template);
    if (failure->root_message && !g_str_equal(message, failure->root_message))
        g_string_replace(hashed, MASK_TEXT, "<masked>", 0);
    compute_hash(fingerprint, hashed->str);
    return fingerprint;
}

Fingerprint *fingerprint_new(const Failure *failure)
{
    return fingerprint_masked(failure, NULL);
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
