"""Reading the TOML files that users write."""

from pathlib import Path
from typing import Any

from sidtool.errors import SidtoolError
from sidtool.files import StrPath


def read_toml(path: StrPath) -> dict[str, Any]:
    """A TOML file's tables."""
    import tomllib

    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise SidtoolError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SidtoolError(f'{path}: not TOML: {error}; write lines like name = "text"') from None
