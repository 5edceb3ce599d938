"""Packs one of the console's modules, all that it imports, and its data into a page that needs no other file."""

import base64
import hashlib
import json
import posixpath
import re
from collections.abc import Iterator, Sequence

from ethostream.services.views.console import assets

IMPORT = re.compile(r'(?<= from ")\.[^"]+(?=";)')


def single_page(title: str, entry: str, styles: Sequence[str], data: object, without_scripts: str) -> str:
    """`title` and `without_scripts` are HTML. The page's policy lets it fetch nothing."""
    modules: dict[str, str] = {}
    _gather(entry, modules)
    scripts = {
        'type="importmap"': json.dumps({"imports": {name: _data_url(text) for name, text in modules.items()}}),
        "": _leaflet_script(),
        'type="module"': f'import "{entry}";',
    }
    sheets = (assets.LEAFLET / "leaflet.css", *(assets.OWN / name for name in styles))
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    policy = (
        f"default-src 'none'; script-src data: {' '.join(map(_digest, scripts.values()))}; "
        f"style-src {_digest(style)}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    # With no "<" in it, no name can end the element that holds the data.
    held = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<title>{title}</title>\n<link rel="icon" href="data:,">\n<style>{style}</style>',
            f"<body>\n<noscript>{without_scripts}</noscript>",
            f'<script type="application/json" id="data">{held}</script>',
            *_script_elements(scripts),
            "</body>\n</html>",
        ]
    )


def _leaflet_script() -> str:
    """Leaflet's code under its licence, which must go with every copy."""
    licence, code = ((assets.LEAFLET / name).read_text(encoding="utf-8") for name in ("LICENSE", "leaflet.js"))
    return f"/*\n{licence}*/\n" + re.sub(r"//# sourceMappingURL.*", "", code)


def _gather(name: str, modules: dict[str, str]) -> None:
    """A module in a data URL has no folder, so each import is rewritten to its name in the import map."""

    def follow(relative: re.Match[str]) -> str:
        imported = posixpath.normpath(posixpath.join(posixpath.dirname(name), relative[0]))
        _gather(imported, modules)
        return imported

    if name not in modules:
        modules[name] = ""
        modules[name] = IMPORT.sub(follow, (assets.OWN / name).read_text(encoding="utf-8"))


def _script_elements(scripts: dict[str, str]) -> Iterator[str]:
    return (f"<script {attributes}>{text}</script>" for attributes, text in scripts.items())


def _data_url(script: str) -> str:
    return "data:text/javascript;base64," + base64.b64encode(script.encode()).decode()


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
