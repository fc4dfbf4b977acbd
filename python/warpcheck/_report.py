"""The JSON report as Python values. docs/formats.md defines the fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Verdict = Literal["pass", "fault", "unusable", "inconclusive"]
Grade = Literal["wrong", "unverified", "fragile", "robust"]
DomainVerdict = Literal["pass", "fault", "inconclusive", "refused", "skipped"]
Json = Mapping[str, Any]


@dataclass(frozen=True)
class Finding:
    """One fault or warning, with the smallest case that shows it."""

    kind: str
    severity: Literal["fault", "warning"]
    message: str
    domain: str | None
    source: str | None
    line: int | None
    input: str | None
    case: Path | None
    replay: str | None
    fingerprint: str | None = None
    known: Literal["baseline", "comment"] | None = None

    @classmethod
    def from_json(cls, json: Json) -> "Finding":
        return cls(
            kind=json["kind"],
            severity=json["severity"],
            message=json["message"],
            domain=json.get("domain"),
            source=json["source"],
            line=json["line"],
            input=json.get("input"),
            case=Path(json["case"]) if json.get("case") else None,
            replay=json.get("replay"),
            fingerprint=json.get("fingerprint"),
            known=json.get("known"),
        )


@dataclass(frozen=True)
class Limitation:
    """Something that the file needs and warpcheck lacks."""

    what: str
    source: str | None
    line: int | None


@dataclass(frozen=True)
class Check:
    """What was learnt of one operator of the file."""

    op: str | None
    verdict: Verdict
    message: str
    cases: int
    seed: int | None
    domains: Mapping[str, DomainVerdict]
    findings: tuple[Finding, ...]
    limitations: tuple[Limitation, ...]
    grade: Grade | None = None  # Of a solution to a problem.
    reason: str | None = None

    @classmethod
    def from_json(cls, json: Json) -> "Check":
        return cls(
            op=json["op"],
            verdict=json["verdict"],
            message=json["message"],
            cases=json["cases"],
            seed=json.get("seed"),
            domains=json["domains"],
            findings=tuple(Finding.from_json(each) for each in json["findings"]),
            limitations=tuple(
                Limitation(each["what"], each["source"], each["line"]) for each in json["limitations"]
            ),
            grade=json.get("grade"),
            reason=json.get("reason"),
        )


@dataclass(frozen=True)
class Report:
    """The result of `check`. It is true only if the verdict is a pass, and prints as the command does."""

    verdict: Verdict
    checks: tuple[Check, ...]
    text: str = field(repr=False)
    json: Json = field(repr=False)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for check in self.checks for finding in check.findings)

    @property
    def grade(self) -> Grade | None:
        """Of a solution to a problem, which has one check."""
        return self.checks[0].grade

    @property
    def reason(self) -> str | None:
        return self.checks[0].reason

    @property
    def domains(self) -> Mapping[str, DomainVerdict]:
        """Each domain's verdict: the worst, where the file has several operators."""
        order: tuple[DomainVerdict, ...] = ("fault", "inconclusive", "refused", "pass", "skipped")
        merged: dict[str, DomainVerdict] = {}
        for check in self.checks:
            for domain, verdict in check.domains.items():
                merged[domain] = min(verdict, merged.get(domain, verdict), key=order.index)
        return merged

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        return self.text
