"""A hospital of two teams. Topics with "payments" or "orders" in their names are theirs."""

import secrets

from support.batches import quick_rules
from support.hospital import Hospital

LOGINS = {
    "pay_ana": "operator",
    "pay_lead": "approver",
    "shop_bo": "operator",
    "shop_lead": "approver",
    "both_cy": "operator",
}


def declare(hospital: Hospital, payments: str = "", more: str = "", **settings: object) -> str:
    """Returns the PostgreSQL role through which pay_ana is in payments."""
    for login, role in LOGINS.items():
        hospital.add_login(login, role)
    role = f"Pay-{secrets.token_hex(4)}"
    hospital.sql(f'CREATE ROLE "{role}" ROLE pay_ana', login="postgres")
    quick_rules(
        hospital,
        f"[team payments]\nroutes = *payments*\nmembers = {role}, both_cy\n"
        f"approvers = pay_lead\n{payments}\n"
        "[team shop]\nroutes = *orders*\nmembers = shop_bo, shop_lead, both_cy\n" + more,
        **settings,
    )
    return role
