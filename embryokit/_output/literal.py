"""Users' words in matplotlib's labels."""


def literal(label: object, max_length: int = 40) -> str:
    """Shorten a label to leave room for its plot, and keep it from being read as mathematics."""
    text = "".join(char if char.isprintable() else "?" for char in str(label))
    if len(text) > max_length:
        text = f"{text[: max_length // 2]}…{text[1 - max_length // 2 :]}"
    return text.replace("$", r"\$")
