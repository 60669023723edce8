"""Each family of ops, several to a program, with the arguments that are easy to get wrong."""

import math

import jax
import pytest
from eager import Function, check, check_engines, randn, torch

F = torch.nn.functional
EDGES = torch.tensor([-math.inf, -2.5, -1, -0.5, 0, 0.5, 1.5, 3, math.inf, math.nan])


def test_elementwise():
    def function(x, n):
        floats = x.sign(), x.round(), x.clamp(max=1), x % -2, x.fmod(2), x**3, x**-0.5, 2**x, x.nan_to_num()
        whole = (
            n // -2,
            n % -2,
            n.div(-2, rounding_mode="trunc"),
            n / 2,
            n**2,
            n >> 1,
            ~n,
            n + 2**40,
            n.sqrt(),
        )
        mixed = (
            x + n,
            x > n,
            n == 0.5,
            (n > 0) + (x > 0),
            torch.add(x, n, alpha=2),
            x.where(n > 0, 1),
            x.bool(),
        )
        return floats, whole, mixed, x.div(0, rounding_mode="floor"), (n * 100).float().to(torch.int8)

    check(function, EDGES, torch.arange(-5, 5))


def test_16_bit_floats_compute_in_f32():
    def function(x):
        large = x * 1000
        return (
            large * 1e5 / 1e5,
            x * 1e-3 * 70000,
            large.abs().mean(),
            large.norm() / 8,
            F.layer_norm(large, [64]),
        )

    check(function, randn(4, 64).half() / 4, tolerance=2e-3)


def test_activations():
    def function(x):
        simple = [
            f(x) for f in (F.relu6, F.silu, F.mish, F.elu, F.softplus, F.hardswish, F.hardsigmoid, F.gelu)
        ]
        return simple, F.gelu(x, approximate="tanh"), F.leaky_relu(x, 0.3), x.softmax(0), x.log_softmax(-1)

    check(function, randn(3, 7) * 4)


def test_special_functions():
    def function(x, n):
        s = torch.special
        names = "erfcx digamma i1 bessel_j0 bessel_j1 bessel_y0 bessel_y1 modified_bessel_k0 airy_ai"
        polynomials = (
            s.chebyshev_polynomial_u(x / 30, n),
            s.hermite_polynomial_he(x, n),
            s.legendre_polynomial_p(x, n),
        )
        return [getattr(s, name)(x) for name in names.split()], polynomials, s.polygamma(2, x)

    check(function, torch.tensor([-7.3, -0.4, 0, 1e-3, 0.7, 4.2, 27.5]), torch.arange(-1, 6), tolerance=1e-3)


def test_shapes():
    def function(x):
        y = x.clone()
        y[:, 1::2], y[-1, :, -2:] = 0, x[0, :, :2]
        y.diagonal(1, 1, 2).add_(1)
        moved = (
            x.roll((1, -2), (1, 2)),
            x.roll(3),
            x.flip(0, 2),
            x.repeat(2, 1, 2, 1),
            x.repeat_interleave(2, 1),
        )
        padded = [F.pad(x, (2, -1), mode) for mode in ("constant", "reflect", "replicate")]
        cut = x[:, -9:9:3], x[:, 3:1], x.unfold(2, 3, 2), x.split([1, 3], 1), x.as_strided((3, 2), (2, 7), 1)
        return y, moved, padded, cut, x.tril(-1), F.unfold(x, 2, padding=1), x.view(torch.int32)

    check(function, randn(2, 4, 5))


def test_indexing():
    def function(x, i):
        known = (
            x[:, torch.arange(3, 0, -1)],
            x[torch.arange(2)[:, None], :, torch.arange(1, 4)],
            x[:, [2, -1, 0]],
        )
        given = x[:, i - 2], x[i % 2, :, i], x.take(-i), x.gather(2, i.expand(1, 2, -1)), x.index_select(1, i)
        bags = [F.embedding_bag(i, x[0], torch.tensor([0, 0, 2]), mode=mode) for mode in ("mean", "max")]
        return known, given, bags

    check(function, randn(2, 4, 5), torch.tensor([3, 0, 3, 1]))


