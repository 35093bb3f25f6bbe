#include "ward/core/edit/edit.h"
#include "ward/core/edit/edit_diff.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/letter/packing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static const char DRAFT[] = "retries (int32)=3\n"
                            "price (Number.float)=19.90\n"
                            "a%20(b)=plain\n"
                            "none (odd%20%29%3D)\n"
                            "card (table)={\"pin\":1234}\n";

static Record *from_draft(const char *draft)
{
    g_autoptr(Record) empty = record_new(NULL, NULL);
    g_autoptr(GBytes) text = g_bytes_new_static(draft, strlen(draft));
    return edit_apply(empty, EDIT_HEADERS, text, false, NULL);
}

static void assert_draft(const Record *record, const char *wanted)
{
    g_autoptr(GBytes) draft = edit_draft(record, EDIT_HEADERS);
    g_autofree char *text = g_strndup(g_bytes_get_data(draft, NULL), g_bytes_get_size(draft));
    assert_string_equal(text, wanted);
}

static void types_survive_storage_restoring_and_edits(void **state G_GNUC_UNUSED)
{
    g_autoptr(Record) record = from_draft(DRAFT);
    assert_string_equal(record_header(record, 1)->type, "Number.float");
    assert_null(record_header(record, 2)->type);
    assert_string_equal(record_header(record, 3)->type, "odd )=");
    for (int64_t trace = NONE; trace < record->headers->len; trace++) {
        g_autoptr(GBytes) frames = NULL;
        g_autoptr(GBytes) headers = NULL;
        packing_split(record, trace, &frames, &headers);
        g_autoptr(Record) joined = record_new(NULL, NULL);
        assert_true(packing_join(frames, headers, joined));
        g_autoptr(Record) restored = dialect_restore(joined, DIALECT_NONE, NULL);
        g_autoptr(GBytes) value = g_bytes_new_static("x", 1);
        g_autoptr(Record) edited = edit_apply(restored, EDIT_VALUE, value, true, NULL);
        assert_draft(edited, DRAFT);
    }
}

static void untyped_headers_are_packed_as_schema_6_did(void **state G_GNUC_UNUSED)
{
    g_autoptr(Record) record = from_draft("a=bc\nn\n");
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) headers = NULL;
    packing_split(record, NONE, &frames, &headers);
    assert_int_equal(g_bytes_get_size(frames), 6);
    assert_memory_equal(g_bytes_get_data(frames, NULL), "\1\1a\0\1n", 6);
    assert_int_equal(g_bytes_get_size(headers), 3);
    assert_memory_equal(g_bytes_get_data(headers, NULL), "\2bc", 3);
}

static void a_mask_looks_inside_and_keeps_the_type(void **state G_GNUC_UNUSED)
{
    g_autoptr(Mask) mask =
        mask_new((const char *[]){"pin", NULL}, (const char *[]){"n", NULL}, NULL, NULL);
    g_autoptr(Record) record = from_draft("n (int32)=3\ncard (table)={\"pin\":\"1234\"}\n");
    g_autoptr(Record) masked = mask_record(mask, record);
    assert_draft(masked, "n (int32)=***\ncard (table)={\"pin\":\"***\"}\n");
}

static void another_type_is_a_change(void **state G_GNUC_UNUSED)
{
    g_autoptr(Record) before = from_draft("n (int32)=3\n");
    g_autoptr(Record) after = from_draft("n=3\n");
    g_autoptr(GArray) changes = edit_diff(NULL, before, after);
    assert_int_equal(changes->len, 1);
    assert_string_equal(g_array_index(changes, FieldChange, 0).before, "3 (int32)");
    assert_string_equal(g_array_index(changes, FieldChange, 0).after, "3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_survive_storage_restoring_and_edits),
        cmocka_unit_test(untyped_headers_are_packed_as_schema_6_did),
        cmocka_unit_test(a_mask_looks_inside_and_keeps_the_type),
        cmocka_unit_test(another_type_is_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
