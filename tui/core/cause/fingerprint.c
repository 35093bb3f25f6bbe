#include "ward/core/cause/fingerprint.h"

#include "code_list.h"
#include "gist.h"
#include "template.h"
#include "ward/core/span.h"
#include "ward/core/text.h"
#include "wording.h"

enum { TITLE_MAX = 160 };

static char *mask_then_cut(const Mask *mask, const char *text, const char *longer, size_t limit)
{
    if (mask_is_empty(mask) || !text)
        return g_strdup(text ? text : "");
    g_autofree char *masked = mask_text(mask, longer ? longer : text);
    return text_clean(masked, -1, limit);
}

static void hash_with_nul(GChecksum *checksum, const char *text)
{
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

/* Version 1 */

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

/* Fills the exception, frame, template and first hash, and returns the masked message. */
static char *read_first_version(Fingerprint *fingerprint, const Failure *failure, const Mask *mask)
{
    char *message =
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

    /* MD5 is for its size and speed: a forged collision could only misfile the forger's failure. */
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    const guchar version = 1;
    g_checksum_update(checksum, &version, sizeof version);
    hash_with_nul(checksum, fingerprint->exception);
    hash_with_nul(checksum, fingerprint->frame);
    hash_template(checksum, hashed->str);
    gsize size = sizeof fingerprint->first_hash;
    g_checksum_get_digest(checksum, fingerprint->first_hash, &size);
    return message;
}

/* Version 2 */

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* FNV-1a, with a byte that no text has to end each part. */
static uint64_t hash_more(uint64_t hash, Span text)
{
    for (size_t i = 0; i <= text.size; i++)
        hash = (hash ^ (i < text.size ? (guchar)text.data[i] : 0xFFU)) * UINT64_C(0x100000001b3);
    return hash;
}

static gint32 hash_place(Span place, Span earlier)
{
    if (wording_is_data(place))
        return 0;
    /* "1 item" and "2 items". */
    if (span_is(earlier, "<n>") && span_ends(place, "s"))
        place.size--;
    return (gint32)((hash_more(HASH_START, place) >> 33U) | 1U);
}

/* All values of a standard list count as one word. So they join each other at once, and are no
 * evidence against a field's name in the same place. Returns a hash of them, or 0 for none. */
static uint64_t replace_listed(char **pieces)
{
    uint64_t hash = 0;
    GString *replaced = NULL;
    const char *copied = *pieces;
    for (Span rest = span_of(*pieces); rest.size;) {
        Span fixed = {0};
        Span place = {0};
        wording_take(&rest, &fixed, &place);
        const char *list = code_list_of(place);
        if (!list)
            continue;
        replaced = replaced ? replaced : g_string_new(NULL);
        g_string_append(g_string_append_len(replaced, copied, place.data - copied), list);
        copied = place.data + place.size;
        hash = hash_more(hash, place);
    }
    if (replaced) {
        g_string_append(replaced, copied);
        g_free(*pieces);
        *pieces = g_string_free(replaced, FALSE);
    }
    return hash;
}

static void read_pieces(Fingerprint *fingerprint, const char *exception)
{
    GString *wording = g_string_sized_new(strlen(fingerprint->pieces));
    uint64_t shape = hash_more(HASH_START, span_of(exception));
    fingerprint->words = g_array_new(false, false, sizeof(gint32));
    Span earlier = {0};
    for (Span rest = span_of(fingerprint->pieces); rest.size;) {
        Span fixed = {0};
        Span place = {0};
        wording_take(&rest, &fixed, &place);
        g_string_append_len(wording, fixed.data, (gssize)fixed.size);
        shape = hash_more(shape, fixed);
        if (place.data) {
            const gint32 word = hash_place(place, earlier);
            g_array_append_val(fingerprint->words, word);
            g_string_append_len(wording, place.data, (gssize)place.size);
        }
        earlier = place;
    }
    fingerprint->shape = (int64_t)((shape + fingerprint->words->len) >> 1U);
    fingerprint->wording = g_string_free(wording, FALSE);
}

/* With the listed values, so that a rule or a split can still set one of them apart. */
static void compute_hash(Fingerprint *fingerprint, uint64_t listed)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    const guint64 head[] = {GUINT64_TO_BE((guint64)fingerprint->shape ^ listed),
                            GUINT64_TO_BE(FINGERPRINT_VERSION * 2U + fingerprint->cut)};
    g_checksum_update(checksum, (const guchar *)head, sizeof head);
    hash_with_nul(checksum, fingerprint->frame);
    for (guint i = 0; i < fingerprint->words->len; i++) {
        const guint32 word = GUINT32_TO_BE(g_array_index(fingerprint->words, guint32, i));
        g_checksum_update(checksum, (const guchar *)&word, sizeof word);
    }
    gsize size = sizeof fingerprint->hash;
    g_checksum_get_digest(checksum, fingerprint->hash, &size);
}

