#include "ward/core/format/gzip.h"

#include "ward/core/error.h"

#include <gio/gio.h>
#include <string.h>

enum { STEP = 16 * 1024 };

static bool starts_member(const guint8 *data, gsize size)
{
    static const guint8 DEFLATED[] = {0x1f, 0x8b, 0x08};
    return size > sizeof DEFLATED && memcmp(data, DEFLATED, sizeof DEFLATED) == 0;
}

bool gzip_detect(GBytes *bytes)
{
    return bytes && starts_member(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

GBytes *gzip_inflate(GBytes *bytes, GError **error)
{
    g_autoptr(GZlibDecompressor) zlib = g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP);
    g_autoptr(GString) out = g_string_new(NULL);
    gsize left = 0;
    const guint8 *data = g_bytes_get_data(bytes, &left);
    for (;;) {
        char piece[STEP];
        gsize taken = 0;
        gsize made = 0;
        g_autoptr(GError) fault = NULL;
        const GConverterResult result =
            g_converter_convert(G_CONVERTER(zlib), data, left, piece, sizeof piece,
                                G_CONVERTER_INPUT_AT_END, &taken, &made, &fault);
        if (result == G_CONVERTER_ERROR) {
            const bool cut = g_error_matches(fault, G_IO_ERROR, G_IO_ERROR_PARTIAL_INPUT);
            error_set(error, ERROR_INVALID, "invalid gzip: the data %s",
                      cut ? "ends too soon" : "is damaged");
            return NULL;
        }
        if (out->len + made > GZIP_MAX_OUTPUT) {
            error_set(error, ERROR_INVALID, "gzip: it holds over %d MiB", GZIP_MAX_OUTPUT >> 20);
            return NULL;
        }
        g_string_append_len(out, piece, (gssize)made);
        data += taken;
        left -= taken;
        if (result != G_CONVERTER_FINISHED)
            continue;
        /* Members may follow one another. What else follows is padding, as gunzip takes it. */
        if (!starts_member(data, left))
            return g_string_free_to_bytes(g_steal_pointer(&out));
        g_converter_reset(G_CONVERTER(zlib));
    }
}

GBytes *gzip_open(GBytes *bytes)
{
    GBytes *inside = gzip_detect(bytes) ? gzip_inflate(bytes, NULL) : NULL;
    return inside || !bytes ? inside : g_bytes_ref(bytes);
}

static void open_in_place(GBytes **bytes)
{
    g_autoptr(GBytes) stored = *bytes;
    *bytes = gzip_open(stored);
}

Record *gzip_open_record(Record *record)
{
    if (record) {
        open_in_place(&record->key);
        open_in_place(&record->value);
    }
    return record;
}
