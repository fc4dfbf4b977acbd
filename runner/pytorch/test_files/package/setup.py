"""A package as they are published: its own flags and folders, several architectures, and generated files."""

from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

Path("include/block.h").write_text("constexpr int block = 64;\n")
Path("src/scaling/_version.py").write_text("VERSION = '1.2'\n")

TARGETS = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in (80, 90)]
setup(
    name="scaling",
    package_dir={"": "src"},
    packages=["scaling"],
    ext_modules=[
        CUDAExtension(
            "scaling._C",
            ["csrc/module.c", "csrc/operators.cpp", "csrc/scale.cu"],
            include_dirs=["include"],
            extra_compile_args={"cxx": ["-O3"], "nvcc": ["-O3", "-DOFFSET=0", *TARGETS]},
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
