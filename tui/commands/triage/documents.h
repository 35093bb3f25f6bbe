/* What the commands that write a document share. */
#pragma once

#include "ward/commands/command.h"
#include "ward/report/document/document.h"

extern const char *const documents_formats[];

#define OPTION_DOCUMENT_FORMAT                                                       \
    {                                                                                \
        .name = "format", .kind = OPTION_TEXT, .value = "FORMAT",                    \
        .help = "write the report as text, md or html", .choices = documents_formats \
    }

/* Whether --format leaves it as lines, and how many columns those have. */
bool documents_in_lines(const Call *call);
int documents_width(const Call *call);

/* As --format says. Where people get lines, programs get `row`, which may be NULL. */
void documents_put(Call *call, const Document *document, const Row *row);
