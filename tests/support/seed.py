"""Entries put straight into the tables, for tests that need many, or old ones, but no payload."""

from support.hospital import Hospital


def cause(hospital: Hospital, route: str, title: str, reason: str = "network") -> int:
    topic, _, group = route.partition("/")
    hospital.sql("SET search_path = ward")
    hospital.sql(
        """INSERT INTO source (transport, cluster, name, added_at)
           VALUES ('kafka', 'default', %s, clock()) ON CONFLICT DO NOTHING""",
        [f"{topic}-dlt"],
    )
    hospital.sql(
        """INSERT INTO route (transport, cluster, name, topic, consumer_group, settings)
           VALUES ('kafka', 'default', %s, %s, nullif(%s, ''), route_settings(%s))
           ON CONFLICT DO NOTHING""",
        [route, topic, group, route],
    )
    return hospital.value(
        """INSERT INTO cause (route_id, fingerprint, fingerprint_version, exception, frame,
                              template, title, reason, created_at, first_seen, last_seen)
           SELECT id, sha256(convert_to(%(title)s, 'UTF8')), 1, 'com.shop.Failure', '', %(title)s,
                  %(title)s, %(reason)s, clock(), clock(), clock()
           FROM route WHERE name = %(route)s RETURNING id""",
        {"route": route, "title": title, "reason": reason},
    )


def entries(hospital: Hospital, cause_id: int, ages: list[float]) -> list[int]:
    """One for each age in seconds. Entry N has the key K-N, and its cause's title as message."""
    rows = hospital.sql(
        """WITH made AS (
               INSERT INTO entry (id, failed_at, last_failed_at, changed_at, cause_id, source_id,
                                  owner)
               SELECT nextval('entry_ids'), at, at, clock(), c.id, s.id, c.owner
               FROM unnest(%(ages)s::float8[]) age,
                    LATERAL (SELECT clock() - make_interval(secs => age)) t (at),
                    cause c JOIN route r ON r.id = c.route_id
                    JOIN source s ON s.name = r.topic || '-dlt'
               WHERE c.id = %(cause)s RETURNING *
           ), seen AS (
               UPDATE cause SET first_seen = least(first_seen, (SELECT min(failed_at) FROM made))
               WHERE id = %(cause)s RETURNING title
           )
           INSERT INTO failure (entry_id, n, cause_id, failed_at, admitted_at, source_id, dialect,
                                key, message, correlation_id)
           SELECT id, 1, cause_id, failed_at, clock(), source_id, 'none', 'K-' || id, title,
                  'C-' || id %% 2
           FROM made, seen RETURNING entry_id""",
        {"ages": [float(age) for age in ages], "cause": cause_id},
    )
    ids = [row["entry_id"] for row in rows]
    hospital.sql(
        """SELECT add_flows(array_agg((cause_id, failed_at, 'arrived', 1, 0)::flow_step))
           FROM entry WHERE id = ANY (%s)""",
        [ids],
    )
    return ids


def many_causes(hospital: Hospital, routes: int, each: int) -> None:
    """So many on each route, with one entry each, begun over the last ten hours."""
    hospital.sql(f"""
        SET search_path = ward;
        INSERT INTO source (transport, cluster, name, added_at)
        VALUES ('kafka', 'default', 'all-dlt', clock());
        INSERT INTO route (transport, cluster, name, topic, settings)
        SELECT 'kafka', 'default', 'topic-' || n, 'topic-' || n, route_settings('topic-' || n)
        FROM generate_series(1, {routes}) n;
        INSERT INTO cause (route_id, fingerprint, fingerprint_version, exception, frame, template,
                           title, reason, created_at, first_seen, last_seen)
        SELECT id, int4send(n), 1, 'com.shop.orders.Failure', 'com.shop.orders.Step.run', title,
               title, 'network', at, at, at
        FROM route, generate_series(1, {each}) n,
             concat('Failure: no answer to step ', n, ' from the service of ', name) title,
             LATERAL (SELECT clock() - (id * n % 600) * interval '1 minute') t (at);
        INSERT INTO entry (id, failed_at, last_failed_at, changed_at, cause_id, source_id)
        SELECT nextval('entry_ids'), first_seen, first_seen, first_seen, c.id, s.id
        FROM cause c, source s;
        SELECT add_flows(array_agg((cause_id, failed_at, 'arrived', 1, 0)::flow_step)) FROM entry
    """)


def act(hospital: Hospital, action: str, ids: list[int], text: str | None, login: str = "operator"):
    """hold, discard, resolve or reopen with a why, or assign to an owner."""
    take = ", take => true" if action == "assign" else ""
    query = f"SELECT * FROM ward.{action}(%s::bigint[], NULL, %s::text{take})"
    return hospital.sql(query, [ids, text], login)[0]


def advance(hospital: Hospital, seconds: float) -> None:
    hospital.sql(
        "UPDATE ward.hospital SET clock_offset = clock_offset + make_interval(secs => %s)",
        [seconds],
    )
