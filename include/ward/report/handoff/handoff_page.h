/* A handoff's report for people. */
#pragma once

#include "ward/report/paper/paper.h"
#include "ward/store/handoff/handoff.h"

/* The screen on which the giver's words, what needs someone and what changed must fit. */
typedef struct {
    int width;
    int height;
} FirstScreen;

/* `screen` is NULL for a page, which cuts nothing. Owned by the caller. */
Paper *handoff_paper(const Handoff *handoff, const CellContext *cells, const FirstScreen *screen);
