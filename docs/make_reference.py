"""Writes docs/reference.md from the `///` comments of the public names.

    /usr/bin/python3 docs/make_reference.py [--check] [DEPENDENCY_INCLUDE_FOLDER ...]

It needs Debian's clang-19, clang-format-19 and python3-clang-19. By default the dependencies'
headers are those that `cmake --preset test` puts under build/dependencies, and Debian's Eigen.

Clang first preprocesses the public headers, so that a function which a macro makes has a
signature like any other. libclang then finds the declarations in that text, and the
preprocessor's line markers lead back to the comment above each one, or above its macro.
"""

# libclang's bindings come from Debian, and have no types.
# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import difflib
import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, Diagnostic, Index
from clang.cindex import CursorKind as Kind

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include" / "weft"
PAGE = ROOT / "docs" / "reference.md"
WIDTH = 100
LONGEST_SIGNATURE = 1000

# A name is listed under the first public header that brings it. The others follow these.
FIRST_HEADERS = [
    "tensor",
    "random",
    "linalg",
    "nn",
    "fft",
    "autodiff",
    "optim",
    "geometry",
    "sparse",
]
FIRST_FOLDERS = ["expr", "core", "ops"]

# The overloads in these files exist only to improve a compiler's messages.
UNLISTED_FILES = {"ops/elsewhere.hpp", "ops/lifetimes.hpp"}
LISTED_SPECIALIZATIONS = {"Dispatched"}
UNLISTED_FIELDS = re.compile(r"\b(NamedOnly|NumPyName)\b")
FORWARDING_MACRO = re.compile(r"\s*WEFT_\w+_(MEMBERS?|OPTIONS|FORMS)\(")

# What introduces the list of forwarding members, by whether their names end in `_`.
FORWARDING_MEMBERS = {
    False: "For each of these functions, `x.f(...)` is `f(x, ...)`.",
    True: "Each of these members changes `x` itself. `x.f_(...)` writes the result of `f(x, ...)` "
    "into the elements of `x` or, if `f` gives a view, makes `x` that view.",
}

# Internal parameter types, and the public ones that they behave like.
PLAIN_TYPES = {
    "AnyInteger": "std::int64_t",
    "AnyReal": "double",
    "Int": "std::int64_t",
    "IntegerList": "std::initializer_list<std::int64_t>",
    "OptionalInteger": "std::optional<std::int64_t>",
}

# With this stand-in, what needs C++23's header is listed whichever standard library is installed.
MDSPAN = """namespace std {
template <class, class, class> class mdspan;
template <class, unsigned long> class dextents;
struct layout_stride;
}
"""

SPECIALIZATION = Kind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION
CLASSES = {Kind.CLASS_DECL, Kind.STRUCT_DECL, Kind.CLASS_TEMPLATE, SPECIALIZATION}
ALIASES = {Kind.TYPE_ALIAS_DECL, Kind.TYPE_ALIAS_TEMPLATE_DECL}
FUNCTIONS = {
    Kind.FUNCTION_DECL,
    Kind.FUNCTION_TEMPLATE,
    Kind.CXX_METHOD,
    Kind.CONSTRUCTOR,
    Kind.CONVERSION_FUNCTION,
}
# libclang has no kind of its own for a variable template.
OTHERS = ALIASES | {
    Kind.CONCEPT_DECL,
    Kind.ENUM_DECL,
    Kind.FIELD_DECL,
    Kind.UNEXPOSED_DECL,
    Kind.USING_DECLARATION,
    Kind.VAR_DECL,
}

