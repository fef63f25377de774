"""fp16 and int8 exports, and what TensorRT needs of every export."""

import os
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from support import observation, read, write
from vln_copilot_ros.benchmarks.speed.synthetic_maps import synthetic_graph, synthetic_observations
from vln_copilot_ros.cli.main import main
from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.inference import sessions, tensorrt
from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.navigator import choose
from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE, load_policy
from vln_copilot_ros.policy.runtime.bundle import read_manifest
from vln_copilot_ros.policy.runtime.checkpoints import bundled_network
from vln_copilot_ros.policy.runtime.export import Half
from vln_copilot_ros.policy.runtime.onnx_runtime import engine
from vln_copilot_ros.policy.runtime.torch_runtime import torch_runtime
from vln_copilot_ros.worlds.matterport.folder import DataFolder

# Each is supported by the operator list of onnx/onnx-tensorrt 8.6, and none has a shape that
# depends on data. Look a new one up there before adding it.
IN_TENSORRT = """
Add ArgMax Cast Clip Concat Constant ConstantOfShape Div Equal Erf Expand Gather GatherElements
Identity LayerNormalization Less LessOrEqual Log MatMul Gemm Mul Range ReduceSum Relu Reshape Shape
Sigmoid Slice Softmax Split Squeeze Sub Transpose Unsqueeze Where
Exp Greater GreaterOrEqual LSTM Not ReduceMax
"""
# Each is in ONNX Runtime's tensorrt_provider_options.h.
TENSORRT_OPTIONS = """
trt_fp16_enable trt_layer_norm_fp32_fallback trt_engine_cache_enable trt_engine_cache_path
trt_timing_cache_enable trt_max_workspace_size trt_profile_min_shapes trt_profile_opt_shapes
trt_profile_max_shapes
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    for precision in ("fp16", "int8"):
        out = str(folder / precision)
        assert main(["export", "default", "--precision", precision, "--out", out]) == 0
    return folder


def choices(policy, size):
    """Yield 25 choices on a map of `size` places, half of which are unreachable."""
    rng, topo_map = random.Random(size), TopoMap()
    near = [observation("alone")]
    if size > 1:
        near = list(
            synthetic_observations(
                synthetic_graph(size // 2, DataFolder(Path("/nowhere"))), 0
            ).values()
        )
    far = [observation(f"island {i}", (-9, i, 0)) for i in range(size - len(near))]
    policy.forget()
    for seen in near + far:
        topo_map.add(seen)
        policy.observe(seen)
    for here in rng.choices(near, k=25):
        policy.instruct(f"find the {rng.choice(sorted(OBJECTS))} in the {rng.choice(ROOMS)}")
        policy.observe(here)
        scores = policy.score(topo_map, [here.place])  # It refuses scores that are not finite.
        yield choose({here.place: scores}, here.place, False)


@pytest.mark.slow
def test_fp16_is_finite_and_chooses_as_fp32_does_at_1_to_500_places(exported, monkeypatch):
    """ONNX Runtime widens much of fp16 on a CPU, so PyTorch also runs it, rounding all."""
    network = bundled_network(DEFAULT_BUNDLE)
    monkeypatch.setattr(network, "stage", lambda name, stage=network.stage: Half(stage(name)))
    exact, half, rounded = (
        load_policy(str(p), "cpu", 0) for p in ("default", *[exported / "fp16"] * 2)
    )
    rounded._runtime = torch_runtime(network, "cpu")
    sizes = (1, 2, 4, 10, 30, 100, 250, 500)
    expected, *actual = (
        [c for size in sizes for c in choices(p, size)] for p in (exact, half, rounded)
    )
    for own in actual:
        alike = sum(a == b for a, b in zip(expected, own, strict=True))
        print(f"{alike} of {len(expected)} choices are fp32's")
        assert alike >= 0.99 * len(expected)


def test_int8_has_int8_weights_and_keeps_to_the_cpu(exported):
    graph = onnx.load(exported / "int8/planner.onnx").graph
    assert "MatMulInteger" in {node.op_type for node in graph.node}
    assert load_policy(str(exported / "int8")).info.runtime.endswith("CPUExecutionProvider int8")
    with pytest.raises(PolicyError, match="int8, which is for CPUs"):
        load_policy(str(exported / "int8"), "cuda")


def test_every_graph_keeps_within_tensorrts_limits_and_has_a_whole_profile(exported, bundles):
    types = onnx.TensorProto
    for folder in (DEFAULT_BUNDLE, exported / "fp16", bundles / "r2r", bundles / "reverie"):
        manifest = read_manifest(folder)
        for stage in manifest.network.stages:
            model = onnx.shape_inference.infer_shapes(onnx.load(folder / f"{stage}.onnx"))
            graph = model.graph
            assert (model.ir_version, [o.version for o in model.opset_import]) == (8, [17])
            assert {node.op_type for node in graph.node} <= {*IN_TENSORRT.split()}
            kinds = {
                v.name: v.type.tensor_type.elem_type for v in (*graph.input, *graph.value_info)
            }
            assert not {types.DOUBLE, types.UINT8} & {*kinds.values()}
            for node in graph.node:
                first = kinds.get(next(iter(node.input), ""))
                assert node.op_type not in ("Equal", "ReduceSum") or first != types.BOOL
                assert node.op_type != "ArgMax" or first in (types.FLOAT, types.FLOAT16)
            profile = engine(manifest, stage).shapes
            assert profile.keys() == {argument.name for argument in graph.input}
            for argument in graph.input:
                sizes = zip(
                    argument.type.tensor_type.shape.dim, *profile[argument.name], strict=True
                )
                for axis, minimum, optimal, maximum in sizes:
                    assert (
                        minimum < optimal < maximum
                        if axis.dim_param
                        else minimum == maximum == axis.dim_value
                    )


def test_the_providers_options_are_known_and_engines_are_kept_by_model_and_device(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    planner = engine(read_manifest(DEFAULT_BUNDLE), "planner")
    options = planner.options("1.20")
    assert options.keys() <= {*TENSORRT_OPTIONS.split()}
    assert "gaps:1x1000x1000" in options["trt_profile_max_shapes"]
    # A GPU build names each option in its libraries. A CPU build has none to compare with.
    libraries = Path(
        os.environ.get("VLN_COPILOT_TEST_RUNTIME") or Path(onnxruntime.__file__).parent
    )
    for provider, names in (("tensorrt", options), ("cuda", sessions.CUDA_OPTIONS)):
        for library in libraries.glob(f"capi/libonnxruntime_providers_{provider}.so"):
            content = library.read_bytes()
            assert not [name for name in names if name.encode() not in content]
    others = [planner.options("1.21"), replace(planner, digest="other").options("1.20")]
    monkeypatch.setattr(tensorrt, "device_identity", lambda: ["another Orin"])
    folders = {o["trt_engine_cache_path"] for o in (options, *others, planner.options("1.20"))}
    assert len(folders) == 4


def test_a_provider_that_does_not_start_is_passed_over_only_under_auto(monkeypatch, caplog):
    offered = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    if onnxruntime.get_device() != "CPU":
        pytest.skip("needs a runtime without a GPU")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
    assert load_policy("default").info.runtime == "ONNX Runtime CPUExecutionProvider"
    assert "not using tensorrt" in caplog.text
    with pytest.raises(PolicyError):
        load_policy("default", "tensorrt")


def test_wrong_numbers_on_the_device_are_refused_at_start_up(exported):
    manifest = read(path := exported / "fp16/bundle.json")
    write(path, manifest | {"trial_logits": (np.array(manifest["trial_logits"]) + 9).tolist()})
    try:
        with pytest.raises(PolicyError, match="differ from PyTorch's in fp32 by 9"):
            load_policy(str(path))
    finally:
        write(path, manifest)
