#include "ward/core/payload/document.h"

#include "ward/core/error.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/payload/payload.h"
#include "ward/core/span.h"
#include "ward/core/text.h"

#define MASK_TOKEN "\"" MASK_TEXT "\""

/* JSON that is checked, masked and indexed once, for any number of paths. */
typedef struct {
    GBytes *bytes;   /* NULL if it is not JSON */
    GArray *members; /* of JsonMember */
    bool masked;
} Json;

struct Document {
    const Record *record;
    const Mask *mask;
    GBytes *parts[2]; /* by RecordPart: the stored bytes, or what they decode to */
    bool decoded[2];  /* to other bytes */
    bool key_hidden;
    bool opened; /* the next two are set */
    Json value;
    GError *problem;
};

Document *document_new(const Record *record, const Mask *mask)
{
    Document *document = g_new(Document, 1);
    *document = (Document){.record = record, .mask = mask};
    for (RecordPart part = PART_KEY; record && part <= PART_VALUE; part++) {
        GBytes *bytes = framing_part(record, part);
        document->parts[part] = bytes ? g_bytes_ref(bytes) : NULL;
    }
    if (!record)
        error_set(&document->problem, ERROR_INVALID, "no payload is stored");
    return document;
}

static void json_close(Json *json)
{
    g_bytes_unref(json->bytes);
    g_clear_pointer(&json->members, g_array_unref);
}

void document_free(Document *document)
{
    if (!document)
        return;
    g_bytes_unref(document->parts[PART_KEY]);
    g_bytes_unref(document->parts[PART_VALUE]);
    json_close(&document->value);
    g_clear_error(&document->problem);
    g_free(document);
}

void document_decoded(Document *document, RecordPart part, GBytes *decoded, const GError *problem)
{
    if (decoded && decoded != document->parts[part]) {
        g_bytes_unref(document->parts[part]);
        document->parts[part] = g_bytes_ref(decoded);
        document->decoded[part] = true;
    }
    /* Protobuf can pass for text, in which no mask would find a field. */
    if (problem && part == PART_KEY && mask_has_fields(document->mask))
        document->key_hidden = true;
    if (problem && part == PART_VALUE) {
        g_autofree char *message = mask_text(document->mask, problem->message);
        error_set(&document->problem, (ErrorCode)problem->code, "%s", message);
    }
}

/* Masking */

static bool is_touched(Span plain, Span blanked, JsonToken token)
{
    return !blanked.data ||
           memcmp(token.start, blanked.data + (token.start - plain.data), token.length) != 0;
}

/* A pattern may hide any bytes, even half a number. Hiding each value or name that the mask
 * touches, whole, keeps the text JSON. */
/* NOLINTNEXTLINE(misc-no-recursion): valid JSON has a limited depth. */
static void append_masked(GString *out, Span plain, Span blanked, JsonToken token)
{
    if (!is_touched(plain, blanked, token)) {
        g_string_append_len(out, token.start, (gssize)token.length);
        return;
    }
    if (token.kind >= TOKEN_STRING || !blanked.data ||
        blanked.data[token.start - plain.data] == '*') {
        g_string_append(out, MASK_TOKEN);
        return;
    }
    const char *done = token.start;
    JsonScanner members = json_scan_enter(token);
    for (JsonToken pair[2]; json_scan_member(&members, &pair[0], &pair[1]);) {
        for (int i = pair[0].kind == TOKEN_END; i < 2; i++) {
            g_string_append_len(out, done, pair[i].start - done);
            append_masked(out, plain, blanked, pair[i]);
            done = pair[i].start + pair[i].length;
        }
    }
    g_string_append_len(out, done, token.start + token.length - done);
}

static Json json_open(GBytes *bytes, const Mask *mask)
{
    const Span plain = span_of_bytes(bytes);
    Json json = {.members = g_array_sized_new(false, false, sizeof(JsonMember), 16)};
    if (!json_scan_index(plain.data, plain.size, json.members))
        return json;
    g_autoptr(GBytes) blanked = mask_blank(mask, bytes);
    json.masked = blanked != bytes && !g_bytes_equal(blanked, bytes);
    if (!json.masked) {
        json.bytes = g_bytes_ref(bytes);
        return json;
    }
    JsonToken root;
    GString *out = g_string_sized_new(plain.size);
    json_scan_find(plain.data, plain.size, "", &root);
    append_masked(out, plain, span_of_bytes(blanked), root);
    json.bytes = g_string_free_to_bytes(out);
    const Span shown = span_of_bytes(json.bytes);
    json_scan_index(shown.data, shown.size, g_array_set_size(json.members, 0));
    return json;
}

static const Json *value_of(Document *document)
{
    if (!document->opened && !document->problem && document->parts[PART_VALUE]) {
        document->value = json_open(document->parts[PART_VALUE], document->mask);
        if (!document->value.bytes)
            error_set(&document->problem, ERROR_INVALID, "the value is not JSON");
    }
    document->opened = true;
    return &document->value;
}

const GError *document_problem(Document *document)
{
    value_of(document);
    return document->problem;
}

