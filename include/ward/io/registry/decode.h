/* The best view of a key or value, with whatever help is configured. */
#pragma once

#include "ward/core/payload/payload.h"
#include "ward/io/hook/hook.h"
#include "ward/io/registry/registry.h"

/* All borrowed; each may be NULL. */
typedef struct {
    Registry *registry;
    Hook *hook; /* for binary data that the registry cannot explain */
    const Mask *mask;
    const char *topic; /* the origin, passed to the hook */
} Decoder;

/* May block for seconds, so the console calls it off its main thread. Never fails: it falls back to
 * hex and says why. PAYLOAD_TEXT and PAYLOAD_HEX show the stored bytes, undecoded. */
PayloadView *decode_view(const Decoder *decoder, const Record *record, RecordPart part,
                         PayloadFormat format, GCancellable *cancellable);
