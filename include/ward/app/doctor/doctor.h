/* `ward doctor`: checks the config, the database, the brokers and the terminal. */
#pragma once

#include "ward/io/config/config.h"
#include "ward/report/sink.h"

#include <gio/gio.h>

/* Gives the sink a finding for each check, and fails if any of them did. conninfo is as for
 * hospital_new(); with has_database false there is no hospital yet, and it is not used. */
bool doctor_run(const Config *config, bool has_database, const char *conninfo, Sink *sink,
                GCancellable *cancellable, GError **error);
