"""Applies a profile's waivers. A waived failure is `skipped`: it neither blocks nor passes."""

from collections.abc import Iterator, Mapping, Sequence

from tflite_forge.audit.subject import RuleResult, Subject
from tflite_forge.config.profile import key_for, reason_for
from tflite_forge.records.results import Check

Waivers = Mapping[str, str]


def waived_result(waivers: Waivers, rule: str, subject: Subject, result: RuleResult) -> RuleResult:
    reason = reason_for(waivers, rule, subject.name)
    if result.outcome != "failed" or not reason or rule == "machine":
        return result
    return RuleResult("waived", result.detail, result.evidence | {"reason": reason})


def waived_check(waivers: Waivers, check: Check) -> Check:
    """Waives a check of the whole build, such as that it contains a delegate."""
    if check.state != "failed" or not (reason := reason_for(waivers, check.name)):
        return check
    finding = {"outcome": "waived", "detail": check.detail, "reason": reason}
    changes = {"state": "skipped", "detail": f"waived: {check.detail}"}
    return check.model_copy(update=changes | {"evidence": check.evidence | {"": finding}})


def waived_findings(checks: Sequence[Check]) -> Iterator[dict[str, str]]:
    """Yields `rule`, `file`, `detail` and `reason`. `file` is empty for a whole-build check."""
    for check in checks:
        for file, it in check.evidence.items():
            if isinstance(it, dict) and it.get("outcome") == "waived":
                texts = {key: it[key] for key in ("detail", "reason")}
                yield {"rule": check.name, "file": file, **texts}


def waiver_notes(waivers: Waivers, checks: Sequence[Check]) -> Iterator[str]:
    used = set()
    for it in waived_findings(checks):
        used |= {key_for(it["rule"]), key_for(it["rule"], it["file"])}
        yield f"{it['rule']} is waived for {it['file'] or 'this build'}: {it['reason']}"
    yield from (f"the waiver {key} was not needed" for key in waivers if key not in used)
