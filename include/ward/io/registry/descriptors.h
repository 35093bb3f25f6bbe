/* The config's Protobuf descriptor files. Safe on any thread. */
#pragma once

#include "ward/core/format/protobuf.h"
#include "ward/io/config/config.h"

/* All of them as one schema, which lasts as long as the process. They are read again only when one
 * has changed. */
const ProtoSchema *descriptors_load(const Config *config, GError **error);

/* NULL with an error that names the nearest message. */
const ProtoType *descriptors_message(const Config *config, const char *name, GError **error);