/* A framework's wrapper is the same around every bug, unless its cause is named as well. */
static int64_t hash_wrapper(const Failure *failure, bool cut)
{
    const bool wraps = g_strcmp0(failure->exception, failure->root_exception) != 0;
    if (!failure->exception || !(wraps || cut) ||
        (!wraps && (!failure->outer_message || strstr(failure->exception, "Listener") ||
                    g_str_has_prefix(failure->exception, "org.apache.kafka."))))
        return 0;
    /* A cut trace that got as far as a message of the root's own is known by that. */
    if (cut && wraps &&
        !span_starts(span_of(failure->root_message),
                     failure->outer_message ? failure->outer_message : "\n"))
        return 0;
    g_autofree char *template = template_of(failure->outer_message, failure->exception);
    const uint64_t hash = hash_more(HASH_START, span_of(failure->exception));
    return (int64_t)(hash_more(hash, span_of(template)) >> 1U);
}

static char *gist_with_field(const Failure *failure, const Mask *mask, const char *message,
                             const char *exception)
{
    const bool wraps = failure->exception && (strstr(failure->exception, "jackson") ||
                                              strstr(failure->exception, "Text.Json"));
    g_autofree char *chain =
        wraps && !gist_field_chain(span_of(message)).size
            ? span_to_text(gist_field_chain(span_of_bytes(failure->trace)), FAILURE_MESSAGE_MAX)
            : NULL;
    if (!chain)
        return gist_of(message, exception);
    g_autofree char *masked = mask_then_cut(mask, chain, NULL, FAILURE_MESSAGE_MAX);
    g_autofree char *both = g_strconcat(message, " ", masked, NULL);
    return gist_of(both, exception);
}

Fingerprint *fingerprint_masked(const Failure *failure, const Mask *mask)
{
    Fingerprint *fingerprint = g_new0(Fingerprint, 1);
    g_autofree char *message = read_first_version(fingerprint, failure, mask);
    if (failure->unamended) {
        g_autoptr(Fingerprint) first = g_new0(Fingerprint, 1);
        g_free(read_first_version(first, failure->unamended, mask));
        memcpy(fingerprint->first_hash, first->first_hash, sizeof first->first_hash);
    }
    g_autofree char *gist = gist_with_field(failure, mask, message, fingerprint->exception);
    fingerprint->pieces = failure->errorless
                              ? g_strdelimit(g_strdup(failure->errorless), WORDING_MARK, ' ')
                              : wording_of(gist, fingerprint->exception, NULL);
    const uint64_t listed = replace_listed(&fingerprint->pieces);
    read_pieces(fingerprint, gist_is_of_syntax(gist) ? "" : fingerprint->exception);
    fingerprint->cut =
        failure->trace_cut || (span_of_bytes(failure->trace).size && !failure->frame);
    fingerprint->wrapper = hash_wrapper(failure, fingerprint->cut);
    compute_hash(fingerprint, listed);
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
    g_free(fingerprint->wording);
    g_free(fingerprint->pieces);
    g_clear_pointer(&fingerprint->words, g_array_unref);
    g_free(fingerprint);
}

GStrv fingerprint_values(const char *exception, const char *message, const Mask *mask)
{
    g_autofree char *masked = mask_then_cut(mask, message, NULL, FAILURE_MESSAGE_MAX);
    g_autofree char *gist = gist_of(masked, exception ? exception : "");
    GPtrArray *values = g_ptr_array_new();
    g_free(wording_of(gist, exception ? exception : "", values));
    g_ptr_array_add(values, NULL);
    return (GStrv)g_ptr_array_free(values, FALSE);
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
    if (*fingerprint->wording)
        g_string_append_printf(title, "%s%s", title->len ? ": " : "", fingerprint->wording);
    else if (*fingerprint->frame)
        g_string_append_printf(title, "%s in %s", title->len ? "" : "Failure",
                               last_segments(fingerprint->frame, 2));
    char *line = span_to_text(span_of(g_strdelimit(title->str, "\t\r\n", ' ')), TITLE_MAX);
    return line ? line : g_strdup("No failure details");
}

static json_t *json_hash(const guint8 hash[FINGERPRINT_HASH_SIZE])
{
    char text[2 + 2 * FINGERPRINT_HASH_SIZE + 1] = "\\x";
    for (size_t i = 0; i < FINGERPRINT_HASH_SIZE; i++) {
        text[2 + 2 * i] = "0123456789abcdef"[hash[i] >> 4U];
        text[3 + 2 * i] = "0123456789abcdef"[hash[i] & 15U];
    }
    return json_string(text);
}

json_t *fingerprint_json(const Fingerprint *fingerprint)
{
    json_t *words = json_array();
    for (guint i = 0; i < fingerprint->words->len; i++)
        json_array_append_new(words, json_integer(g_array_index(fingerprint->words, gint32, i)));
    guint64 fine = 0;
    memcpy(&fine, fingerprint->hash, sizeof fine);
    g_autofree char *title = fingerprint_title(fingerprint);
    return json_pack(
        "{so so si sI sI so so sb ss ss ss ss ss}", "fingerprint", json_hash(fingerprint->hash),
        "first_fingerprint", json_hash(fingerprint->first_hash), "fingerprint_version",
        FINGERPRINT_VERSION, "fine", (json_int_t)(GUINT64_FROM_BE(fine) >> 1U), "shape",
        (json_int_t)fingerprint->shape, "words", words, "wrapper",
        fingerprint->wrapper ? json_integer(fingerprint->wrapper) : json_null(), "cut",
        fingerprint->cut, "exception", fingerprint->exception, "frame", fingerprint->frame,
        "template", fingerprint->template, "pieces", fingerprint->pieces, "title", title);
}
