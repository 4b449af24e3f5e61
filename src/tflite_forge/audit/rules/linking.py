"""Rules about a file together with all the libraries that it loads."""

import functools
import json
import lzma
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.elf.symbols import Import
from tflite_forge.audit.rules.headers import ORIGIN
from tflite_forge.audit.rules.versions import offers
from tflite_forge.audit.subject import RuleResult, Subject, listing
from tflite_forge.base.dt_needed import with_needed
from tflite_forge.config.platforms import DEBIAN_ARCH, Platform

# The symbols that Debian's libraries define, for imports that have no symbol version.
# scripts/index_system_symbols.py writes it.
INDEX = Path(__file__).with_name("system_symbols.json.xz")
# glibc 2.34 moved libpthread and libdl into libc, so the index has one older and one newer suite.
OLD_SUITE, NEW_SUITE = "bullseye", "trixie"
# The index lists musl's symbols under the name of glibc's library.
MUSL = "musl"
# For each runtime that loads extensions: the symbols that mark an extension, and those it provides.
_HOSTS = {
    "Python": (r"PyInit_|PyModExport_|Py_InitModule4|PyModule_Create2|PyModuleDef_Init", r"_?Py"),
    "Node.js": (
        r"(?:napi|node)_(?:module_register|register_module_v)",
        r"napi_|node_|uv_|_Z(?:T[VIS])?NK?(?:2v8|4node)",
    ),
}
_STRING_ABIS = {
    "the C++11 std::string": r"St7__cxx11|B5cxx11",
    "the old std::string": r"(?:^_ZNK?|[RPOKE])Ss|^_Z\d+\w+?Ss$",
    "the NDK's libc++": r"St6__ndk1",
    "libc++": r"St3__1",
}
# Bionic has the C library's functions under the same names.
_GLIBC_EQUIVALENTS = {"libc.so": "libc.so.6", "libm.so": "libm.so.6", "libz.so": "libz.so.1"}


@functools.cache
def _index() -> Any:
    return json.loads(lzma.decompress(INDEX.read_bytes()))


def system_symbols(platform: Platform, libraries: Iterable[str]) -> tuple[set[str], list[str]]:
    """Returns the symbols that these libraries provide, and the libraries that have no index."""
    suite = OLD_SUITE if offers(platform.system, "GLIBC_2.34") is False else NEW_SUITE
    suite = MUSL if platform.system.musl else suite
    # 32-bit x86 has no index of its own, and nearly the same names as x86-64.
    indexed = _index()[suite][DEBIAN_ARCH["x86_64" if platform.arch == "x86" else platform.arch]]
    # Every process has libc.
    loaded = list(dict.fromkeys([*libraries, "libc.so.6"]))
    names: set[str] = set()
    for library in loaded:
        if entry := indexed.get(library):
            loaded += [needed for needed in entry["needed"] if needed not in loaded]
            for version, defined in entry["symbols"].items():
                if offers(platform.system, version) is not False:
                    names.update(defined)
    return names, [library for library in loaded if library not in indexed]


@dataclass
class Process:
    """The files that the dynamic loader loads when one file is started or opened by itself."""

    platform: Platform
    shipped: Sequence[Subject]
    files: list[Subject]
    # The file that each needed name resolved to.
    by_name: dict[str, Subject]
    system_libraries: list[str] = field(default_factory=list)
    # Each name that was not found, with the file that needs it.
    missing: dict[str, Subject] = field(default_factory=dict)

    @cached_property
    def host(self) -> str | None:
        """Python or Node.js, if the file is an extension module or a library that one needs."""
        root = self.files[0]
        own = {root.path.name, root.elf.linkage.soname}
        users = [it for it in self.shipped if own.intersection(it.elf.linkage.needed)]
        names = "\n".join(
            name
            for linkage in (it.elf.linkage for it in (root, *users))
            for name in (*linkage.exports, *(symbol.name for symbol in linkage.imports))
        )
        signs = {host: re.compile(f"^(?:{sign})", re.M) for host, (sign, _) in _HOSTS.items()}
        return next((host for host, sign in signs.items() if sign.search(names)), None)

    @cached_property
    def unresolved(self) -> tuple[list[str], list[str]]:
        """The imports that nothing provides, and the loaded libraries that have no index."""
        system, libraries = self.platform.system, self.system_libraries
        prefixes = tuple(it for name in libraries for it in system.symbol_prefixes.get(name, ()))
        names = {
            symbol.name
            for file in self.files
            for symbol in file.elf.linkage.imports
            if not (symbol.weak or self._is_bound(symbol) or symbol.name.startswith(prefixes))
        }
        if self.host:
            names = {name for name in names if not re.match(_HOSTS[self.host][1], name)}
        if not names:
            return [], []
        if system.musl:
            libraries = ["libc.so.6" if re.match(r"libc\.|ld-", it) else it for it in libraries]
        equivalents = [_GLIBC_EQUIVALENTS.get(name, name) for name in libraries]
        defined, unknown = system_symbols(self.platform, equivalents)
        unknown = [name for name in unknown if name not in system.symbol_prefixes]
        return sorted(names - defined), unknown + [
            it for it in libraries if it in _GLIBC_EQUIVALENTS
        ]

    def _is_bound(self, symbol: Import) -> bool:
        need = symbol.need
        if need and need.library not in self.by_name:
            # The "symbol versions" and "libraries" rules cover these.
            return True
        return any(
            versions and (not need or need.version in versions or "" in versions)
            for file in self.files
            for versions in [file.elf.linkage.exports.get(symbol.name)]
        )


