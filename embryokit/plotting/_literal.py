"""Users' words in matplotlib's labels."""

_LONGEST = 40


def literal(label: object) -> str:
    """Text that matplotlib does not take for mathematics, short enough to leave room for a plot."""
    text = "".join(char if char.isprintable() else "?" for char in str(label))
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}…{text[-_LONGEST // 2 :]}"
    return text.replace("$", r"\$")
