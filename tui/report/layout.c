#include "ward/report/layout.h"

#include "ward/core/error.h"
#include "ward/core/payload/decimal.h"
#include "ward/core/text.h"
#include "ward/core/times.h"

#include <math.h>
#include <string.h>

enum { GAP = 2, NAME_WIDTH = 18, AMOUNT_WIDTH = 32, BESIDE_NAMES = 50 };

static const Field *field_of(const Shape *shape, const Column *column)
{
    const Field *field = shape_field(shape, column->field);
    if (!field)
        g_error("a layout names the field %s, which its shape lacks", column->field);
    return field;
}

static char *sparkline(const GArray *numbers, bool unicode)
{
    enum { LEVELS = 8 };
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[LEVELS] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    int64_t most = 1;
    for (guint i = 0; i < numbers->len; i++)
        most = MAX(most, g_array_index(numbers, int64_t, i));
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < numbers->len; i++) {
        /* Rounded up, so that only zero lies on the floor. */
        double share = (double)MAX(g_array_index(numbers, int64_t, i), 0) / (double)most;
        g_string_append(out, (unicode ? blocks : marks)[(int)ceil(share * (LEVELS - 1))]);
    }
    return g_string_free(out, false);
}

static char *number_list(const GArray *numbers)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < numbers->len; i++)
        g_string_append_printf(out, "%s%" G_GINT64_FORMAT, i ? "," : "",
                               g_array_index(numbers, int64_t, i));
    return g_string_free(out, false);
}

static char *integer_cell(int64_t number, CellFormat format)
{
    switch (format) {
    case CELL_ID:
        return g_strdup_printf("%" G_GINT64_FORMAT, number);
    case CELL_PERCENT:
        return g_strdup_printf("%" G_GINT64_FORMAT "%%", number);
    case CELL_SIZE:
        return text_size((guint64)number);
    default:
        return text_count(number);
    }
}

static char *real_cell(double real, CellFormat format)
{
    if (format == CELL_PERCENT)
        return text_percent(real, true);
    if (format == CELL_SHARE)
        return text_percent(100 * real, false);
    if (fabs(real) >= 100 && fabs(real) < 1e18)
        return text_count(llround(real));
    return g_strdup_printf("%.*f", fabs(real - round(real)) < 0.05 ? 0 : 1, real);
}

static char *escape_and_free(char *text)
{
    g_autofree char *owned = text;
    return text_escape(owned, -1, TEXT_ONE_LINE);
}

static bool is_optional(const Column *column)
{
    return column->format == CELL_OPTIONAL || column->format == CELL_SUM;
}

static char *member_cell(const json_t *object, const Column *column, const CellContext *context)
{
    const json_t *member = json_object_get(object, column->title);
    if (!json_is_string(member))
        return g_strdup(member ? "-" : "?");
    if (json_string_length(member) == 0)
        return g_strdup("\"\"");
    g_autofree char *text = text_escape(json_string_value(member), -1, TEXT_ONE_LINE);
    return column->format == CELL_MEMBER
               ? g_steal_pointer(&text)
               : text_cut(text, AMOUNT_WIDTH, context->unicode ? "…" : "~");
}

char *layout_cell(const Row *row, const Column *column, const CellContext *context)
{
    const Field *field = field_of(row->shape, column);
    if (row_is_null(row, field))
        return g_strdup(is_optional(column) ? "" : "-");
    FieldValue value = row_get(row, field);
    if (column->format >= CELL_MEMBER)
        return member_cell(value.json, column, context);
    if (column->format == CELL_AGO) {
        g_autofree char *age = times_format_age(MAX(0, context->now - value.number));
        return g_strndup(age, strcspn(age, " "));
    }
    if (column->format == CELL_SUM)
        return decimal_grouped(value.text);
    if (column->format == CELL_MEASURED &&
        row_get(row, field_of(row->shape, &(Column){.field = "stale"})).flag) {
        g_autofree char *count = text_count(value.number);
        return g_strconcat(count, "?", NULL);
    }
    if (g_str_equal(column->field, "problem"))
        return escape_and_free(error_one_line(value.text));
    switch (field->type) {
    case FIELD_REAL:
        return real_cell(value.real, column->format);
    case FIELD_BOOL:
        return g_strdup(value.flag ? "yes" : "no");
    case FIELD_INSTANT:
        return times_format_short(value.number, context->now, context->zone);
    case FIELD_DURATION:
        return times_format_age(MAX(value.number, 0));
    case FIELD_ENUM:
        return g_strdup(field->names[value.number]);
    case FIELD_TEXT:
    case FIELD_MASKED:
        return text_escape(value.text, -1, TEXT_ONE_LINE);
    case FIELD_TEXTS:
        return escape_and_free(g_strjoinv(", ", value.texts));
    case FIELD_INTS:
        return column->format == CELL_TREND ? sparkline(value.numbers, context->unicode)
                                            : number_list(value.numbers);
    case FIELD_BYTES:
        return g_bytes_get_size(value.bytes) ? text_escape_bytes(value.bytes, TEXT_ONE_LINE)
                                             : g_strdup("\"\"");
    case FIELD_JSON:
        return escape_and_free(json_dumps(value.json, JSON_COMPACT | JSON_ENCODE_ANY));
    default:
        return integer_cell(value.number, column->format);
    }
}

