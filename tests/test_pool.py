"""ward behind PgBouncer in transaction mode."""

import pytest

from support.pgbouncer import PgBouncer


@pytest.fixture
def pool(hospital, postgres, scratch):
    with PgBouncer(scratch / "pool", postgres) as hospital.pool:
        yield hospital.pool


def test_commands_work_through_a_pool(hospital, pool):
    assert "approver" in hospital.ward("user", "list").stdout
    assert f"{hospital.database}/admin" in pool.log_tail()
