"""Formats durations for reports."""


def duration_text(microseconds: float | None) -> str:
    """Times under a second stay in microseconds, the unit that benchmark_model prints."""
    if microseconds is None:
        return "-"
    if microseconds >= 1e6:
        return f"{microseconds / 1e6:,.{1 if microseconds >= 1e7 else 2}f} s"
    return f"{microseconds:,.0f} us" if microseconds >= 99.95 else f"{microseconds:.3g} us"
