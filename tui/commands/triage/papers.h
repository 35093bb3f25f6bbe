/* What the commands that write a paper share. */
#pragma once

#include "ward/commands/command.h"
#include "ward/report/paper/paper.h"

extern const char *const papers_formats[];

#define OPTION_PAPER_FORMAT                                                       \
    {                                                                             \
        .name = "format", .kind = OPTION_TEXT, .value = "FORMAT",                 \
        .help = "write the report as text, md or html", .choices = papers_formats \
    }

/* Whether --format leaves it as lines, and how many columns those have. */
bool papers_in_lines(const Call *call);
int papers_width(const Call *call);

/* As --format says. Where people get lines, programs get `row`, which may be NULL. */
void papers_put(Call *call, const Paper *paper, const Row *row);
