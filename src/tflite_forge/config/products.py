"""What is built: products and delegates."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from tflite_forge.config.fields import Entry, FileName, InnerPath, Line, Name, Os, Version, matching

# Which checks apply. `tflite-c` and `speech` are libraries with those C APIs.
Role = Literal["benchmark", "tflite-c", "speech", "runner", "delegate", "other"]

_LABEL = r"(@[\w.-]*)?//(\{lite\}|[\w./+=,@~-])*(:[\w./+=,@~-]+)?"
ProductLabel = Annotated[str, AfterValidator(matching(_LABEL, "a label like //pkg:name"))]


class Product(Entry):
    """In `label` and `headers`, {lite} stands for TFLite's folder in the source."""

    label: ProductLabel
    # The label before a TensorFlow version, for products that moved.
    label_before: dict[Version, ProductLabel] = {}
    # The output's name, where it is not the label's. Names that hold `.so` go to lib/.
    file: FileName | None = None
    role: Role = "other"
    # Paths in the workspace. The headers that they include are shipped too.
    headers: tuple[InnerPath, ...] = ()
    # Ships the headers under their bare names.
    flat_headers: bool = False
    exports: tuple[Line, ...] = ()
    families: tuple[Name, ...] = ()
    # Products that it needs at run time.
    needs: tuple[Name, ...] = ()


class Delegate(Entry):
    systems: tuple[Os, ...]
    since: Version = "0"
    # Flags by operating system, under `any` for all of them.
    flags: dict[Name, tuple[Line, ...]] = {}
    flags_when_absent: tuple[Line, ...] = ()
    products: tuple[Name, ...] = ()
    # Shipped with the C library.
    headers: tuple[InnerPath, ...] = ()
    # The TensorFlow version from which they exist, where the delegate is older.
    headers_since: Version = "0"
    # Trees of a lean source that only this delegate needs.
    trees: tuple[Name, ...] = ()
