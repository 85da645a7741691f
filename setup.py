"""Builds each src/_core/NAME.pyx as gridclust._core.NAME. GRIDCLUST_SANITIZE=1 makes a checked build."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("src/_core")
CHECKED = os.environ.get("GRIDCLUST_SANITIZE") == "1"
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
SHARED = "gridclust._core._cython"  # one copy of Cython's memoryview code for all kernels


class BuildKernels(build_ext):
    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self):
        # A fused multiply-add would change which pairs at exactly eps are neighbours.
        if self.compiler.compiler_type == "msvc":
            flags = ["/O2", "/fp:precise"]
        else:
            flags = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv", "-Wno-unused-function"]
            flags += ["-O1", "-g", *SANITIZERS] if CHECKED else ["-O3", "-g0"]
        for extension in self.extensions:
            extension.extra_compile_args = flags
            extension.extra_link_args = SANITIZERS if CHECKED else []
        super().build_extensions()


build_dir = Path("build", "checked" if CHECKED else "cython")
extensions = [
    Extension(
        f"gridclust._core.{source.stem}",
        [source.as_posix()],
        include_dirs=[str(KERNELS)],
        depends=[(KERNELS / "portable.h").as_posix()],
    )
    for source in sorted(KERNELS.glob("*.pyx"))
]
setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=cythonize(
        [*extensions, Extension(SHARED, ["_cython.c"])],
        build_dir=str(build_dir),
        include_path=[str(KERNELS)],
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "show_performance_hints": not CHECKED,
        },
    ),
)
