/* Files that the build compiles into the binary: SQL, themes and default keys. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* from the top of the repository, such as "themes/dark.ini" */
    const char *text;
} EmbeddedFile;

/* Sorted by path and ended by a NULL path. The Makefile generates it. */
extern const EmbeddedFile embedded_files[];

/* The text of that file, or NULL. */
const char *embedded_text(const char *path);