def test_scatters_keep_the_last_of_repeated_indices():
    def function(x, i):
        source, wide = x * 10, i[:, None].expand(-1, 3)
        reduced = [
            x.scatter_reduce(0, wide, source, how, include_self=False) for how in ("mean", "amax", "prod")
        ]
        put = (
            x.index_put((i, i - 2), source[:, 0], accumulate=True),
            x.index_copy(0, torch.arange(1, 3), source[:2]),
        )
        return (
            x.scatter(0, wide, source),
            x.index_add(0, i, source),
            reduced,
            put,
            x.masked_scatter(x > 0, source),
        )

    check(function, randn(4, 5), torch.tensor([3, 0, 3, 1]))


@pytest.mark.parametrize("places", [[-2], [2, -1, 0, 2]], ids=["one", "several"])
def test_rows_are_written_along_any_axis(places, device):
    def function(x, i):
        tables = [each.clone() for each in (x, x, x, x > 0, x.long(), x[0, 0])]
        tables[0][i] = x[0]
        tables[1][:, i] = -x[:, :1]
        tables[2][..., i] = x[0, 0, : len(places)][None, None, None]
        tables[3][:, i] = x[:, : len(places)] < 0.5
        tables[4][:, i] = torch.tensor(2**40)
        tables[5][i] = i.float()
        return tables

    check(function, randn(3, 4, 5), torch.tensor(places))
    check_engines(function, randn(3, 4, 5), torch.tensor(places), device=device)


def test_reductions_and_running_ones():
    def function(x):
        totals = (
            x.sum(),
            (x > 0).sum(0),
            x.prod(1),
            x.var((0, 1), correction=0),
            x.std(1),
            x.norm(3, 0),
            x.logsumexp(1),
        )
        running = (
            x.cumsum(1),
            (x > 0).cumsum(0),
            x.cumprod(0),
            x.logcumsumexp(1),
            x.cummax(1),
            x.round().cummin(1),
        )
        return (
            totals,
            running,
            x.max(1),
            x.argmin(),
            x.all(()),
            x[:0].mean(0),
            torch.cdist(x, x, 1.5),
            F.pdist(x),
        )

    x = randn(3, 6)
    check(function, x, others=[(x.index_fill(1, torch.tensor(2), math.nan),)])


def test_sorting():
    def function(x, bounds):
        ties = x.round()
        ranked = ties.sort(descending=True, stable=True), x.topk(2), x.topk(2, largest=False), x.kthvalue(2)
        searched = (
            torch.bucketize(ties, bounds, right=True),
            torch.searchsorted(bounds[::20].contiguous(), ties),
        )
        return (
            ranked,
            searched,
            x.median(1),
            x.nanmedian(1),
            x.nan_to_num().histc(4),
            ties.nan_to_num().mode(1)[0],
        )

    x = randn(3, 6)
    x[1, 2] = -math.nan
    check(function, x, torch.arange(-100, 100) / 20)


def test_products():
    def function(a, b):
        plain = (
            a @ b,
            a[0, 0] @ b,
            a @ b[0, :, 0],
            torch.einsum("bij,cjk->kb", a, b),
            a[:, None] @ b.repeat(3, 1, 1),
        )
        return (
            plain,
            torch.addmm(a[0, :, :1] / 0, a[0], b[0], beta=0, alpha=2),
            torch.addbmm(a[0, :, :1], a, a.mT),
        )

    check(function, randn(2, 3, 4), randn(1, 4, 5))