def load_all(shipped: Sequence[Subject], platform: Platform, *, by_name: bool) -> list[Process]:
    """Returns a process for each product, and for each library that no product loads."""
    processes = [_load(it, shipped, platform, by_name=by_name) for it in shipped if it.is_product]
    reached = {file for process in processes for file in process.files}
    return processes + [
        _load(it, shipped, platform, by_name=True) for it in shipped if it not in reached
    ]


def _load(
    root: Subject, shipped: Sequence[Subject], platform: Platform, *, by_name: bool
) -> Process:
    """Loads `root`. With `by_name`, every product's folder counts as on LD_LIBRARY_PATH."""
    by_path = {subject.path: subject for subject in shipped}
    named = {
        name: subject
        for subject in shipped
        for name in (subject.elf.linkage.soname, subject.path.name)
        if by_name and (subject.is_product or platform.system.os == "android")
    }
    process = Process(platform, shipped, [root], {root.elf.linkage.soname: root})
    # DT_RPATH also applies to the libraries that a file loads; DT_RUNPATH does not.
    inherited: dict[Subject, tuple[Subject, ...]] = {root: ()}

    def find(file: Subject, needed: str) -> Subject | None:
        if needed in process.by_name:
            return None
        has_runpath = "DT_RUNPATH" in file.elf.linkage.tags
        rpath_owners = inherited[file] if has_runpath else (file, *inherited[file])
        searchers = (file,) if has_runpath else rpath_owners
        paths = (
            path for searcher in searchers for path in _search_path_candidates(searcher, needed)
        )
        found = next((by_path[path] for path in paths if path in by_path), named.get(needed))
        if found:
            process.by_name |= {needed: found, found.elf.linkage.soname: found}
            inherited.setdefault(found, rpath_owners)
        elif needed in platform.system.libraries:
            process.system_libraries.append(needed)
        else:
            process.missing.setdefault(needed, file)
        return found

    process.files = with_needed([root], _needed_by, find)
    return process


def with_neighbours(given: Sequence[Subject]) -> list[Subject]:
    """Adds the libraries that the files' own search paths lead to."""
    seen = list(given)

    def find(_: Subject, needed: str) -> Subject | None:
        paths = (path for searcher in seen for path in _search_path_candidates(searcher, needed))
        found = next(filter(os.path.isfile, paths), None)
        if not found or any(it.path.name == found.name for it in seen):
            return None
        seen.append(Subject(found.name, found, read_elf(found), is_product=False))
        return seen[-1]

    return with_needed(given, _needed_by, find)


def _search_path_candidates(subject: Subject, needed: str) -> Iterator[Path]:
    """Yields the paths that the file's $ORIGIN search paths give for a needed library."""
    folders = subject.elf.linkage.search_path
    for entry in [needed] if "/" in needed else [f"{folder}/{needed}" for folder in folders]:
        if origin := ORIGIN.match(entry):
            yield Path(os.path.normpath(f"{subject.path.parent}{entry[origin.end() :]}"))


def _needed_by(subject: Subject) -> tuple[str, ...]:
    return subject.elf.linkage.needed


def check_libraries(process: Process) -> RuleResult:
    evidence = {
        "shipped": [file.name for file in process.files[1:]],
        "system": sorted(set(process.system_libraries)),
        "missing": sorted(process.missing),
    }
    system = process.platform.system
    usual = [name for name in process.missing if name in system.usual_libraries]
    problems = [_missing(process, it, by) for it, by in process.missing.items() if it not in usual]
    for file in process.files:
        for need in file.elf.linkage.version_needs:
            provider = process.by_name.get(need.library)
            if provider and not need.weak:
                defined = provider.elf.linkage.versions_defined
                if defined and need.version not in defined:
                    problems.append(f"{provider.name} lacks the version {need.version}")
    if problems:
        return RuleResult("failed", "; ".join(problems), evidence)
    if usual:
        text = f"needs {listing(usual)}, which {system.name}'s images have but a container may lack"
        return RuleResult("warning", text, evidence)
    return RuleResult("passed", "each library is shipped or part of the system", evidence)


