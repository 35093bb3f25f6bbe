/* What the parts of the Overview share. */
#pragma once

#include "ward/console/views/spots.h"
#include "ward/store/figures/overview.h"

/* In the order that Tab visits them. */
typedef enum {
    PANEL_BACKLOG,
    PANEL_STATES,
    PANEL_ATTENTION,
    PANEL_WINDOW,
    PANEL_ALERTS,
    PANEL_FLOW,
    PANEL_AGE,
    PANEL_REASONS,
    PANEL_CAUSES,
} OverviewPanel;

/* All that one drawing needs. Borrowed. */
typedef struct {
    const Overview *overview;
    const Rows *causes;
    const Rows *alerts;
    const char *window; /* "6h" */
    CellContext cells;
    Spots *spots;
    const char *stake; /* of the whole backlog; may be empty */
} Board;

/* Each takes the lines that it needs off the top of *area. */
void overview_draw_figures(const Board *board, Rect *area);
void overview_draw_alerts(const Board *board, Rect *area);

void overview_draw_flow(const Board *board, Rect area);
void overview_draw_ages(const Board *board, Rect area);
void overview_draw_reasons(const Board *board, Rect area);
void overview_draw_causes(const Board *board, Rect area);
