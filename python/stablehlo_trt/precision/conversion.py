"""Takes a partitioned program to optimized `trt` ops in the precision that the options ask for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from jaxlib.mlir import ir

from stablehlo_trt.context import operations
from stablehlo_trt.errors import CompileError
from stablehlo_trt.options import CALIBRATED, UNCONVERTED, Options
from stablehlo_trt.passes import PassManager
from stablehlo_trt.passes.syntax import list_option
from stablehlo_trt.passes.targeting import set_target
from stablehlo_trt.precision.calibration import RANGE, requests_in
from stablehlo_trt.precision.channels import forget_channels, measure_channels
from stablehlo_trt.precision.constants import measure_biases, measure_constants, positive_vectors
from stablehlo_trt.program import Program

_NEWER_TYPES = {"bf16": ("bfloat16", "f16"), "fp8": ("float8_e4m3fn", "int8")}
"""The type of each precision that older GPUs lack, and the precision to use on them."""


def optimize(program: Program, options: Options) -> None:
    """Converts to the `trt` dialect, and marks the tensors that need ranges."""
    set_target(program, options.target())
    _mark_pinned_ops(program, options.f32_ops)
    scales = [] if options.refittable else positive_vectors(program)
    _convert_and_fold(program, options)
    steps = [
        f"trt-raise-quantization{{positive-weights={list_option(scales)}}}"
        if scales
        else "trt-raise-quantization",
        *["trt-request-ranges"] * (options.precision in CALIBRATED),
    ]
    PassManager(",".join(steps)).run(program)


def _convert_and_fold(program: Program, options: Options) -> None:
    """A fold in f16 asks how large its constants are, and may then leave another to ask for."""
    for_f16 = f"for-f16={int(options.precision not in (*UNCONVERTED, 'bf16'))}"
    first = f"trt-optimize{{highest-precision={int(options.precision == 'highest')} {for_f16}}}"
    # A refit does not lower such a program again, so nothing may depend on its weights' values.
    if options.refittable and options.precision in UNCONVERTED:
        PassManager(f"convert-stablehlo-to-trt,{first}").run(program)
        return
    fold = f"trt-fold-into-weights{{{for_f16} ask=1}}"
    PassManager(f"convert-stablehlo-to-trt,{first},{fold}").run(program)
    while measure_channels(program):
        PassManager(fold).run(program)
    if forget_channels(program):
        PassManager("trt-sink-layout,canonicalize,cse").run(program)


def lower_precision(program: Program, options: Options) -> None:
    """Converts what `optimize` leaves. Around 8-bit products, the rest of the program goes to f16."""
    pins = [*options.f32_ops, *options.f32_locations]
    pinned = f" pins={list_option(pins)}" if pins else ""
    # Quantized products are not merged any more, and merged ones could not be pinned apart.
    merge = "" if pins else "trt-merge-products,canonicalize,"
    if options.precision in CALIBRATED:
        _set_ranges(program, options.ranges or {})
        PassManager(f"{merge}trt-quantize{{type={options.precision} only-kernels=1{pinned}}},cse").run(
            program
        )
    elif options.precision in ("int8_weights", "int4_weights"):
        code = options.precision.removesuffix("_weights")
        PassManager(f"{merge}trt-quantize{{type={code} weights-only=1{pinned}}},cse").run(program)
    if operations(program.module, "trt.dequantize"):
        PassManager("trt-avoid-int8-convolutions").run(program)
    if options.precision not in UNCONVERTED:
        measure_constants(program)
        type = "bf16" if options.precision == "bf16" else "f16"
        PassManager(f"trt-lower-precision{{type={type}{pinned}}}").run(program)
    measure_biases(program)


def check_gpu(precision: str | None, device: str) -> None:
    """Refuses a precision that the GPU "cuda:N" has no hardware for."""
    if device == "cpu" or precision not in _NEWER_TYPES:
        return

    from stablehlo_trt.runtime.cuda import requirements

    dtype, instead = _NEWER_TYPES[precision]
    if problem := requirements.of_type(dtype, f"precision '{precision}'", int(device.removeprefix("cuda:"))):
        raise CompileError(f"{problem}; try '{instead}'")


def _mark_pinned_ops(program: Program, names: tuple[str, ...]) -> None:
    """Conversion keeps an op's location but not its name, so the name goes into the location."""
    for op in operations(program.module, *names) if names else ():
        op.location = ir.Location.name(f"{op.name}:", op.location, op.context)


def _set_ranges(program: Program, ranges: Mapping[str, float]) -> None:
    requests = requests_in(program)
    if missing := [name for name in requests if name not in ranges]:
        raise CompileError(
            f"ranges: there is none for {listed(missing)}: they may be from another model; "
            "`strt.calibrate` gives a range for each name, and `calibration=` fills in those that are missing"
        )
    f64 = ir.F64Type.get(program.module.context)
    for name, op in requests.items():
        op.attributes[RANGE] = ir.FloatAttr.get(f64, ranges[name], loc=op.location)


def listed(names: Iterable[str]) -> str:
    quoted = [f"'{name}'" for name in names]
    return ", ".join(quoted[:5]) + (f" and {len(quoted) - 5} more" if len(quoted) > 5 else "")
