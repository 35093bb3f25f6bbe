#include "ward/report/entry/entry_content.h"

#include "ward/core/letter/dialect.h"
#include "ward/core/letter/dialect_suggest.h"
#include "ward/core/payload/diff.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/io/registry/decode.h"
#include "ward/store/entries/payloads.h"

enum { HEADER_MOST_BYTES = 300, HEADER_NAME_WIDTH = 40, DIFF_CONTEXT = 3 };

/* One for each URL, for the life of the process, since each keeps the schemas that it fetched. */
static Registry *shared_registry(const Config *config, const EntryDetail *detail)
{
    static GMutex lock;
    static GHashTable *registries;
    const ClusterConfig *cluster = detail->cluster ? config_cluster(config, detail->cluster) : NULL;
    for (GStrv label = detail->cluster_labels; !cluster && label && *label; label++)
        cluster = config_cluster(config, *label);
    cluster = cluster ? cluster : &config->default_cluster;
    if (!cluster->registry)
        return NULL;

    g_mutex_lock(&lock);
    if (!registries)
        registries = g_hash_table_new(g_str_hash, g_str_equal);
    Registry *registry = g_hash_table_lookup(registries, cluster->registry);
    if (!registry) {
        registry = registry_new(cluster->registry, cluster->registry_user,
                                cluster->registry_password, cluster->registry_tls);
        g_hash_table_insert(registries, g_strdup(cluster->registry), registry);
    }
    g_mutex_unlock(&lock);
    return registry;
}

/* NULL without an error when the route names none. */
static Hook *decoder_hook(Hospital *hospital, const Config *config, const char *route,
                          GError **error)
{
    const char *name = rules_route(hospital_rules(hospital), route).decoder_hook;
    const HookSpec *spec = name ? config_hook(config, name) : NULL;
    if (name && !spec)
        error_set(error, ERROR_NOT_FOUND, "the route's decoder, hook %s, is not in your config",
                  name);
    return spec ? hook_new(spec, hospital_conninfo(hospital), error) : NULL;
}

static Rows *header_lines(const Record *record, const Mask *mask)
{
    Rows *lines = rows_new();
    int width = 0;
    for (guint i = 0; i < record->headers->len; i++)
        width = MAX(width, (int)MIN(strlen(record_header(record, i)->name), HEADER_NAME_WIDTH));
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        g_autoptr(GBytes) value = mask_header(mask, header->name, header->value);
        g_autofree char *decoded =
            dialect_decode_header(&(Header){header->name, value, header->type});
        g_autofree char *summary = payload_summary(value, HEADER_MOST_BYTES);
        g_autofree char *name = text_escape(header->name, -1, TEXT_ONE_LINE);
        g_autofree char *type = text_escape(header->type, -1, TEXT_ONE_LINE);
        if (decoded)
            lines_add(lines, TONE_PLAIN, "%-*s  %s  (%s)", width, name, decoded, summary);
        else if (header->type)
            lines_add(lines, TONE_PLAIN, "%-*s  %s  (%s)", width, name, summary, type);
        else
            lines_add(lines, TONE_PLAIN, "%-*s  %s", width, name, summary);
    }
    return lines;
}

static Rows *trace_lines(Hospital *hospital, const Record *record, const char *source,
                         const Mask *mask)
{
    Rows *lines = rows_new();
    g_autoptr(Failure) failure =
        dialect_read(record, source, hospital_rules(hospital)->dialects, hospital_now(hospital));
    if (!failure->trace)
        return lines;
    const char *header = failure->trace_header == NONE
                             ? ""
                             : record_header(record, (guint)failure->trace_header)->name;
    g_autoptr(GBytes) shown = mask_header(mask, header, failure->trace);
    const gsize size = g_bytes_get_size(shown);
    g_autofree char *text = text_escape(g_bytes_get_data(shown, NULL),
                                        (gssize)MIN(size, PAYLOAD_MAX_BYTES), TEXT_MULTI_LINE);
    g_auto(GStrv) parts = g_strsplit(g_strchomp(text), "\n", PAYLOAD_MAX_LINES + 1);
    guint count = 0;
    for (; parts[count] && count < PAYLOAD_MAX_LINES; count++)
        lines_add(lines, parts[count][0] == ' ' ? TONE_QUIET : TONE_PLAIN, "%s", parts[count]);
    if (parts[count] || size > PAYLOAD_MAX_BYTES)
        lines_add(lines, TONE_WARN, "(the trace goes on; all of it is stored)");
    return lines;
}

static Rows *dialect_lines(Hospital *hospital, const Record *record, const EntryDetail *detail)
{
    Rows *lines = rows_new();
    if (g_strcmp0(detail->dialect, DIALECT_NONE) != 0)
        return lines;
    g_autoptr(Failure) today = dialect_read(
        record, detail->entry.source, hospital_rules(hospital)->dialects, hospital_now(hospital));
    if (!g_str_equal(today->dialect, DIALECT_NONE)) {
        lines_add(lines, TONE_WARN,
                  "Dialect %s reads this letter; to use it: ward regroup cause:%" G_GINT64_FORMAT,
                  today->dialect, detail->entry.cause);
        return lines;
    }
    g_autofree char *section = dialect_suggest(record, detail->entry.source);
    if (!section)
        return lines;
    lines_add(lines, TONE_WARN,
              "No dialect knows this letter. Check this guess and add it to the rules:");
    g_auto(GStrv) parts = g_strsplit(section, "\n", -1);
    for (GStrv part = parts; *part; part++)
        lines_add(lines, TONE_PLAIN, "%s", *part);
    lines_add(lines, TONE_WARN, "Then: ward regroup cause:%" G_GINT64_FORMAT, detail->entry.cause);
    return lines;
}

