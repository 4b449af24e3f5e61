"""Renders a page. Every value is escaped, and the page may load nothing and run nothing."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tflite_forge import __version__
from tflite_forge.base.files import write_atomically
from tflite_forge.base.units import duration_text, size_text


def write_page(path: Path, template: str, **values: object) -> None:
    """Renders `template`, a path inside this package, which extends verify/html/shell.html."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parents[2]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": duration_text, "size": size_text}
    environment.globals["forge_version"] = __version__
    text = environment.get_template(template).render(values)
    # A file name that is not UTF-8 reaches us with surrogates in it.
    write_atomically(path, text.encode(errors="replace"))
