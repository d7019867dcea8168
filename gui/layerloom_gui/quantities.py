"""Large numbers in a few characters."""


def brief(count: float) -> str:
    for unit, size in (("T", 10**12), ("G", 10**9), ("M", 10**6), ("k", 10**3)):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return f"{count:g}"


def in_bytes(count: int) -> str:
    text = brief(count)
    return f"{text} B" if text[-1].isdigit() else f"{text[:-1]} {text[-1]}B"
