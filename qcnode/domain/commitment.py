"""What an archive answers when it is asked to take responsibility for objects."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    transaction_uid: str
    committed: list[str]
    failed: list[str]