INTRODUCTION = """\
# Reference

Every public name, under the first header that brings it. All are in the namespace `weft`.
[`make_reference.py`](make_reference.py) writes this page from the headers' `///` comments, so make
changes there.

Signatures are simplified: they leave out attributes, `requires` clauses and template parameters
that are deduced. Defaulted copies and moves are not listed, nor are members that differ from a
listed one only in being for temporaries. The fields of an options struct are given by name, in the
order shown, as in `sum(x, 0, {.keepdim = true})`. One without a comment means what PyTorch's
argument of that name does.

| In a signature | Stands for |
| --- | --- |
| `Operand auto` | a `Tensor`, `View`, `Fixed`, `Var` or expression |
| `auto`, in a pointwise function | an operand, a `Dual`, or a scalar beside one of those |
| `OptionalOperand auto` | an operand, or `none` |
| `OperandList auto` | a range or a `std::tuple` of operands |
| `Dynamic auto`, `FixedShape auto` | an operand whose shape is known at run time, or at compile time |
| `Refillable auto` | a `Tensor`, `View` or `Var` |
| `Scalar auto`, `Integer auto` | any C++ number, or any integer type but `bool` |
| `OneDim auto` | an integer, or `dim_c<D>` |
| `Generic auto` | a lambda whose parameters are `auto` |
| `AnyGenerator` | a `Generator`, which is not copied; by default, `default_generator()` |
| `ElementOf<X>` | the element type of `X` |
| `Self` | the type of the object whose member is called |
"""


@dataclass(frozen=True)
class Place:
    """A line of one of Weft's files, and the public header that brought that file."""

    header: str
    file: str
    line: int


@dataclass
class Declaration:
    name: str
    signature: str
    place: Place
    comment: str
    # Fields, constructors and using-declarations are explained by what they belong to.
    needs_comment: bool = True
    is_field: bool = False
    is_forwarding: bool = False
    members: "list[Declaration] | None" = None


@dataclass
class Entry:
    """Declarations that share a comment."""

    comment: str
    declarations: list[Declaration]


@dataclass
class Base:
    """An internal class, whose members the public `heirs` have."""

    members: list[Declaration]
    heirs: list[Declaration] = field(default_factory=list)


# Comments


@cache
def lines_of(file: str) -> list[str]:
    return (HEADERS / file).read_text(encoding="utf-8").splitlines()


def first_paragraph(lines: Iterable[str]) -> str:
    text = "\n".join(line.strip().lstrip("/").strip() for line in lines)
    paragraph = " ".join(text.split("\n\n")[0].split())
    return re.sub(
        r":$", ".", paragraph
    )  # A colon led to an example, which is left out.


def comment_above(place: Place) -> str:
    lines = lines_of(place.file)
    start = end = place.line - 1
    while start > 0 and lines[start - 1].lstrip().startswith("//"):
        start -= 1
    return first_paragraph(x for x in lines[start:end] if re.match(r"\s*///(?!<)", x))


def comment_after(place: Place) -> str:
    """The `///<` comment of the field that starts at `place`."""
    rest = "\n".join(lines_of(place.file)[place.line - 1 :])
    found = re.match(r"[^;]*;((?:\s*///<.*)*)", rest)
    return " ".join(found[1].replace("///<", "").split()) if found else ""


def topic_of(file: str) -> str:
    """The first sentence of a file."""
    opening = re.match(r"(//.*\n)*", "\n".join(lines_of(file)))
    paragraph = first_paragraph(opening[0].splitlines() if opening else [])
    return re.split(r"(?<=\.) (?=[A-Z`])", paragraph)[0]


# Signatures


def find_outside_brackets(text: str, start: int, wanted: str) -> int:
    """The position of the first of the `wanted` characters that no later bracket encloses."""
    brackets: list[str] = []
    for i in range(start, len(text)):
        c = text[i]
        if not brackets and c in wanted:
            return i
        if c in "({[" or (c == "<" and set(brackets) <= {"<"}):
            brackets.append(c)
        elif brackets and c in (">" if brackets[-1] == "<" else ")}]"):
            brackets.pop()
    return len(text)


def split_template_head(text: str) -> tuple[list[str], str]:
    """The template parameters, and the declaration that follows them and their constraints."""
    parameters = []
    if head := re.match(r"template ?<", text):
        end = head.end() - 1
        while text[end] != ">":
            start, end = end + 1, find_outside_brackets(text, end + 1, ",>")
            parameters.append(text[start:end].strip())
        text = text[end + 1 :].lstrip()
    while clause := re.match(r"(requires|&&|\|\|) ?[\w:]*([(<])", text):
        end = find_outside_brackets(
            text, clause.end(), ")" if clause[2] == "(" else ">"
        )
        text = text[end + 1 :].lstrip()
    return parameters, text