def _missing(process: Process, name: str, requester: Subject) -> str:
    root = process.files[0]
    wanted = f"needs {name}" if requester is root else f"loads {requester.name}, which needs {name}"
    near = name in (file.path.name for file in process.shipped)
    if near or name in (path.name for path in requester.path.parent.iterdir()):
        advice = "Link with -Wl,-rpath,$ORIGIN" + ("" if near else ", or give it with --file too")
        return f"{wanted}; it is there, but on no search path. {advice}"
    return f"{wanted}, which is neither shipped nor part of {process.platform.system.name}"


def check_undefined_symbols(process: Process) -> RuleResult:
    names, unknown_libraries = process.unresolved
    evidence = {"unresolved": names, "host": process.host}
    if not names:
        source = f", some by {process.host}" if process.host else ""
        return RuleResult("passed", f"all are provided{source}", evidence)
    atomics = [name for name in names if name.startswith("__atomic_")]
    if atomics and "libatomic.so.1" not in process.missing:
        text = f"nothing provides {listing(atomics)}. Link with -latomic"
        return RuleResult("failed", text, evidence)
    if missing := process.missing:
        text = f"{listing(names)} may be in {listing(missing)}, which was not found"
        return RuleResult("undetermined", text, evidence)
    others = [file for file in process.shipped if file not in process.files]
    orphans = [it for it in names if not any(it in file.elf.linkage.exports for file in others)]
    if not orphans and not process.files[0].elf.interpreter:
        providers = (
            it.name for it in others if not it.elf.linkage.exports.keys().isdisjoint(names)
        )
        text = f"finds {listing(names)} only if {listing(providers)} is loaded globally first"
        return RuleResult("undetermined", text, evidence)
    is_mangled = any(name.startswith("_Z") for name in names)
    if unknown_libraries and not (is_mangled and process.platform.system.os == "android"):
        text = (
            f"{listing(names)} may be in {listing(unknown_libraries)}, of which there is no index"
        )
        return RuleResult("undetermined", text, evidence)
    text = f"nothing provides {listing(names)}. Link with -Wl,-z,defs to see what is missing"
    return RuleResult("failed", text, evidence)


def _function_name(mangled: str) -> tuple[str, ...]:
    """The qualified name without its parameters, which is the same under every string ABI."""
    parts, position = [], len(re.findall(r"^(?:_ZN?K?)?", mangled)[0])
    while position and (length := re.compile(r"\d{1,4}").match(mangled, position)):
        position = length.end() + int(length[0])
        parts.append(mangled[length.end() : position])
        if not mangled.startswith("_ZN"):
            break
    return tuple(parts)


def _string_abis(names: str) -> list[str]:
    return [abi for abi, sign in _STRING_ABIS.items() if re.search(sign, names, re.M)]


def check_string_abi(process: Process) -> RuleResult:
    wanted = {_function_name(name): name for name in process.unresolved[0] if name.startswith("_Z")}
    wanted.pop((), None)
    for file in process.files if wanted else ():
        for export in file.elf.linkage.exports:
            if not (name := wanted.get(_function_name(export))):
                continue
            ours, theirs = _string_abis(name), _string_abis(export)
            if ours[:1] != theirs[:1]:
                ours, theirs = ([*it, "the old std::string"] for it in (ours, theirs))
                text = f"calls {'::'.join(_function_name(name))} with {ours[0]}, but {file.name}"
                advice = "Give both the same C++ library and -D_GLIBCXX_USE_CXX11_ABI"
                evidence = {"wanted": name, "offered": export}
                return RuleResult("failed", f"{text} has it with {theirs[0]}. {advice}", evidence)
    imports = process.files[0].elf.linkage.imports
    used = _string_abis("\n".join(symbol.name for symbol in imports))[:1]
    return RuleResult(
        "passed", f"uses {used[0]}" if used else "imports no std::string", {"abi": used}
    )


def check_size(
    subject: Subject, platform: Platform, shipped: Sequence[Subject]
) -> RuleResult | None:
    """Checks the size of the file plus the shipped libraries that it needs."""
    if (budget := subject.size_budget) is None:
        return None
    files = _load(subject, shipped, platform, by_name=True).files
    size = sum(len(it.elf.data) for it in files)
    others = f" with {listing(it.name for it in files[1:])}" if files[1:] else ""
    facts = {"size": size, "budget": budget, "files": [it.name for it in files]}
    if size <= budget:
        return RuleResult("passed", f"{size:,} of {budget:,} bytes{others}", facts)
    text = f"has {size:,} bytes{others}, {size - budget:,} over its budget of {budget:,}"
    return RuleResult("failed", text, facts)