bool layout_aligns_right(const Layout *layout, const Column *column)
{
    FieldType type = field_of(layout->shape, column)->type;
    return type == FIELD_INT || type == FIELD_SIGNED || type == FIELD_REAL ||
           type == FIELD_DURATION || column->format == CELL_SUM ||
           column->format == CELL_MEMBER_AMOUNT || column->format == CELL_AGO;
}

static guint column_count(const Layout *layout)
{
    guint count = 0;
    while (layout->columns[count].field)
        count++;
    return count;
}

#define AT(widths, index) g_array_index(widths, int, index)

void layout_measure(const Layout *layout, const Rows *rows, const CellContext *context,
                    GArray *needs)
{
    for (guint i = 0; layout->columns[i].field; i++) {
        const int title = text_width(layout->columns[i].title);
        if (i == needs->len)
            g_array_append_vals(needs, &(int){is_optional(&layout->columns[i]) ? 0 : title}, 1);
        for (guint row = 0; row < rows->len; row++) {
            g_autofree char *cell = layout_cell(rows_at(rows, row), &layout->columns[i], context);
            int width = text_width(cell);
            if (width > 0)
                AT(needs, i) = MAX(AT(needs, i), MAX(width, title));
        }
    }
}

static int total_width(const GArray *widths)
{
    int total = -GAP;
    for (guint i = 0; i < widths->len; i++)
        total += AT(widths, i) ? AT(widths, i) + GAP : 0;
    return total;
}

static bool shed_one(const Layout *layout, GArray *widths)
{
    int first = -1;
    for (int i = 0; i < (int)widths->len; i++) {
        int shed = layout->columns[i].shed;
        if (AT(widths, i) && shed && (first < 0 || shed >= layout->columns[first].shed))
            first = i;
    }
    if (first >= 0)
        AT(widths, first) = 0;
    return first >= 0;
}

/* Takes from the widest text, since a number that is cut is wrong. */
static bool squeeze_one(const Layout *layout, GArray *widths)
{
    int widest = -1;
    for (int i = 0; i < (int)widths->len; i++) {
        if (AT(widths, i) > 1 && !layout_aligns_right(layout, &layout->columns[i]) &&
            (widest < 0 || AT(widths, i) > AT(widths, widest)))
            widest = i;
    }
    if (widest >= 0)
        AT(widths, widest)--;
    return widest >= 0;
}

/* Deals out the spare room in rounds. A column without a share gets some only to avoid a cut. */
static void grow(const Layout *layout, const GArray *needs, GArray *widths, int spare, bool shares)
{
    for (int before = -1; spare > 0 && spare != before;) {
        before = spare;
        for (guint i = 0; i < widths->len; i++) {
            int share = shares ? layout->columns[i].grow : 1;
            int wanted = needs ? AT(needs, i) - AT(widths, i) : spare;
            int given = AT(widths, i) ? CLAMP(wanted, 0, MIN(share, spare)) : 0;
            AT(widths, i) += given;
            spare -= given;
        }
    }
}

/* What a column's cells leave empty goes back to the others. */
static void trim(const Layout *layout, const GArray *needs, GArray *widths)
{
    for (guint i = 0; i < widths->len; i++) {
        if (AT(needs, i) > 0)
            AT(widths, i) =
                MIN(AT(widths, i), MAX(AT(needs, i), text_width(layout->columns[i].title)));
    }
}

/* A login, a state or a key that is cut says little, so these come before the shares of long text.
 */
static void complete_names(const Layout *layout, const GArray *needs, GArray *widths, int width)
{
    for (guint i = 0; i < widths->len; i++) {
        int wanted = MIN(AT(needs, i), NAME_WIDTH) - AT(widths, i);
        int spare = width - total_width(widths);
        bool is_name = !layout->columns[i].grow || layout->columns[i].format == CELL_KEY;
        if (AT(widths, i) && is_name && wanted > 0 && wanted <= spare)
            AT(widths, i) += wanted;
    }
}

GArray *layout_share(const Layout *layout, const GArray *needs, int width)
{
    GArray *widths = g_array_new(false, true, sizeof(int));
    g_array_set_size(widths, column_count(layout));
    for (guint i = 0; i < widths->len; i++) {
        const Column *column = &layout->columns[i];
        int least = needs && layout_aligns_right(layout, column) ? AT(needs, i) : 1;
        /* On a wide screen, a whole name is worth more than a further column. */
        if (needs && column->format == CELL_NAME)
            least = MIN(AT(needs, i), (width - BESIDE_NAMES) * 3 / 5);
        AT(widths, i) = MAX(MAX(column->width, least), text_width(column->title));
        if (needs && is_optional(column) && AT(needs, i) == 0)
            AT(widths, i) = 0;
    }
    if (needs)
        trim(layout, needs, widths);
    while (total_width(widths) > width) {
        if (!shed_one(layout, widths) && !squeeze_one(layout, widths))
            break;
    }
    if (needs)
        complete_names(layout, needs, widths, width);
    grow(layout, needs, widths, width - total_width(widths), true);
    if (needs)
        grow(layout, needs, widths, width - total_width(widths), false);
    return widths;
}

GArray *layout_fit(const Layout *layout, const Rows *rows, const CellContext *context, int width)
{
    g_autoptr(GArray) needs = rows ? g_array_new(false, false, sizeof(int)) : NULL;
    if (rows)
        layout_measure(layout, rows, context, needs);
    return layout_share(layout, needs, width);
}
