"""`grid_sample`, which is TensorRT's layer where that fits, and else a gather for each corner."""

import pytest
from eager import assert_same, check, check_engines, export, ops_of, randn
from torch_support import torch

import stablehlo_trt as strt

F = torch.nn.functional


def bilinear(x, grid):
    return [
        F.grid_sample(x, grid, "bilinear", edge, aligned)
        for edge in ("zeros", "border")
        for aligned in (False, True)
    ]


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_each_image_is_sampled_on_its_own(mode):
    def function(x, grid):
        return [F.grid_sample(x, grid, mode, each, False) for each in ("zeros", "border", "reflection")]

    check(function, randn(3, 5, 6, 7), randn(3, 4, 9, 2))


@pytest.mark.parametrize(("height", "layers"), [(6, 4), (2, 4), (1, 0)])
def test_bilinear_sampling_is_a_layer(device, height, layers):
    inputs = randn(3, 5, height, 7), 2 * randn(3, 4, 9, 2)
    assert ops_of(strt.lower(export(bilinear, *inputs)))["grid_sample"] == layers
    check_engines(bilinear, *inputs, device=device)


@pytest.mark.parametrize("dynamic", [(True, True, False), (False, False, True)], ids=["its own", "another"])
def test_sampling_with_a_dynamic_size(dynamic):
    def function(x, grid, other):
        return bilinear(x, grid), other + 1

    batch = {0: torch.export.Dim("batch", min=2, max=9)}
    inputs = randn(3, 5, 6, 7), randn(3, 4, 9, 2), randn(3)
    check(function, *inputs, dynamic=[batch if each else None for each in dynamic])


def test_points_that_are_not_finite_read_what_they_read_in_pytorch_on_a_gpu(device):
    x, grid = randn(1, 2, 6, 7), randn(1, 4, 2, 2) / 2
    finite = grid.clone()
    grid[0, :, 0, 0] = grid[0, :, 1, 1] = torch.tensor([torch.nan, -torch.inf, torch.inf, 1e30])
    finite[0, :, 0, 0] = finite[0, :, 1, 1] = torch.tensor([-9.0, -9, 9, 9])
    for options in ({"fallback": False}, {"xla_ops": ["composite"]}):
        executable = strt.compile(export(bilinear, x, grid), device=device, check=False, **options)
        assert_same([each.cpu() for each in executable(x, grid)], bilinear(x, finite))


@pytest.mark.parametrize("options", [{"placement": "tensorrt"}, {"xla_ops": ["composite"]}], ids=str)
def test_a_file_keeps_the_composite_and_its_decomposition(device, options, tmp_path):
    def function(x, grid):
        return F.grid_sample(x.sin(), grid.tanh(), align_corners=False).cos()

    inputs = randn(2, 3, 6, 7), randn(2, 4, 9, 2)
    executable = strt.compile(export(function, *inputs), device=device, check=True, **options)
    executable.save(tmp_path / "model.strt")
    loaded = strt.load(tmp_path / "model.strt", device=device)
    assert_same([each.cpu() for each in loaded(*inputs)], function(*inputs))
    assert bool(loaded.report.fallbacks) == ("xla_ops" in options)
