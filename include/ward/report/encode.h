/* Rows for programs, with every field of their shape. Results are owned by the caller. */
#pragma once

#include "ward/report/layout.h"

/* Bytes become base64, instants ISO 8601 and durations whole seconds. */
json_t *encode_row(const Row *row);

/* One line, without its end, in which no control or invisible character stands bare. */
char *encode_json(const json_t *json);

/* One line, without its end. No cell can be taken for a formula. */
char *encode_csv(const Row *row);

/* The same with the layout's columns of members after it. A NULL row stands for the header. */
char *encode_csv_in(const Layout *layout, const Row *row);
