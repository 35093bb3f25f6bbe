"""Moving a hospital's clock."""

from support.hospital import Hospital


def advance(hospital: Hospital, interval: str) -> None:
    hospital.sql("UPDATE ward.hospital SET clock_offset = clock_offset + %s::interval", [interval])
