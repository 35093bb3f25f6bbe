"""What a stored hospital must still say in every later version."""

from pathlib import Path

FIXTURES = Path(__file__).parent

KEPT = {
    "list state:any": "id state reason cause owner key source topic partition offset group"
    " exception message failures team fields",
    "causes": "id reason title backlog team muted links",
    "batch list": "id state entries sent returned resolved excluded",
    "audit list": "id at actor action entries why",
    "handoff list": "id",
    "user list": "login roles",
    "breakdown --by id --sum amount": "by entries sum",
}


def read_whole(hospital, like=None):
    """`like` is an earlier version's reading, and limits this one to what that version had."""
    kept = {command: fields.split() for command, fields in KEPT.items()}
    if like:
        kept = {command: list(like[command][0]) for command in KEPT if command in like}
    found = {
        command: [
            {field: row.get(field) for field in fields}
            for row in hospital.json(*command.split())
            # An upgrade audits itself.
            if row.get("action") != "init"
        ]
        for command, fields in kept.items()
    }
    found["rules"] = hospital.ward("rules", "show").stdout
    found["values"] = [
        hospital.ward("show", entry["id"], "--raw", "value", status=None).data.hex()
        for entry in found["list state:any"]
    ]
    return found
