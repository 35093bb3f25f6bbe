-- The demo's other logins, and the table in which the shop's scheduler leaves its failed tasks.

CREATE ROLE "worker" LOGIN;
CREATE ROLE "simulated-night" LOGIN;
CREATE ROLE "simulated-approver" LOGIN;

CREATE TABLE public.dead_letter_tasks (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    task text NOT NULL,
    payload text NOT NULL,
    exception text NOT NULL,
    error text NOT NULL,
    failed_at timestamptz NOT NULL,
    requeued_at timestamptz
);
GRANT SELECT, UPDATE ON public.dead_letter_tasks TO "worker";

INSERT INTO public.dead_letter_tasks (task, payload, exception, error, failed_at)
SELECT 'export-sales-' || store, format('{"report":"daily-sales","store":%s}', store),
       'com.shop.reports.UploadException', 'Bucket returned 403 Forbidden: the token has expired',
       now() - interval '11 hours' + store * interval '40 seconds'
FROM generate_series(1, 8) store;
