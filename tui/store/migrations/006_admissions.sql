-- Failures that applications report, and what replays through hooks need.

SET LOCAL search_path = ward, pg_temp;

-- Applications only insert here, so their transactions hold up no one. A worker admits the rows
-- and deletes them. The columns from `route` on are the fields of core/admission.h.
CREATE TABLE inbox (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    size integer NOT NULL,
    route text NOT NULL,
    key text,
    payload bytea,
    reference text,
    exception text,
    message text,
    trace text,
    attempts integer,
    history jsonb,
    failed_at timestamptz NOT NULL,
    correlation_id text,
    trace_id text,
    context jsonb,
    idempotency_key text,
    work text,
    marker text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
