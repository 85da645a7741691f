"""Makes each slip of slips.py in a copy of the working tree, and reports whether the tests catch it.

The copy is kept in build/mutations, so each slip costs only the kernels that it changes.
"""

import argparse
import filecmp
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from slips import ROOT, SLIPS

CLEAN, CHANGED = ROOT / "build" / "mutations" / "clean", ROOT / "build" / "mutations" / "changed"
TIMEOUT = 600  # seconds; a slip can make a loop endless


def copy_working_tree():
    """Files that are the same keep their times, so they are not built again."""
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    names = {Path(name) for name in listed.split("\0") if (ROOT / name).is_file()}
    for name in names:
        if not (CLEAN / name).exists() or not filecmp.cmp(ROOT / name, CLEAN / name, shallow=False):
            (CLEAN / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, CLEAN / name)
    for old in [*CLEAN.glob("src/**/*"), *CLEAN.glob("tests/**/*")]:
        if old.suffix in (".py", ".pyx", ".pxd", ".h") and old.relative_to(CLEAN) not in names:
            old.unlink()


def build(folder):
    places = ["--build-temp", "build/temp", "--build-lib", "build/lib"]
    command = [sys.executable, "setup.py", "-q", "build_ext", "--inplace", *places]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def first_failure(folder, tests):
    """The first test that fails, crashes or hangs; None if all pass."""
    command = [sys.executable, "-m", "pytest", "-xv", "--tb=no", "-rN", "--disable-warnings", *tests]
    environment = {**os.environ, "PYTHONPATH": str(folder / "src")}
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired as timeout:
        output = timeout.stdout.decode()
    else:
        if done.returncode == 0:
            return None
        output = done.stdout.decode()
    started = re.findall(r"^tests/\S+::\w+(?:\[.*?\](?= ))?", output, re.MULTILINE)
    if not started:
        raise SystemExit(f"No test ran:\n{output}")
    return started[-1]


def try_slip(slip):
    shutil.rmtree(CHANGED, ignore_errors=True)
    shutil.copytree(CLEAN, CHANGED)
    (CHANGED / slip.path).write_text(slip.apply(), "utf-8")
    build(CHANGED)
    test = first_failure(CHANGED, slip.tests)
    if test and first_failure(CLEAN, [test]):
        raise SystemExit(f"{test} fails without any slip.")
    return test


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names of the slips")
    names = [name for name in SLIPS if re.search(parser.parse_args().pattern, name)]
    if not names:
        parser.error("no slip has such a name")
    copy_working_tree()
    build(CLEAN)
    n_missed = 0
    for name in names:
        test = try_slip(SLIPS[name])
        n_missed += test is None
        print(f"{name}: caught by {test}" if test else f"{name}: MISSED", flush=True)
    print(f"{len(names) - n_missed} of {len(names)} slips were caught.")
    sys.exit(n_missed > 0)


if __name__ == "__main__":
    main()