def with_template_head(parameters: list[str], text: str) -> str:
    return f"template <{', '.join(parameters)}> {text}" if parameters else text


def function_signature(text: str, name: str) -> tuple[str, str]:
    """Splits `template <Operand X> auto f(X&& x) {}` into `auto f(Operand auto&& x)` and `{}`."""
    parameters, text = split_template_head(text)
    spelled = (
        r"operator ?(\(\)|[^(]+)" if name.startswith("operator") else re.escape(name)
    )
    opening = re.search(rf"\b{spelled} ?\(", text)
    if not opening:
        sys.exit(f"cannot find the parameters of {name} in: {text[:200]}")
    end = find_outside_brackets(text, opening.end(), ")") + 1
    ending = re.sub(r"^( ?(const\b|&|noexcept\b))*", "", text[end:])
    qualifiers = text[end : len(text) - len(ending)]
    front, rest = text[: opening.end()], text[opening.end() : end]

    kept = []
    for parameter in parameters:
        declared = parameter.split("=")[0].strip()
        parts = re.fullmatch(r"(.*?[\w>]) ?(\.\.\.| ) ?(\w+)", declared)
        if not parts:
            continue  # It has no name, so a caller has no use for it.
        constraint, identifier = parts[1], parts[3]
        others = " ".join([front, rest, *(x for x in parameters if x != parameter)])
        use = re.search(
            rf"(?:^|, ?)(?:const )?({identifier})(?=[ &.]+[\w ]*([,=)]))", rest
        )
        if use and len(re.findall(rf"\b{identifier}\b", others)) == 1:
            exact = re.fullmatch(r"std::(?:convertible_to|same_as)<(.*)>", constraint)
            plain = exact[1] if exact else f"{constraint} auto".removeprefix("class ")
            rest = rest[: use.start(1)] + plain + rest[use.end(1) :]
        else:
            kept.append(parameter)
    return with_template_head(kept, front + rest + qualifiers), ending.lstrip()


def without_noise(text: str) -> str:
    text = re.sub(r"^#.*", "", text, flags=re.MULTILINE)
    text = re.sub(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)|\[\[.*?\]\]", "", text)
    text = re.sub(r"\b(weft::)?detail(_abi)?::|\binline\b", "", text)
    text = re.sub(r"\w+", lambda word: PLAIN_TYPES.get(word[0], word[0]), text)
    return " ".join(text.split())


# Finding the declarations


