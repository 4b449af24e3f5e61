"""Formats durations and sizes for reports."""


def duration_text(microseconds: float | None) -> str:
    """Times under a second stay in microseconds, the unit that benchmark_model prints."""
    if microseconds is None:
        return "-"
    if microseconds >= 1e6:
        return f"{microseconds / 1e6:,.{1 if microseconds >= 1e7 else 2}f} s"
    return f"{microseconds:,.0f} us" if microseconds >= 99.95 else f"{microseconds:.3g} us"


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} GB" if size < 999.5 else f"{size:,.0f} GB"