def test_convolutions():
    def function(x, w):
        transposed = F.conv_transpose2d(x, w, None, (2, 3), (3, 0), (1, 2), groups=2, dilation=(1, 2))
        return (
            F.conv2d(x, w, w[:, 0, 0, 0], 2, (1, 2), groups=2),
            F.conv1d(x[0, :2, 0], w[:, :, 0], padding="same"),
            transposed,
        )

    check(function, randn(2, 4, 5, 6), randn(4, 2, 3, 2))


def test_pooling():
    def function(x):
        largest = (
            F.max_pool2d(x, (3, 2), 2, 1, (1, 2), True, True),
            F.max_pool1d(x[0], 2),
            F.adaptive_max_pool2d(x, (3, 4), True),
        )
        means = [F.avg_pool2d(x, 3, 2, 1, ceil, pad) for ceil in (False, True) for pad in (False, True)]
        return (
            largest,
            means,
            F.avg_pool3d(x, 2, 3, 1, True, divisor_override=3),
            F.adaptive_avg_pool2d(x, (4, 9)),
        )

    check(function, randn(2, 2, 6, 7))


def test_resizing():
    def function(x):
        nearest = [F.interpolate(x, (7, 4), mode=mode) for mode in ("nearest", "nearest-exact", "area")]
        smooth = [
            F.interpolate(x, scale_factor=(0.45, 1.7), mode=mode, align_corners=corners, antialias=antialias)
            for mode in ("bilinear", "bicubic")
            for corners, antialias in ((False, False), (True, False), (False, True))
        ]
        grid = x[:, :2].permute(0, 2, 3, 1)
        return (
            nearest,
            smooth,
            F.interpolate(x[None], scale_factor=2, mode="trilinear"),
            F.grid_sample(x, grid, align_corners=False),
        )

    check(function, randn(1, 2, 9, 6))


def test_norms():
    def function(x, w):
        batch = F.batch_norm(x, w, w.abs(), w, -w), F.batch_norm(x, None, None, w, training=True)
        return (
            batch,
            F.instance_norm(x, bias=w),
            F.group_norm(x, 2, w, w),
            F.layer_norm(x, (4, 3)),
            F.rms_norm(x.mT, [4], w),
        )

    check(function, randn(2, 4, 3), randn(4))


def test_fourier_transforms():
    def function(x):
        z = torch.fft.rfft2(x, norm="ortho")
        return (
            z,
            torch.fft.irfft(z, 7, 0),
            torch.fft.ifftn(z),
            torch.fft.hfft(z, norm="forward"),
            z.abs(),
            z.conj() * 2j,
        )

    check(function, randn(3, 6))


def test_linear_algebra():
    def function(a, b):
        la, positive = torch.linalg, a @ a.mT + torch.eye(3)
        solved = (
            la.solve(a, b),
            la.inv(a),
            la.solve_triangular(a, b, upper=True),
            b.cholesky_solve(la.cholesky(positive)),
        )
        return (
            solved,
            la.det(a),
            la.slogdet(a),
            la.pinv(b),
            la.matrix_exp(a),
            la.svdvals(b),
            la.eigvalsh(positive),
            la.lu(b),
        )

    # JAX spells these as calls of its default backend's library.
    where = "cuda:0" if jax.default_backend() == "gpu" else "cpu"
    check(function, randn(2, 3, 3) + 2 * torch.eye(3), randn(2, 3, 2), tolerance=1e-3, device=where)


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
def test_recurrent_layers_give_their_final_states_in_eagers_shapes(kind):
    options = {"proj_size": 3} if kind == "LSTM" else {}
    layer = getattr(torch.nn, kind)(4, 5, 2, batch_first=True, bidirectional=True, **options).eval()

    def function(x):
        output, states = layer(x)
        return output, states, states[-1][-1] + 1

    check(Function(function, layer), randn(2, 3, 4))


def test_recurrent_cells():
    lstm, gru = torch.nn.LSTMCell(4, 5), torch.nn.GRUCell(4, 5, bias=False)
    check(Function(lambda x: (lstm(x, lstm(x)), gru(x, gru(x))), lstm, gru), randn(2, 4))