GBytes *document_json(Document *document)
{
    return value_of(document)->bytes;
}

bool document_may_show(const Mask *mask, const FieldPath *path, GError **error)
{
    const bool hidden = (path->header && mask_hides_header(mask, path->header)) ||
                        (path->json && mask_hides_path(mask, path->json));
    return !hidden || error_set(error, ERROR_REFUSED,
                                "field %s is masked\n"
                                "hint: `ward reveal ID` shows one entry unmasked, and is audited",
                                path->text);
}

/* Reading */

static Datum datum_masked(void)
{
    return (Datum){DATUM_MASKED, g_strdup(MASK_TEXT)};
}

static char *without_space(JsonToken container)
{
    GString *out = g_string_sized_new(container.length);
    json_scan_append_compact(out, container.start, container.length);
    return g_string_free(out, false);
}

static Datum datum_of(const Json *json, JsonToken token)
{
    const Span written = {token.start, token.length};
    switch (token.kind) {
    case TOKEN_OBJECT:
        return (Datum){DATUM_OBJECT, without_space(token)};
    case TOKEN_ARRAY:
        return (Datum){DATUM_ARRAY, without_space(token)};
    case TOKEN_NUMBER:
        return (Datum){DATUM_NUMBER, g_strndup(token.start, token.length)};
    case TOKEN_STRING:
        break;
    default:
        return (Datum){token.kind == TOKEN_NULL ? DATUM_NULL : DATUM_BOOL,
                       g_strndup(token.start, token.length)};
    }
    if (json->masked && span_is(written, MASK_TOKEN))
        return datum_masked();
    if (span_index(written, '\\') == written.size)
        return (Datum){DATUM_STRING, g_strndup(token.start + 1, token.length - 2)};
    g_autoptr(GString) content = json_scan_unescape(token);
    return (Datum){DATUM_STRING, text_clean(content->str, (gssize)content->len, G_MAXSSIZE)};
}

static bool find(const Json *json, const char *path, JsonToken *token)
{
    const Span whole = span_of_bytes(json->bytes);
    return *path ? json_scan_find_among(json->members, path, token)
                 : json_scan_find(whole.data, whole.size, path, token);
}

static Datum name_of(const Json *json, JsonToken key, guint index)
{
    return key.kind == TOKEN_END ? (Datum){DATUM_NUMBER, g_strdup_printf("%u", index)}
                                 : datum_of(json, key);
}

/* Appends ",VALUE" for each that the path finds, and for each hidden value on its way. */
/* NOLINTNEXTLINE(misc-no-recursion): valid JSON has a limited depth. */
static void collect(GString *list, const Json *json, JsonToken token, const char *path)
{
    if (!*path || (json->masked && span_is((Span){token.start, token.length}, MASK_TOKEN))) {
        g_autofree char *text = without_space(token);
        g_string_append(g_string_append_c(list, ','), text);
        return;
    }
    const bool takes_any = *path == '*' && (path[1] == '.' || !path[1]);
    JsonScanner members = json_scan_enter(token);
    guint index = 0;
    for (JsonToken key, value; json_scan_member(&members, &key, &value); index++) {
        g_auto(Datum) name = name_of(json, key, index);
        const char *step = takes_any ? "*" : name.text;
        const char *rest = g_str_has_prefix(path, step) ? path + strlen(step) : NULL;
        if (rest && (*rest == '.' || !*rest))
            collect(list, json, value, *rest ? rest + 1 : rest);
    }
}

static Datum get_each(const Json *json, const char *path)
{
    JsonToken root;
    g_autoptr(GString) list = g_string_new(NULL);
    if (find(json, "", &root))
        collect(list, json, root, path);
    return list->len ? (Datum){DATUM_ARRAY, g_strdup_printf("[%s]", list->str + 1)}
                     : (Datum){DATUM_ABSENT, NULL};
}

static Datum json_get(const Json *json, const char *path)
{
    JsonToken token;
    if (!json->bytes)
        return (Datum){DATUM_UNREADABLE, NULL};
    if (field_path_is_plural(&(FieldPath){.json = (char *)path}))
        return get_each(json, path);
    if (find(json, path, &token))
        return datum_of(json, token);
    /* Whether a hidden value has such a member is hidden too. */
    for (const char *dot = strchr(path, '.'); json->masked && dot; dot = strchr(dot + 1, '.')) {
        g_autofree char *outer = g_strndup(path, (gsize)(dot - path));
        if (find(json, outer, &token) && span_is((Span){token.start, token.length}, MASK_TOKEN))
            return datum_masked();
    }
    return (Datum){DATUM_ABSENT, NULL};
}

static Datum get_inside(const Document *document, GBytes *bytes, const char *path)
{
    Json json = json_open(bytes, document->mask);
    const Datum datum = json_get(&json, path);
    json_close(&json);
    return datum;
}

static Datum get_whole(const Document *document, GBytes *bytes)
{
    const Span plain = span_of_bytes(bytes);
    g_autoptr(GBytes) shown = mask_bytes(document->mask, bytes);
    if (!g_bytes_equal(shown, bytes))
        return datum_masked();
    return (Datum){DATUM_STRING, text_is_binary(plain.data, plain.size)
                                     ? payload_summary(bytes, 2 * plain.size)
                                     : g_strndup(plain.data, plain.size)};
}

