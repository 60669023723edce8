"""Writes the references of the `trt` dialect, the passes and the workarounds under docs/."""

import argparse
import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stablehlo_trt import _core

ROOT = Path(__file__).parents[1]
Records = dict[str, Any]


def read_records(llvm: Path, source: str) -> Records:
    includes = [f"-I{ROOT / 'include'}", f"-I{llvm / 'include'}"]
    command = [llvm / "bin/llvm-tblgen", "--dump-json", *includes, ROOT / "include/stablehlo-trt" / source]
    return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def instances(records: Records, kind: str) -> list[Records]:
    """The definitions of a class, in the order in which they are written."""
    found = [records[name] for name in records["!instanceof"][kind]]
    return sorted(found, key=lambda record: (family(record), int(record["!locs"][0].rpartition(":")[2])))


def family(record: Records) -> str:
    return Path(record["!locs"][0].rpartition(":")[0]).stem


def prose(description: str) -> str:
    """A description, with its indented examples as code blocks."""
    return re.sub(
        r"(?m)(^    .*\n)+",
        lambda block: f"```mlir\n{textwrap.dedent(block[0])}```\n",
        textwrap.dedent(description).strip() + "\n",
    ).strip()


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def constraint(records: Records, part: Records) -> str:
    """What an operand, attribute or result may be."""
    kinds = part["!superclasses"]
    if "TRT_Enum" in kinds:
        return ", ".join(f"`{records[case['def']]['str']}`" for case in part["enumerants"])
    if "Variadic" in kinds or "Optional" in kinds:
        count = "any number, each a" if "Variadic" in kinds else "optional:"
        return f"{count} {constraint(records, records[part['baseType']['def']])}"
    if "OptionalAttr" in kinds or "DefaultValuedAttr" in kinds:
        return f"optional: {constraint(records, records[part['baseAttr']['def']])}"
    summary = re.sub(r" (with at most 8 dimensions|attribute|values)$", "", part["summary"])
    return re.sub(r"(\d+)-bit signless integer", r"i\1", summary)


def parts(records: Records, op: Records) -> Iterator[list[str]]:
    for field, role in (("arguments", "operand"), ("results", "result")):
        for reference, name in op[field]["args"]:
            part = records[reference["def"]]
            kind = "attribute" if "Attr" in part["!superclasses"] else role
            yield [f"`{name}`", kind, constraint(records, part)]


def dialect_page(records: Records) -> Iterator[str]:
    yield "# The `trt` dialect"
    yield prose(records["TRT_Dialect"]["description"])
    ops = instances(records, "TRT_Op")
    families = {family(op): [each for each in ops if family(each) == family(op)] for op in ops}
    links = {op["!name"]: f"[{op['opName']}](#trt{op['opName']})" for op in ops}
    rows = [[name, ", ".join(links[op["!name"]] for op in members)] for name, members in families.items()]
    yield table(["Family", "Ops"], rows)
    for op in ops:
        yield f"## `trt.{op['opName']}`"
        yield f"{op['summary']}."
        yield prose(op["description"])
        yield table(["Name", "Role", "Type"], list(parts(records, op)))


def option_row(option: Records) -> list[str]:
    default = "an empty list" if "ListOption" in option["!superclasses"] else f"`{option['defaultValue']}`"
    return [f"`{option['argument']}`", default.replace('"', ""), option["description"]]


def pass_page(records: Records) -> Iterator[str]:
    yield "# The C++ passes"
    yield "[Architecture](architecture.md#the-passes) gives their order."
    for each in instances(records, "ModulePass"):
        yield f"## `{each['argument']}`"
        yield f"{each['summary']}."
        yield prose(each["description"])
        if each["options"]:
            rows = [option_row(records[option["def"]]) for option in each["options"]]
            yield table(["Option", "Default", "Meaning"], rows)


def workaround_page() -> Iterator[str]:
    yield "# Workarounds"
    yield (
        "Each avoids a fault that TensorRT-RTX 1.6 has. The option `disabled_workarounds` and the flag\n"
        "`--disable-workaround` switch one off. "
        "[Architecture](architecture.md#where-tensorrt-rtx-16-is-wrong)\n"
        "says how to tell which ones another version needs, and how to add one."
    )
    rows = [[f"`{name}`", *rest] for name, *rest in _core.workarounds()]
    yield table(["Name", "Versions", "Fault", "Avoided by"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=ROOT / "build/test", help="CMake's folder")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is stale")
    args = parser.parse_args()
    cache = args.build / "CMakeCache.txt"
    if not cache.exists():
        parser.error(f"{args.build} is not a build folder; scripts/test makes one")
    llvm = Path(re.findall(r"(?m)^MLIR_DIR:\w+=(.*)", cache.read_text())[0]).parents[2]

    stale = []
    dialect, passes = "Dialect/TRT/TRT.td", "Passes.td"
    for name, source, page in (
        (
            "dialect-reference.md",
            f"include/stablehlo-trt/{dialect}",
            dialect_page(read_records(llvm, dialect)),
        ),
        ("pass-reference.md", f"include/stablehlo-trt/{passes}", pass_page(read_records(llvm, passes))),
        ("workarounds.md", "lib/Transforms/Workarounds/Table.cpp", workaround_page()),
    ):
        notice = f"<!-- Generated by scripts/references.py from {source}. -->"
        text, path = "\n\n".join([notice, *page]) + "\n", ROOT / "docs" / name
        if not args.check:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            stale.append(name)
            print(f"docs/{name} is stale: run `python scripts/references.py {args.build}`", file=sys.stderr)
    return int(bool(stale))


if __name__ == "__main__":
    sys.exit(main())
