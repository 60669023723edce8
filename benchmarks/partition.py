"""Times the partition pass on 10,000 and 100,000 ops. Needs no GPU."""

import sys
import time

import stablehlo_trt as strt

from . import command

_CHAINS = 10
_TYPE = "tensor<8xf32>"


def program_text(size: int) -> str:
    """Chains that feed each other, with one op in 97 that only XLA has."""
    values, lines = ["%x"] * _CHAINS, []
    for index in range(size):
        own, other = values[index % _CHAINS], values[(index + 3) % _CHAINS]
        if index % 97 == 96:
            lines.append(f"%{index} = stablehlo.cosine {own} : {_TYPE}")
        else:
            lines.append(
                f"%{index} = stablehlo.{('add', 'multiply', 'subtract')[index % 3]} {own}, {other} : {_TYPE}"
            )
        values[index % _CHAINS] = f"%{index}"
    results = ", ".join([_TYPE] * _CHAINS)
    body = "\n".join([*lines, f"return {', '.join(values)} : {results}"])
    return f"func.func @main(%x: {_TYPE}) -> ({results}) {{\n{body}\n}}"


def _measure(size: int) -> tuple[int, int, float]:
    text, times = program_text(size), []
    for _ in range(3):
        program = strt.read(text)
        start = time.process_time()
        strt.PassManager("partition{xla-ops=stablehlo.cosine}").run(program)
        times.append(time.process_time() - start)
    return size, len(program.module.body.operations) - 1, round(min(times), 3)


def main() -> int:
    args = command.parser(__doc__).parse_args()
    small, large = _measure(10_000), _measure(100_000)
    text = command.table(["Ops", "Segments", "CPU seconds, best of 3"], [small, large])
    return command.publish(
        "partition", f"{text}\n\nTen times the ops take {large[2] / small[2]:.1f}× the time.", args
    )


if __name__ == "__main__":
    sys.exit(main())
