/* The part of an upgrade that SQL cannot do: reading the stored exception chains for calls that
 * may have taken effect. It runs as the schema's owner, in the upgrade's transaction. */
#pragma once

#include "ward/store/hospital/hospital.h"

/* The last schema version whose intake did not record it. */
enum { SCHEMA_WITHOUT_EFFECTS = 6 };

bool migrate_effects(Hospital *hospital, GError **error);
