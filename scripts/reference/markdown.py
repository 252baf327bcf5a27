import re
from collections.abc import Iterable, Sequence


def prose(text: str) -> str:
    """Keeps a `<` outside code from starting HTML."""
    return re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "&lt;", text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Empty if there are no rows."""
    body = [
        [prose(" ".join(str(cell).split())).replace("|", r"\|") for cell in row] for row in rows
    ]
    lines = [header, ["---"] * len(header), *body] if body else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
