import os
import signal
import subprocess
import sys

import pytest
from runtime_support import WEIGHT, around_fft, assert_computes, compiled, dense, exported, random
from stablehlo_trt.artifacts import cache

import stablehlo_trt as strt
from stablehlo_trt import translate


@pytest.fixture
def builds(monkeypatch):
    """The names of the engines that are built."""
    names, build_engine = [], translate.build_engine

    def counted(function, *arguments, **options):
        names.append(function.sym_name.value)
        return build_engine(function, *arguments, **options)

    monkeypatch.setattr(translate, "build_engine", counted)
    return names


@pytest.fixture(scope="module")
def program():
    return strt.read(exported(dense, (4, 32)))


def test_a_second_compile_builds_nothing(builds, real_device):
    source = exported(around_fft, "b, 32")
    cold, warm = (compiled(source, real_device, cache=True, max_batch=4) for _ in range(2))
    assert len(builds) == 2
    assert (warm.engines, warm.report) == (cold.engines, cold.report)
    assert_computes(warm(random(3, 32)), around_fft, random(3, 32))


def test_weights_options_and_versions_are_part_of_the_key(program, builds, monkeypatch):
    compiled(program, cache=True)
    other = strt.Program(program.module, {name: -weight for name, weight in program.weights.items()})
    assert_computes(compiled(other, cache=True)(random(4, 32)), lambda x: dense(x, -WEIGHT), random(4, 32))
    compiled(program, cache=True, precision=None)
    monkeypatch.setattr(cache, "VERSION", "TensorRT 99")
    compiled(program, cache=True)
    assert len(builds) == 4


def test_without_the_cache_nothing_is_written(program, cache_folder):
    compiled(program, cache=False)
    assert not cache_folder.exists()


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9] + b"123456789"])
def test_a_damaged_entry_is_rebuilt(program, builds, cache_folder, damage):
    compiled(program, cache=True)
    (entry,) = cache_folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        assert_computes(compiled(program, cache=True)(random(4, 32)), dense, random(4, 32))
    assert len(builds) == 2


def test_the_least_recently_used_entry_goes_first(program, builds, cache_folder, monkeypatch):
    compiled(program, cache=True, optimization_level=1)
    (first,) = cache_folder.iterdir()
    compiled(program, cache=True, optimization_level=2)
    (second,) = set(cache_folder.iterdir()) - {first}
    foreign, abandoned = cache_folder / "notes.txt", cache_folder / f".{'0' * 16}.partial"
    for age, path in enumerate((foreign, abandoned, first, second)):
        path.touch()
        os.utime(path, (age, age))
    monkeypatch.setenv("STABLEHLO_TRT_CACHE_BYTES", str(int(2.5 * first.stat().st_size)))
    compiled(program, cache=True, optimization_level=1)
    compiled(program, cache=True, optimization_level=3)
    assert [path.exists() for path in (foreign, abandoned, first, second)] == [True, False, True, False]


def test_a_cache_that_cannot_be_written_fails_nothing(program, cache_folder):
    cache_folder.write_text("a file is in the way")
    assert_computes(compiled(program, cache=True)(random(4, 32)), dense, random(4, 32))


KILLED_WRITER = """
import os, signal, sys
import stablehlo_trt as strt
from stablehlo_trt.artifacts.container import Writer

def die_halfway(self, file, manifest, write=Writer.write):
    write(self, file, manifest)
    file.truncate(file.tell() // 2)
    os.kill(os.getpid(), signal.SIGKILL)

Writer.write = die_halfway
text = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> { return %x : tensor<2xf32> }"
strt.compile(text, device="cpu", cache=sys.argv[1] == "cache").save(sys.argv[2])
"""


@pytest.mark.parametrize("during", ["save", "cache"])
def test_a_killed_writer_loses_nothing(program, builds, tmp_path, during):
    path = tmp_path / "model.strt"
    compiled(program, cache=True).save(path)
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, during, path]).returncode == -signal.SIGKILL
    assert len(list(tmp_path.rglob(".*.partial"))) == 1
    for executable in (strt.load(path, device="cpu"), compiled(program, cache=True)):
        assert_computes(executable(random(4, 32)), dense, random(4, 32))
    assert len(builds) == 1