def run(command: list[str], text: str) -> str:
    done = subprocess.run(
        command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=False
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed")
    return done.stdout


def public_headers() -> list[str]:
    files = sorted(HEADERS.glob("*.hpp")) + sorted(HEADERS.glob("interop/*.hpp"))
    names = [file.relative_to(HEADERS).as_posix() for file in files]
    public = [x for x in names if '#include "weft/core/prologue.hpp"' in lines_of(x)]
    return list(dict.fromkeys([f"{x}.hpp" for x in FIRST_HEADERS] + public))


def preprocess(headers: list[str], dependencies: list[Path]) -> str:
    with tempfile.TemporaryDirectory() as stand_ins:
        Path(stand_ins, "mdspan").write_text(MDSPAN, encoding="utf-8")
        flags = [
            "-std=c++20",
            "-D__cpp_lib_mdspan",
            f"-I{HEADERS.parent}",
            f"-I{stand_ins}",
        ]
        flags += [f"-isystem{folder}" for folder in dependencies]
        source = "".join(f"#include <weft/{header}>\n" for header in headers)
        return run(["clang++-19", "-E", *flags, "-xc++", "-"], source)


def places_in(text: str) -> dict[int, Place]:
    """Where each line of preprocessed text came from, if that is one of Weft's files."""
    places = {}
    header, file, line = "", "", 0
    for number, content in enumerate(text.split("\n"), 1):
        if marker := re.match(r'# (\d+) "(.*)"', content):
            if file == "<stdin>":
                header = marker[2].removeprefix(f"{HEADERS}/")
            file, line = marker[2], int(marker[1])
            continue
        if file.startswith(f"{HEADERS}/"):
            places[number] = Place(header, file.removeprefix(f"{HEADERS}/"), line)
        line += 1
    return places


def is_internal(cursor: Cursor) -> bool:
    return cursor.semantic_parent.spelling in ("detail", "detail_abi")


def internal_classes_in(cursor: Cursor) -> Iterator[Cursor]:
    """The internal classes that a base specifier or an alias names, outermost first."""
    for part in cursor.walk_preorder():
        if part.kind in (Kind.TEMPLATE_REF, Kind.TYPE_REF) and is_internal(
            part.referenced
        ):
            if part.referenced.kind in ALIASES:
                yield from internal_classes_in(part.referenced)
            elif part.referenced.kind in CLASSES and part.get_definition():
                yield part.get_definition()


def internal_bases(cursor: Cursor) -> Iterator[Cursor]:
    """The internal classes whose members a class, or an alias of one, has."""
    for specifier in [cursor] if cursor.kind in ALIASES else base_specifiers(cursor):
        for base in internal_classes_in(specifier):
            yield base
            yield from internal_bases(base)
            # The other classes are template arguments. They are bases too only for a mixin such
            # as `Writes<Self, Base>`, or where `std::conditional_t` chooses among them.
            is_mixin = any(names_parameter(x) for x in base_specifiers(base))
            if not is_mixin and "conditional_t" not in specifier.type.spelling:
                break


def base_specifiers(cursor: Cursor) -> list[Cursor]:
    children = cursor.get_children()
    return [x for x in children if x.kind == Kind.CXX_BASE_SPECIFIER and is_public(x)]


def names_parameter(specifier: Cursor) -> bool:
    return bool(specifier.type.get_canonical().spelling.startswith("type-parameter"))


def is_public(cursor: Cursor) -> bool:
    return cursor.access_specifier not in (
        AccessSpecifier.PRIVATE,
        AccessSpecifier.PROTECTED,
    )


class Library:
    """The public declarations of some preprocessed text."""

    def __init__(self, text: str) -> None:
        self.source = text.encode()
        self.places = places_in(text)
        self.declarations: list[tuple[str, Declaration]] = []  # with their namespaces
        self.bases: dict[str, Base] = {}

        unit = Index.create().parse("all.ii", ["-std=c++20", "-w"], [("all.ii", text)])
        if errors := [
            str(x) for x in unit.diagnostics if x.severity >= Diagnostic.Error
        ]:
            sys.exit("\n".join(errors))
        for cursor in unit.cursor.get_children():
            if cursor.spelling == "weft":
                self.read_namespace(cursor, "")

    def read_namespace(self, namespace: Cursor, path: str) -> None:
        for cursor in namespace.get_children():
            if cursor.kind == Kind.NAMESPACE:
                if cursor.spelling.startswith(
                    "for_"
                ):  # the inline one, named after the processor
                    self.read_namespace(cursor, path)
                elif cursor.spelling not in ("detail", "detail_abi"):
                    self.read_namespace(
                        cursor, f"{path}::{cursor.spelling}".lstrip(":")
                    )
            elif (
                cursor.semantic_parent
                and cursor.semantic_parent.spelling == namespace.spelling
            ):
                self.add(
                    cursor, path
                )  # This leaves out what defines a name of another scope.

    def add(self, cursor: Cursor, namespace: str) -> None:
        declaration = self.read(cursor)
        if not declaration or declaration.place.file in UNLISTED_FILES:
            return
        if cursor.kind in OTHERS and (namespace, declaration) in self.declarations:
            return  # libclang shows a variable template again for each instantiation.
        self.declarations.append((namespace, declaration))
        for base in internal_bases(cursor) if cursor.kind in CLASSES | ALIASES else []:
            shared = self.bases.setdefault(base.spelling, Base(self.read_members(base)))
            if declaration not in shared.heirs:
                shared.heirs.append(declaration)

    def read_members(self, owner: Cursor) -> list[Declaration]:
        members = []
        for cursor in owner.get_children():
            if cursor.kind == Kind.FRIEND_DECL:
                found = [x for x in cursor.get_children() if x.kind in FUNCTIONS]
                found = [x for x in found if x.is_definition()]
            else:
                listed = is_public(cursor) and cursor.kind != Kind.USING_DECLARATION
                found = [cursor] if listed else []
            for member in filter(None, map(self.read, found)):
                line = lines_of(member.place.file)[member.place.line - 1]
                member.is_forwarding = bool(FORWARDING_MACRO.match(line))
                member.needs_comment &= member.name != owner.spelling
                members.append(member)
        return members

    def text_of(self, cursor: Cursor) -> tuple[int, str]:
        """The line on which a declaration starts, and its text. A function's is cut in its body."""
        start, end, name = (
            cursor.extent.start.offset,
            cursor.extent.end.offset,
            cursor.location,
        )
        if cursor.kind in FUNCTIONS:
            end = name.offset + LONGEST_SIGNATURE
        if start == 0:
            # libclang gives no extent for a template that has only `auto` parameters. It starts
            # after whatever ends the previous declaration.
            ends = (b";", b"{", b"}", b":\n")
            start = max(self.source.rfind(x, 0, name.offset) for x in ends) + 1
            blank = re.match(rb"(\s|#.*)*", self.source[start : name.offset])
            start += blank.end() if blank else 0
        line = name.line - self.source.count(b"\n", start, name.offset)
        return line, without_noise(self.source[start:end].decode(errors="ignore"))

    def read(self, cursor: Cursor) -> Declaration | None:
        """The declaration at `cursor`, or None if the reference leaves it out."""
        kind, name = cursor.kind, cursor.spelling
        if (
            kind not in CLASSES | FUNCTIONS | OTHERS
            or not name
            or "deduction guide" in name
        ):
            return None
        line, text = self.text_of(cursor)
        place = self.places[line]
        result = Declaration(name, text, place, comment_above(place))

        if kind in FUNCTIONS:
            if kind == Kind.CONSTRUCTOR or not name.startswith("operator"):
                result.name = name.split("<")[0]
            result.signature, ending = function_signature(text, result.name)
            is_trivial = ending.startswith(
                "= default"
            ) and not result.signature.endswith("()")
            if ending.startswith("= delete") or (is_trivial and name != "operator=="):
                return None  # It is a refusal, or the usual copy or move.
        elif kind in CLASSES:
            if not cursor.is_definition():
                return None
            # Default template arguments are on the first declaration, such as that in fwd.hpp.
            parameters, _ = split_template_head(self.text_of(cursor.canonical)[1])
            _, rest = split_template_head(text)
            base = re.search(r": public std::[\w:]+$", rest.split("{")[0].strip())
            if kind == SPECIALIZATION:
                if name not in LISTED_SPECIALIZATIONS:
                    return None
                name = rest.split("{")[0].split(maxsplit=1)[1].strip()
            head = f"{rest.split()[0]} {name} {base[0] if base else ''}"
            result.signature = with_template_head(parameters, head.strip())
            result.members = self.read_members(cursor)
        elif kind == Kind.FIELD_DECL:
            if UNLISTED_FIELDS.search(text):
                return None
            result.comment = result.comment or comment_after(place)
            result.is_field, result.needs_comment = True, False
        elif kind == Kind.USING_DECLARATION:
            result.needs_comment = False
        elif kind == Kind.CONCEPT_DECL:
            parameters, _ = split_template_head(text)
            result.signature = with_template_head(
                parameters, f"concept {name} = /* ... */"
            )
        return result


# Writing the page


def entries_of(declarations: list[Declaration]) -> list[Entry]:
    """Groups the declarations of one scope by the comment that explains them."""
    entries: list[Entry] = []
    for declaration in declarations:
        entry = entry_for(declaration, entries)
        if entry is None:
            entries.append(Entry(declaration.comment, [declaration]))
        else:
            entry.declarations.append(declaration)
    return entries


def entry_for(declaration: Declaration, entries: list[Entry]) -> Entry | None:
    """The entry of the same macro, of an earlier overload, or of the operator just above."""
    if not entries or declaration.is_field:
        return None
    place, last = declaration.place, entries[-1].declarations[-1]
    if place == last.place:
        return entries[-1]
    if declaration.comment:
        return None
    for entry in reversed(entries):
        if any(x.name == declaration.name for x in entry.declarations):
            return entry
    if declaration.name.startswith("operator") and last.name.startswith("operator"):
        between = lines_of(place.file)[last.place.line : place.line]
        return entries[-1] if all(between) else None
    return None


def uncommented(declarations: list[Declaration]) -> Iterator[Declaration]:
    """One declaration for each comment that is missing from a scope."""
    entries = entries_of([x for x in declarations if not x.is_forwarding])
    known = {x.name for e in entries if e.comment for x in e.declarations}
    for entry in entries:
        if unknown := [
            x for x in entry.declarations if x.needs_comment and x.name not in known
        ]:
            yield unknown[0]
    for declaration in declarations:
        yield from uncommented(declaration.members or [])


def distinct_signatures(entry: Entry) -> dict[str, Declaration]:
    """Members that differ only in their reference qualifiers become one, without any."""
    groups: dict[str, list[Declaration]] = {}
    for x in entry.declarations:
        qualified = re.search(
            rf"{re.escape(x.name)} ?\(.*\)(?=( ?const)? ?&&?$)", x.signature
        )
        groups.setdefault(qualified[0] if qualified else x.signature, []).append(x)
    return {
        first.signature.rstrip("& ") if others else first.signature: first
        for first, *others in groups.values()
    }


def synopsis(declarations: list[Declaration], indent: int = 0) -> str:
    """C++ that declares these, each under its comment. clang-format lays it out afterwards."""
    text = ""
    after_field = False
    for entry in entries_of([x for x in declarations if not x.is_forwarding]):
        first = entry.declarations[0]
        text += "" if first.is_field and after_field else "\n"
        after_field = first.is_field
        if (
            first.is_field
            and len(first.signature + entry.comment) + indent + 6 <= WIDTH
        ):
            text += f"{first.signature};" + (
                f"  // {entry.comment}\n" if entry.comment else "\n"
            )
            continue
        text += "".join(
            f"// {x}\n" for x in textwrap.wrap(entry.comment, WIDTH - indent - 3)
        )
        for signature, x in distinct_signatures(entry).items():
            body = (
                ""
                if x.members is None
                else f" {{\n{synopsis(x.members, indent + 2)}\n}}"
            )
            text += f"{signature}{body};\n"
    return text.strip()


def code_block(code: str) -> str:
    # The manual's tests compile each block that is marked `cpp`, and these are no programs.
    return f"```hpp\n{code}\n```"


def format_code_blocks(page: str) -> str:
    style = (
        f"{{BasedOnStyle: Google, ColumnLimit: {WIDTH}, DerivePointerAlignment: false, "
        "ReflowComments: false, AlignTrailingComments: false, BreakTemplateDeclarations: No, "
        "FixNamespaceComments: false, PenaltyExcessCharacter: 1000}"
    )
    parts = re.split(r"(?<=```hpp\n)(.*?)(?=\n```)", page, flags=re.DOTALL)
    divider = "\n\n// ----\n\n"
    formatted = run(["clang-format-19", f"--style={style}"], divider.join(parts[1::2]))
    parts[1::2] = [block.strip() for block in formatted.split(divider)]
    return "".join(parts)


def prose(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def shared_members(heirs: tuple[str, ...], members: list[Declaration]) -> Iterator[str]:
    names = [f"`{x}`" for x in heirs]
    yield "### Members of " + " and ".join(
        filter(None, [", ".join(names[:-1]), names[-1]])
    )
    if code := synopsis(members):
        yield code_block(code)
    forwarding = sorted({x.name for x in members if x.is_forwarding})
    for in_place, explanation in FORWARDING_MEMBERS.items():
        if listed := [f"`{x}`" for x in forwarding if x.endswith("_") == in_place]:
            yield prose(explanation)
            yield prose(", ".join(listed))


def file_order(file: str) -> tuple[int, str]:
    folder = file.split("/")[0]
    return ([*FIRST_FOLDERS, folder].index(folder), file)


def sections(library: Library, header: str) -> Iterator[str]:
    files: dict[str, dict[str, list[Declaration]]] = {}
    for namespace, x in library.declarations:
        if x.place.header == header:
            files.setdefault(x.place.file, {}).setdefault(namespace, []).append(x)
    # Members that several classes share follow the last of them in the earliest header.
    inherited: dict[str, dict[tuple[str, ...], list[Declaration]]] = {}
    for base in library.bases.values():
        heirs = sorted(base.heirs, key=lambda x: file_order(x.place.file))
        files_of_heirs = [
            x.place.file for x in heirs if x.place.header == heirs[0].place.header
        ]
        groups = inherited.setdefault(files_of_heirs[-1], {})
        groups.setdefault(tuple(x.name for x in heirs), []).extend(base.members)

    yield f"## weft/{header}"
    yield prose(topic_of(header))
    for file in sorted(files, key=file_order):
        if file != header:
            yield "### " + file.removesuffix(".hpp")
            yield prose(topic_of(file))
        yield code_block(
            "\n\n".join(
                f"namespace {name} {{\n\n{synopsis(xs)}\n\n}}" if name else synopsis(xs)
                for name, xs in files[file].items()
            )
        )
        for names, members in inherited.get(file, {}).items():
            if members:
                yield from shared_members(names, members)


def page_of(library: Library, headers: list[str]) -> str:
    links = [f"[`{x}`](#weft{re.sub('[./]', '', x)})" for x in headers]
    parts = [INTRODUCTION + "\n" + prose("Headers: " + ", ".join(links) + ".")]
    for header in headers:
        parts += sections(library, header)
    return format_code_blocks("\n\n".join(parts) + "\n")


def missing_comments(library: Library) -> list[str]:
    scopes: dict[str, list[Declaration]] = {}
    for namespace, declaration in library.declarations:
        scopes.setdefault(namespace, []).append(declaration)
    everything = [*scopes.values(), *(base.members for base in library.bases.values())]
    missing = [x for scope in everything for x in uncommented(scope)]
    missing.sort(key=lambda x: (x.place.file, x.place.line))
    return [
        f"include/weft/{x.place.file}:{x.place.line}: {x.name} has no /// comment"
        for x in missing
    ]


def main() -> int:
    parser = argparse.ArgumentParser(
        description="Writes docs/reference.md from the headers."
    )
    parser.add_argument(
        "--check", action="store_true", help="fail if the page is out of date"
    )
    parser.add_argument(
        "folders", nargs="*", type=Path, help="the dependencies' include folders"
    )
    arguments = parser.parse_args()
    folders = arguments.folders or sorted(ROOT.glob("build/dependencies/*/include"))
    folders += [folder / "miniz" for folder in folders]  # as miniz's CMake package does

    headers = public_headers()
    library = Library(preprocess(headers, [*folders, Path("/usr/include/eigen3")]))
    page = page_of(library, headers)
    problems = missing_comments(library)

    old = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
    if not arguments.check:
        PAGE.write_text(page, encoding="utf-8")
    elif page != old:
        changes = difflib.unified_diff(
            old.splitlines(), page.splitlines(), n=0, lineterm=""
        )
        problems += list(changes)[2:42]
        problems.append("docs/reference.md is out of date; run docs/make_reference.py")
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
