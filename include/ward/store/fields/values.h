/* The fields of listed entries: from what is kept where their route declares them, and else, for a
 * login that may read payloads, from those. */
#pragma once

#include "ward/core/rules/route_fields.h"
#include "ward/store/entries/entries.h"

/* Fails if the login reads no payloads and no route declares the path. */
bool fields_allowed(const Hospital *hospital, const FieldPath *path, GError **error);

/* The same for each path, and also if a mask names it. */
bool fields_may_show(const Hospital *hospital, const FieldPaths *paths, GError **error);

/* Of Datum: for each EntryRow in turn, one for each path. */
GArray *fields_read(Hospital *hospital, const Rows *entries, const FieldPaths *paths,
                    GError **error);

/* Sets `fields` in each EntryRow: those that its route has as columns if `declared`, and the chosen
 * ones, which may be NULL. Returns all those paths, the chosen first. */
FieldPaths *fields_attach(Hospital *hospital, const Rows *entries, const FieldPaths *chosen,
                          bool declared, GError **error);

/* As a member of `fields`: text, null if it is absent, and nothing if it is unreadable. */
void fields_set_member(json_t *fields, const FieldPath *path, const Datum *datum);
