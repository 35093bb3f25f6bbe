/* The one change that ward makes to a person's config file. */
#pragma once

#include "ward/io/config/config.h"

/* Adds a line under [filters], or replaces the one of that name. Every other byte of the file
 * stays, as do its mode and a link to it. The file is read anew, and made if it is missing;
 * `config` itself does not change. */
bool config_save_filter(const Config *config, const char *name, const char *filter, GError **error);
