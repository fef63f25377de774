import os
from contextlib import closing
from pathlib import Path

import pytest

from fake_server import FakeServer
from support import TINY, make_house, need_program
from vln_copilot_ros.cli.main import main
from vln_copilot_ros.worlds.matterport.folder import DataFolder

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Some tests import ONNX Runtime before the package does.
# Tests run side by side, where the software renderer is quicker without threads of its own.
os.environ.setdefault("LP_NUM_THREADS", "0")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, and those that use the global /tf must not overlap.

    Files with long tests go first, so that neither core is left waiting at the end.
    """
    long = {"installation", "safety", "slow"}
    first = {item.path for item in items if long & {mark.name for mark in item.iter_markers()}}
    items.sort(key=lambda item: item.path not in first)
    for item in items:
        name = item.path.stem
        group = "tf" if name in ("test_demo", "test_doctor") else name
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def reference():
    """A folder with mp3d/, duet/ and samples/, which cannot be shipped with the package."""
    if folder := os.environ.get("VLN_COPILOT_TEST_DATA"):
        return Path(folder)
    reason = "needs Matterport3D reference data: set VLN_COPILOT_TEST_DATA (docs/development.md)"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture(scope="session")
def mp3d(reference):
    return reference / "mp3d"


@pytest.fixture(scope="session")
def duet(reference):
    return reference / "duet"


@pytest.fixture(scope="session")
def bundles(duet, tmp_path_factory):
    """The reference checkpoints, exported."""
    folder = tmp_path_factory.mktemp("bundles")
    for name in ("r2r", "reverie"):
        assert main(["export", str(duet / f"tiny_{name}.pt"), "--out", str(folder / name)]) == 0
    return folder


@pytest.fixture(scope="session")
def tiny_blip(tmp_path_factory):
    """BLIP's real classes with random weights, in a folder."""
    import torch
    import transformers

    folder, words = tmp_path_factory.mktemp("blip"), ["a", "room", "with", "sofa", "bed", "white"]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    tokenizer = transformers.BertTokenizer.from_pretrained(folder)
    images = transformers.BlipImageProcessor(size={"height": 32, "width": 32})
    text = {"vocab_size": len(pieces), "bos_token_id": 2, "sep_token_id": 3, "pad_token_id": 0}
    config = transformers.BlipConfig(
        text_config=TINY | text, vision_config=TINY | {"image_size": 32, "patch_size": 16}
    )
    torch.manual_seed(0)
    transformers.BlipForConditionalGeneration(config).save_pretrained(folder)
    transformers.BlipProcessor(images, tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def launch_chromium():
    program = need_program("Chromium", "chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield lambda *flags: playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="module")
def browser(launch_chromium):
    return launch_chromium()


@pytest.fixture
def house(tmp_path):
    return make_house(tmp_path / "data")


@pytest.fixture
def folder(house):
    return DataFolder(house)


@pytest.fixture
def server():
    with closing(FakeServer()) as running:
        yield running


@pytest.fixture
def cli(capfd):
    """Runs `vln-copilot` and checks its status. Gives its output, and its error if it fails."""

    def run(*arguments, status=0):
        capfd.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert code == status, err
        assert "Traceback" not in err
        return out + err if status else out

    return run
