"""Users' words in matplotlib's labels."""


def literal(label: object, longest: int = 40) -> str:
    """Text that matplotlib does not take for mathematics, short enough to leave room for a plot."""
    text = "".join(char if char.isprintable() else "?" for char in str(label))
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")