static char *whole_text(const Decoder *decoder, const Record *record, GCancellable *cancellable)
{
    g_autoptr(PayloadView) key = decode_view(decoder, record, PART_KEY, PAYLOAD_AUTO, cancellable);
    g_autoptr(PayloadView) value =
        decode_view(decoder, record, PART_VALUE, PAYLOAD_AUTO, cancellable);
    g_autoptr(Rows) headers = header_lines(record, decoder->mask);
    g_autofree char *key_text = payload_view_text(key);
    g_autofree char *value_text = payload_view_text(value);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "key %s", key_text);
    for (guint i = 0; i < headers->len; i++)
        g_string_append_printf(out, "header %s\n", line_at(headers, i)->text);
    g_string_append(out, value_text);
    return g_string_free(out, false);
}

static Rows *diff_of(const Decoder *decoder, const Record *original, const Record *edited,
                     GCancellable *cancellable)
{
    g_autofree char *before = whole_text(decoder, original, cancellable);
    g_autofree char *after = whole_text(decoder, edited, cancellable);
    g_autoptr(GArray) diff = diff_lines(before, after, DIFF_CONTEXT);
    Rows *lines = rows_new();
    lines_add_diff(lines, diff);
    if (diff->len == 0)
        lines_add(lines, TONE_QUIET, "(no difference but in white space, or in what is masked)");
    return lines;
}

static bool load_replayable(Hospital *hospital, Id entry, bool unedited, Record **record,
                            GError **error)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    g_array_append_val(ids, entry);
    g_autoptr(GPtrArray) records = payloads_replayable(hospital, ids, unedited, error);
    if (records)
        *record = g_ptr_array_steal_index(records, 0);
    return records != NULL;
}

static bool add_payload(EntryContent *content, Hospital *hospital, const EntryDetail *detail,
                        const ContentOptions *options, const Record *letter, GError **error)
{
    const EntryRow *entry = &detail->entry;
    g_autoptr(Record) replayable = NULL;
    g_autoptr(Record) original = NULL;
    if (!load_replayable(hospital, entry->id, false, &replayable, error) ||
        (entry->edits > 0 && !load_replayable(hospital, entry->id, true, &original, error)))
        return false;

    g_autoptr(GError) no_hook = NULL;
    g_autoptr(Hook) hook = decoder_hook(hospital, options->config, entry->route, &no_hook);
    const Decoder decoder = {.registry = shared_registry(options->config, detail),
                             .hook = hook,
                             .mask = options->revealed ? NULL : hospital_rules(hospital)->mask,
                             .topic = entry->topic};
    const Record *shown = replayable ? replayable : letter;
    content->key = decode_view(&decoder, shown, PART_KEY, options->format, options->cancellable);
    content->value =
        decode_view(&decoder, shown, PART_VALUE, options->format, options->cancellable);
    if (!replayable)
        payload_view_explain(content->value,
                             "there is no payload to replay; this is the dead letter", NULL);
    if (no_hook)
        payload_view_explain(content->value, no_hook->message, decoder.mask);
    if (original && replayable)
        content->diff = diff_of(&decoder, original, replayable, options->cancellable);
    return true;
}

static char *explain_absence(const EntryDetail *detail, const Config *config, const GError *problem)
{
    if (detail->dropped_at == NONE || error_is(problem, ERROR_REFUSED))
        return error_first_line(problem->message);
    g_autofree char *at = times_format_full(detail->dropped_at, config->zone);
    return g_strdup_printf("the payload and trace were dropped on %s", at);
}

EntryContent *entry_content_load(Hospital *hospital, const EntryDetail *detail,
                                 const ContentOptions *options, GError **error)
{
    g_autoptr(EntryContent) content = g_new0(EntryContent, 1);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Record) letter =
        payloads_failure(hospital, detail->entry.id, detail->entry.failures, &problem);
    if (error_is(problem, ERROR_REFUSED) || error_is(problem, ERROR_NOT_FOUND)) {
        content->absent = explain_absence(detail, options->config, problem);
        return g_steal_pointer(&content);
    }
    if (!letter) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    const Mask *mask = options->revealed ? NULL : hospital_rules(hospital)->mask;
    content->headers = header_lines(letter, mask);
    content->dialect = dialect_lines(hospital, letter, detail);
    content->trace = trace_lines(hospital, letter, detail->entry.source, mask);
    return add_payload(content, hospital, detail, options, letter, error)
               ? g_steal_pointer(&content)
               : NULL;
}

void entry_content_free(EntryContent *content)
{
    if (!content)
        return;
    g_free(content->absent);
    g_clear_pointer(&content->key, payload_view_free);
    g_clear_pointer(&content->value, payload_view_free);
    g_clear_pointer(&content->headers, g_ptr_array_unref);
    g_clear_pointer(&content->dialect, g_ptr_array_unref);
    g_clear_pointer(&content->trace, g_ptr_array_unref);
    g_clear_pointer(&content->diff, g_ptr_array_unref);
    g_free(content);
}
