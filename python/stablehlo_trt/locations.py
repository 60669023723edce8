"""Source locations, as a model's author would name them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from jaxlib.mlir import ir

_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
# JAX names each level of tracing, "jit(main)", and each primitive once more, "add:".
_TRACING = re.compile(r"p?jit\(.*\)|.*:|")


def describe(location: ir.Location) -> str:
    """The user's "file:line:column", followed by the name scope in parentheses if there is one."""
    place, scope = source_line(location), name_scope(location)
    if place and scope:
        return f"{place} ({scope})"
    return place or scope or "unknown location"


def source_line(location: ir.Location) -> str:
    """The innermost "file:line:column" outside installed libraries, or else the innermost of all."""
    chosen = None
    for frame in _frames(location):
        if not _INSTALLED.search(frame.filename):
            chosen = frame
            break
        chosen = chosen or frame
    return f"{chosen.filename}:{chosen.start_line}:{chosen.start_col}" if chosen else ""


def name_scope(location: ir.Location) -> str:
    """The path of names around an op, such as "Encoder/Dense_0/dot_general", through inlined calls."""
    parts = [part for name in _scopes(location) for part in name.split("/")]
    return "/".join(part for part in parts if not _TRACING.fullmatch(part))


def _frames(location: ir.Location) -> Iterator[ir.Location]:
    pending = [location]
    while pending:
        location = pending.pop()
        if isinstance(location, ir.FileLineColLoc):
            yield location
        elif isinstance(location, ir.NameLoc):
            pending.append(location.child_loc)
        elif isinstance(location, ir.CallSiteLoc):
            pending += [location.caller, location.callee]
        elif isinstance(location, ir.FusedLoc):
            pending += reversed(location.locations)


def _scopes(location: ir.Location) -> list[str]:
    if isinstance(location, ir.NameLoc):
        if location.name_str.endswith(":"):
            return _scopes(location.child_loc)
        return [location.name_str]
    if isinstance(location, ir.CallSiteLoc):
        # The last part of a call's own name is the primitive that calls.
        callers = [name.removesuffix("/jit").removesuffix("/pjit") for name in _scopes(location.caller)]
        return callers + _scopes(location.callee)
    if isinstance(location, ir.FusedLoc):
        return next(filter(None, map(_scopes, location.locations)), [])
    return []
