"""Programs at the sizes of real models, compared with XLA on the same device. See docs/testing.md."""

from . import indexing, layers, loops, movement, scans
from .check import WrongOracle, check
from .program import Draw

FAMILIES = {
    family.__name__: family
    for module in (indexing, scans, layers, loops, movement)
    for family in module.FAMILIES
}

__all__ = ["FAMILIES", "WrongOracle", "check", "draw_program"]


def draw_program(number, families=tuple(FAMILIES), dynamic=None, most=2**24 + 2**16):
    """The program of this number, whose tensors have about `most` elements at the most."""
    d = Draw(number, dynamic, most)
    return FAMILIES[d.choice(families)](d)
