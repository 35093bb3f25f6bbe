#include "ward/report/encode.h"
#include "ward/report/sink.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    Row row;
    Id id;
    char *text;
    GBytes *bytes;
    Instant at;
    Duration age;
} Sample;
ROW_DECLARE(Sample, sample)

SHAPE_DEFINE(sample_shape, Sample, FIELD(Sample, id, INT), FIELD(Sample, text, TEXT),
             FIELD(Sample, bytes, BYTES), FIELD(Sample, at, INSTANT), FIELD(Sample, age, DURATION));

static LAYOUT_DEFINE(sample_layout, sample_shape,
                     {.field = "id", .title = "ID", .format = CELL_ID, .width = 3},
                     {.field = "age", .title = "AGE", .width = 6, .shed = 1},
                     {.field = "text", .title = "TEXT", .width = 10, .grow = 1});

static Sample *sample_with(Id id, const char *text)
{
    Sample *sample = sample_new();
    sample->id = id;
    sample->text = g_strdup(text);
    return sample;
}

static void json_has_every_field_and_no_bare_control(G_GNUC_UNUSED void **state)
{
    g_autoptr(Sample) sample = sample_with(7, "é\x1b\x7f\xc2\x9b\U000e0041");
    sample->bytes = g_bytes_new("\0\xff", 2);
    sample->age = 90 * G_TIME_SPAN_SECOND + 1;
    g_autoptr(Row) copy = row_copy(&sample->row);
    json_t *object = encode_row(copy);
    g_autofree char *line = encode_json(object);
    json_decref(object);
    assert_string_equal(line, "{\"id\":7,\"text\":\"é\\u001B\\u007f\\u009b\\udb40\\udc41\","
                              "\"bytes\":\"AP8=\",\"at\":null,\"age\":90}");
}

static void csv_keeps_text_as_text(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"=1+1", "1,\"'=1+1\",,,"},
        {" @x", "1,\"' @x\",,,"},
        {"-2", "1,\"'-2\",,,"},
        {"", "1,\"\",,,"},
        {"a;\"b\"", "1,\"a;\"\"b\"\"\",,,"},
        {NULL, "1,,,,"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Sample) sample = sample_with(1, cases[i][0]);
        g_autofree char *line = encode_csv(&sample->row);
        assert_string_equal(line, cases[i][1]);
    }
}

static void columns_grow_shed_and_never_cut_a_number(G_GNUC_UNUSED void **state)
{
    g_autoptr(Rows) rows = rows_new();
    g_ptr_array_add(rows, sample_with(123456, "twenty columns wide."));
    static const int cases[][4] = {
        {80, 6, 3, 20}, {30, 6, 3, 17}, {25, 6, 3, 12}, {20, 6, 0, 12}, {12, 6, 0, 4}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) widths = layout_fit(&sample_layout, rows, &(CellContext){0}, cases[i][0]);
        assert_memory_equal(widths->data, &cases[i][1], 3 * sizeof(int));
    }
}

static void a_long_table_streams_uncut_under_one_title(G_GNUC_UNUSED void **state)
{
    g_autofree char *output = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&output, &size);
    Sink *sink = sink_new(FORMAT_TEXT, out, &(CellContext){0});
    g_autofree char *wide = g_strnfill(500, 'x');
    for (Id id = 1; id <= 2500; id++) {
        g_autoptr(Sample) sample = sample_with(id, id == 2500 ? wide : "short");
        assert_true(sink_row(sink, &sample_layout, &sample->row));
    }
    assert_true(ftell(out) > 0);
    sink_free(sink);
    assert_int_equal(fclose(out), 0);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    assert_int_equal(g_strv_length(lines), 2502);
    assert_string_equal(lines[0], "  ID  AGE  TEXT");
    assert_true(g_str_has_suffix(lines[2500], wide));
}

static void nulls_sort_last(G_GNUC_UNUSED void **state)
{
    g_autoptr(Sample) known = sample_with(5, "a");
    g_autoptr(Sample) unknown = sample_new();
    assert_true(row_compare(&known->row, &unknown->row, shape_field(&sample_shape, "id")) < 0);
    assert_true(row_compare(&unknown->row, &known->row, shape_field(&sample_shape, "text")) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_every_field_and_no_bare_control),
        cmocka_unit_test(csv_keeps_text_as_text),
        cmocka_unit_test(columns_grow_shed_and_never_cut_a_number),
        cmocka_unit_test(a_long_table_streams_uncut_under_one_title),
        cmocka_unit_test(nulls_sort_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
