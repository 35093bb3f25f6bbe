/* What ward does to files beyond reading and writing one. */
#pragma once

#include "ward/core/span.h"

#include <stdio.h>

/* Removes a directory and all in it, as far as it can. Follows no link. */
void files_remove_tree(const char *path);

/* Gzips content into a new file of `folder`, readable by its owner alone, and returns its name
 * (owned by the caller) once file and name are both on disk. The name starts with `prefix`. */
char *archive_write(const char *folder, const char *prefix, GBytes *content, GError **error);

/* A temporary file without a name, which goes when it is closed: written, rewound, and then read.
 */
FILE *scratch_open(GError **error);
bool scratch_write(FILE *file, Span bytes, GError **error);
bool scratch_rewind(FILE *file, GError **error);
