"""A delegate that ran no node has not passed."""

import re

from tflite_forge.checks import Check

# Most telling first. Release builds for Linux log no node count, only the delegate's kernels.
_EVIDENCE = (
    r"Replacing (?P<nodes>\d{1,9}) (?:out of (?P<total>\d{1,9}) )?node\(s\) with delegate",
    r"\b(?P<nodes>\d{1,9}) nodes delegated out of (?P<total>\d{1,9}) nodes",
    r"executed by the delegate w/ (?P<kernels>\d{1,9}) delegate kernels",
    r"Created (?P<kernels>\d{1,9}) GPU delegate kernels",
)
_UNDONE = r"(?i)failed to apply|Restored (original|previous) execution plan"


def logged_delegation(log: str) -> dict[str, int]:
    """Whichever of `nodes`, `total` and `kernels` a log shows. A created delegate shows none."""
    if re.search(_UNDONE, log):
        return {}
    for pattern in _EVIDENCE:
        if found := re.search(pattern, log):
            return {key: int(value) for key, value in found.groupdict().items() if value}
    return {"kernels": 1} if "will be completely executed by the delegate" in log else {}


def with_delegation(check: Check, counts: dict[str, int], *, demanded: bool) -> Check:
    """A user's model may hold nothing that a delegate supports, which is no fault of the build."""
    state = check.state
    if nodes := counts.get("nodes"):
        of_all = f" of {counts['total']}" if "total" in counts else ""
        shown = f"{nodes}{of_all} nodes delegated"
    elif kernels := counts.get("kernels"):
        shown = f"{kernels} delegate kernel(s) ran"
    else:
        shown = "nothing shows that the delegate ran a node"
        state = "failed" if demanded or state == "failed" else "skipped"
    evidence = check.evidence | {"delegated": counts}
    return Check(name=check.name, state=state, detail=f"{shown}; {check.detail}", evidence=evidence)
