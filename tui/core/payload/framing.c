#include "ward/core/payload/framing.h"

#include <inttypes.h>

enum { MAGIC_ID = 0, MAGIC_GUID = 1, ID_SIZE = 4, GUID_SIZE = 16 };

GBytes *framing_part(const Record *record, RecordPart part)
{
    return part == PART_KEY ? record->key : record->value;
}

static void format_guid(const guint8 *bytes, char *out)
{
    for (int i = 0; i < GUID_SIZE; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        out += g_snprintf(out, 3, "%02x", bytes[i]);
    }
}

bool framing_parse(GBytes *bytes, Framing *framing)
{
    gsize size = 0;
    const guint8 *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    *framing = (Framing){.id = NONE};
    if (size > GUID_SIZE && data[0] == MAGIC_GUID) {
        format_guid(data + 1, framing->guid);
        framing->body = framing->after_id = 1 + GUID_SIZE;
        return true;
    }
    if (size <= ID_SIZE || data[0] != MAGIC_ID)
        return false;
    framing->id = (int64_t)data[1] << 24 | data[2] << 16 | data[3] << 8 | data[4];
    framing->body = framing->after_id = 1 + ID_SIZE;
    return framing->id > 0 && framing->id <= INT32_MAX;
}

bool framing_detect(const Record *record, RecordPart part, Framing *framing)
{
    return framing_detect_in(framing_part(record, part), record, part, framing);
}

bool framing_detect_in(GBytes *bytes, const Record *record, RecordPart part, Framing *framing)
{
    const Header *header =
        record_last_header(record, part == PART_KEY ? "__key_schema_id" : "__value_schema_id");
    if (!bytes || !header || !framing_parse(header->value, framing))
        return framing_parse(bytes, framing);
    framing->body = 0;
    framing->header = header->value;
    return true;
}

char *framing_name(const Framing *framing)
{
    if (framing->id == NONE)
        return g_strconcat("schema ", framing->guid, NULL);
    return g_strdup_printf("schema %" PRId64, framing->id);
}
