"""Users' words in matplotlib's labels."""

from collections.abc import Iterable


def literal(label: object, max_length: int = 40) -> str:
    """Shorten a label to leave room for its plot, and keep it from being read as mathematics."""
    text = "".join(char if char.isprintable() else "?" for char in str(label))
    if len(text) > max_length:
        text = f"{text[: max_length // 2]}…{text[1 - max_length // 2 :]}"
    return text.replace("$", r"\$")


def literals(labels: Iterable[object], max_length: int = 40) -> list[str]:
    """Apply :func:`literal` to each label, and number them if that makes any two the same."""
    whole = list(map(str, labels))
    short = [literal(label, max_length) for label in whole]
    if len(set(short)) == len(set(whole)):
        return short
    return [f"[{number}] {label}" for number, label in enumerate(short, start=1)]
