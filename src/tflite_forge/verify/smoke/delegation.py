"""A delegate that ran no node has not passed."""

import re

from tflite_forge.checks import Check

_COUNTS = (
    r"Replacing (\d{1,9}) (?:out of (\d{1,9}) )?node\(s\) with delegate",
    r"(\d{1,9}) nodes delegated out of (\d{1,9}) nodes",
    r"\b(\d{1,9}) operations will run on the GPU()",
)
_UNDONE = r"FAILED to apply delegate|Restored (original|previous) execution plan|Failed to apply"


def logged_delegation(log: str) -> tuple[int, int]:
    """The nodes that a log shows a delegate to have taken, and of how many. 0 where it is mute."""
    if not re.search(_UNDONE, log):
        for pattern in _COUNTS:
            if found := re.search(pattern, log):
                return int(found[1]), int(found[2] or 0)
    return 0, 0


def with_delegation(check: Check, nodes: int, total: int, *, demanded: bool) -> Check:
    """A user's model may hold nothing that a delegate supports, which is no fault of the build."""
    evidence = check.evidence | {"delegated_nodes": nodes, "total_nodes": total}
    state = check.state
    if nodes:
        detail = f"{nodes}{f' of {total}' if total else ''} nodes delegated; {check.detail}"
    else:
        detail = f"nothing shows that the delegate ran a node; {check.detail}"
        state = "failed" if demanded or state == "failed" else "skipped"
    return Check(name=check.name, state=state, detail=detail, evidence=evidence)
