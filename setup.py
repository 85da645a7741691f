"""Builds each src/_core/PATH.pyx as gridclust._core.PATH. GRIDCLUST_SANITIZE=1 makes a checked build."""

import os
import shutil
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
            flags = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"]
            # For a struct that is made as `Name(a, b)`, Cython writes a conversion to a dict that nothing calls.
            flags += ["-Wno-unused-function", "-Wno-unused-label"]
            flags += ["-O1", "-g", *SANITIZERS] if CHECKED else ["-O3", "-g0"]
        for extension in self.extensions:
            extension.extra_compile_args = flags
            extension.extra_link_args = SANITIZERS if CHECKED else []
        super().build_extensions()


build_dir = Path("build", "checked" if CHECKED else "cython")
# Cython looks for a module's .pxd file under the module's full name, so those files are copied to where that leads.
headers = build_dir / "headers"
for header in KERNELS.rglob("*.pxd"):
    copy = headers / "gridclust" / "_core" / header.relative_to(KERNELS)
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(header, copy)
extensions = [
    Extension(
        ".".join(["gridclust._core", *source.relative_to(KERNELS).with_suffix("").parts]),
        [source.as_posix()],
        include_dirs=[str(KERNELS)],
        depends=[header.as_posix() for header in KERNELS.rglob("*.h")],
    )
    for source in sorted(KERNELS.rglob("*.pyx"))
]
setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=cythonize(
        [*extensions, Extension(SHARED, ["_cython.c"])],
        build_dir=str(build_dir),
        include_path=[str(headers)],
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not CHECKED,
        },
    ),
)
