from pathlib import Path

from setuptools import find_packages, setup

NAME = "subt_detection"

setup(
    name=NAME,
    version="0.1.0",
    description="Finds people, backpacks and fire extinguishers in LiDAR and RGB-D clouds, with or without ROS 2.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "models/*", "demo/*", "report/assets/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", [str(path) for path in Path("launch").glob("*.launch.py")]),
        (f"share/{NAME}/config", [str(path) for path in Path("config").iterdir()]),
    ],
    install_requires=[
        "kiss-icp>=1.2; python_version < '3.14'",  # It has no wheel for later ones, and is optional.
        "lz4",
        "matplotlib>=3.5",
        "mcap>=1.1",
        "numba>=0.55",
        "numpy>=1.21",
        "onnxruntime>=1.17",
        "pillow>=9",
        "python-neo-lzf",
        "pyyaml>=5.4",
        "rosbags>=0.11",
        "scipy>=1.8",
        "tqdm>=4.57",
        "velodyne-decoder>=3",
        "zstandard",
    ],
    extras_require={
        "train": [
            "anny>=0.6.2,<0.7",
            "bayesian-optimization>=3,<4",
            "onnx>=1.16",
            "open3d-cpu>=0.19; sys_platform == 'linux' and platform_machine == 'x86_64'",
            "open3d>=0.19; sys_platform != 'linux' or platform_machine != 'x86_64'",
            "safetensors>=0.4",
            "scikit-learn>=1.3",
            "tensorboard>=2.15",
            "torch>=2.13",
            "trimesh>=4",
        ],
        "test": ["hypothesis", "pytest"],
    },
    entry_points={
        "console_scripts": [
            f"subt-detection = {NAME}.cli.main:main",
            f"detector_node = {NAME}.ros.node:main",
        ]
    },
)