static Datum get_key(const Document *document, const char *path)
{
    GBytes *key = document->parts[PART_KEY];
    if (!key)
        return (Datum){DATUM_ABSENT, NULL};
    if (document->key_hidden || (!document->decoded[PART_KEY] &&
                                 mask_hides_part(document->mask, document->record, PART_KEY)))
        return datum_masked();
    if (!path && !document->decoded[PART_KEY])
        return get_whole(document, key);
    const Datum datum = get_inside(document, key, path ? path : "");
    return !path && datum.kind == DATUM_UNREADABLE ? get_whole(document, key) : datum;
}

static Datum get_header(const Document *document, const Header *header, const char *path)
{
    if (!header)
        return (Datum){DATUM_ABSENT, NULL};
    if (!header->value)
        return path ? (Datum){DATUM_ABSENT, NULL} : (Datum){DATUM_NULL, g_strdup("null")};
    if (mask_hides_header(document->mask, header->name))
        return datum_masked();
    if (path)
        return get_inside(document, header->value, path);
    Datum datum = get_whole(document, header->value);
    char *decoded = datum_is_value(&datum) ? dialect_decode_header(header) : NULL;
    if (decoded) {
        g_free(datum.text);
        datum.text = decoded;
    }
    return datum;
}

Datum document_get(Document *document, const FieldPath *path)
{
    if (!document->record)
        return (Datum){DATUM_UNREADABLE, NULL};
    if (path->root == PATH_KEY)
        return get_key(document, path->json);
    if (path->root == PATH_HEADER)
        return get_header(document, record_last_header_in_any_case(document->record, path->header),
                          path->json);
    if (!document->parts[PART_VALUE])
        return (Datum){DATUM_ABSENT, NULL};
    return json_get(value_of(document), path->json);
}

static void clear_datum(gpointer datum)
{
    datum_clear(datum);
}

GArray *document_items(const Datum *list)
{
    JsonToken root;
    if (list->kind != DATUM_ARRAY || !json_scan_validate(list->text, strlen(list->text), NULL) ||
        !json_scan_find(list->text, strlen(list->text), "", &root))
        return NULL;
    GArray *items = g_array_new(false, false, sizeof(Datum));
    g_array_set_clear_func(items, clear_datum);
    JsonScanner members = json_scan_enter(root);
    for (JsonToken item; json_scan_member(&members, NULL, &item);) {
        const Datum datum = datum_of(&(Json){.masked = true}, item);
        g_array_append_val(items, datum);
    }
    return items;
}

/* Leaves */

static void leaf_clear(gpointer data)
{
    Leaf *leaf = data;
    field_path_free(leaf->path);
    datum_clear(&leaf->datum);
}

static void add_leaf(GArray *leaves, FieldPath *path, Datum datum)
{
    const Leaf leaf = {path, datum};
    g_array_append_val(leaves, leaf);
}

/* NOLINTNEXTLINE(misc-no-recursion): valid JSON has a limited depth. */
static void add_leaves(GArray *leaves, guint most, const Json *json, GString *path, JsonToken token)
{
    const gsize length = path->len;
    JsonScanner members = json_scan_enter(token);
    guint index = 0;
    for (JsonToken key, value; leaves->len < most && json_scan_member(&members, &key, &value);
         index++) {
        g_auto(Datum) name = name_of(json, key, index);
        g_string_append(g_string_append(path, length ? "." : ""), name.text);
        if (datum_is_value(&name) && *name.text &&
            path->len + strlen("json:") <= FIELD_PATH_MOST_BYTES)
            add_leaves(leaves, most, json, path, value);
        g_string_truncate(path, length);
    }
    if (index == 0 && length > 0 && leaves->len < most)
        add_leaf(leaves, field_path_new(PATH_VALUE, NULL, path->str), datum_of(json, token));
}

GArray *document_leaves(Document *document, guint most)
{
    GArray *leaves = g_array_new(false, false, sizeof(Leaf));
    g_array_set_clear_func(leaves, leaf_clear);
    const Record *record = document->record;
    if (!record || most == 0)
        return leaves;
    if (record->key)
        add_leaf(leaves, field_path_new(PATH_KEY, NULL, NULL), get_key(document, NULL));
    for (guint i = 0; i < record->headers->len && leaves->len < most; i++) {
        const Header *header = record_header(record, i);
        /* No path leads to a name that holds the mark for looking inside. */
        if (*header->name && g_utf8_validate(header->name, -1, NULL) &&
            !strcasestr(header->name, ":json:") &&
            header == record_last_header_in_any_case(record, header->name))
            add_leaf(leaves, field_path_new(PATH_HEADER, header->name, NULL),
                     get_header(document, header, NULL));
    }
    JsonToken root;
    g_autoptr(GString) path = g_string_new(NULL);
    if (document_json(document) && find(&document->value, "", &root))
        add_leaves(leaves, most, &document->value, path, root);
    return leaves;
}
