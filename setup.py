from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
NAME = "vln_copilot_ros"
NODES = ["bag_bridge", "captioner", "console", "copilot", "house_sim", "motion", "panorama"]
NODES += ["policy", "recorder", "sim_bridge", "topo_map", "watchdog"]
RUNTIME, VISION = (
    (HERE / "requirements" / name).read_text(encoding="utf-8").split()
    for name in ("runtime.txt", "vision.txt")
)

setup(
    name=NAME,
    version="0.1.0",
    description="Follows spoken-style instructions through buildings, and remembers them.",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    maintainer="The vln_copilot_ros maintainers",
    license="Apache-2.0 AND LicenseRef-Matterport3D-Terms-of-Use",
    license_files=["LICENSE", f"{NAME}/weights/TERMS.md"],
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: [
            "py.typed",
            "weights/TERMS.md",
            "weights/speaker.*",
            "weights/*.safetensors",
            "weights/*/*",
        ],
        f"{NAME}._console": ["pages/*"],
        f"{NAME}.copilot": ["*.yaml"],
        f"{NAME}.language": ["*.yaml"],
        f"{NAME}.learning.parser": ["sentences/*.yaml"],
        f"{NAME}.benchmarks.datasets": ["*.yaml"],
        f"{NAME}.learning.instructions": ["profiles.yaml"],
        f"{NAME}.perception._image_text": ["vocabulary.yaml"],
        f"{NAME}.reports": ["pages/*"],
        f"{NAME}.worlds.matterport": ["sources.json"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/interfaces", ["interfaces/CMakeLists.txt", "interfaces/package.xml"]),
        *(
            (f"share/{NAME}/interfaces/{kind}", glob(f"interfaces/{kind}/*.{kind}"))
            for kind in ("msg", "srv", "action")
        ),
        (f"share/{NAME}/launch", glob("launch/*.py")),
    ],
    install_requires=RUNTIME,
    extras_require={
        # The two builds of ONNX Runtime overwrite each other, and a Jetson brings its own.
        "cpu": ["onnxruntime>=1.17"],
        "gpu": ["onnxruntime-gpu>=1.17"],
        "torch": ["torch>=2.6", "onnx>=1.16", "safetensors", "tensorboardX>=2.6"],
        "vision": VISION,
        "voice": VISION,
        "copilot": [*VISION, "scikit-learn>=1.2"],
        "demo": [*VISION, "mujoco>=3.5", "trimesh>=4.6"],
        "test": ["gguf>=0.14", "hypothesis>=6", "pytest>=8", "pytest-timeout", "pytest-xdist>=3.8"],
    },
    entry_points={
        "console_scripts": [
            f"vln-copilot = {NAME}.cli.main:main",
            f"stack = {NAME}.nodes.stack:main",
            *(f"{node} = {NAME}.nodes.main:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)
