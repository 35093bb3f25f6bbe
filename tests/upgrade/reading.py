"""What a stored hospital must still say in every later version."""

from pathlib import Path

FIXTURES = Path(__file__).parent

KEPT = {
    "list state:any": "id state reason cause owner key source topic partition offset group"
    " exception message failures",
    "causes": "id reason title backlog",
    "batch list": "id state entries sent returned resolved excluded",
    "audit list": "id at actor action entries why",
    "handoff list": "id",
    "user list": "login roles",
}


def read_whole(hospital):
    found = {
        command: [
            {field: row[field] for field in fields.split()}
            for row in hospital.json(*command.split())
            # An upgrade audits itself.
            if row.get("action") != "init"
        ]
        for command, fields in KEPT.items()
    }
    found["rules"] = hospital.ward("rules", "show").stdout
    found["values"] = [
        hospital.ward("show", entry["id"], "--raw", "value", status=None).data.hex()
        for entry in found["list state:any"]
    ]
    return found
