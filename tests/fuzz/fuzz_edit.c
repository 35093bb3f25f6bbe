/* The input is a line from --with, and a record. The edit means what the line does, and its diff is
 * empty only if nothing changed. A line or a draft that comes back as it went changes no byte. */
#include "fuzzing.h"
#include "ward/core/edit/edit.h"
#include "ward/core/edit/edit_diff.h"
#include "ward/core/edit/recipe.h"

static json_t *meaning_of(Span json)
{
    return json_loadb(json.data, json.size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
}

static void check_diff(const Record *record, const Record *edited)
{
    const Mask *mask = fuzzing_rules()->mask;
    g_autoptr(GArray) changes = edit_diff(mask, record, edited);
    const bool is_hidden = edit_diff_is_hidden(mask, record, edited);
    const bool has_stars = edit_diff_has_stars(mask, record, edited);
    g_assert(changes->len > 0 || (!is_hidden && !has_stars));
    g_assert((changes->len == 0) ==
             (same_bytes(record->value, edited->value) && same_headers(record, edited)));
}

static void check_line(const Record *record, Span line, bool is_its_own)
{
    g_autofree char *unrounded = NULL;
    g_autoptr(Record) edited = recipe_take_line(record, line, &unrounded, NULL);
    g_assert(!is_its_own || (edited && same_bytes(edited->value, record->value)));
    if (!edited)
        return;
    Span json;
    g_assert_true(edit_json(edited, PART_VALUE, &json, NULL));
    g_autoptr(json_t) wanted = meaning_of(line);
    g_autoptr(json_t) made = meaning_of(json);
    g_assert(!wanted || !made || json_equal(wanted, made));
    check_diff(record, edited);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autoptr(GBytes) line = take_bytes(&rest);
    g_autoptr(Record) record = take_record(&rest);
    check_line(record, span_of_bytes(line), false);
    g_autoptr(GString) own = g_string_new(NULL);
    if (recipe_append_line(own, record, NULL))
        check_line(record, span_of(own->str), true);

    g_autoptr(Record) typed = edit_apply(record, EDIT_HEADERS, line, false, NULL);
    if (typed)
        check_diff(record, typed);
    g_autoptr(GBytes) draft = edit_draft(record, EDIT_HEADERS);
    g_autoptr(Record) kept = edit_apply(record, EDIT_HEADERS, draft, false, NULL);
    g_assert(kept ? same_headers(kept, record) : record_last_header(record, MARKER_HEADER) != NULL);
    return 0;
}
