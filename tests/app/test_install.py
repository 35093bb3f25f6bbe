"""ward as it is installed: from the package, and from a clone that is then removed."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest

from support import services
from support.paths import ROOT
from support.ward import Ward

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


def run(*command, cwd=None):
    # A make that was started by make would otherwise inherit its variables.
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def installed():
    """clone/ holds what `make install` put there, and package/ the unpacked .deb."""
    with services.scratch_directory() as place:
        checkout = place / "checkout"
        run("git", "clone", "--quiet", ROOT.as_uri(), checkout)
        run("make", f"-j{os.cpu_count()}", "deb", cwd=checkout)
        for name in ("clone", "removed"):
            run("make", "install", f"DESTDIR={place / name}", "PREFIX=/usr", cwd=checkout)
        run("make", "uninstall", f"DESTDIR={place / 'removed'}", "PREFIX=/usr", cwd=checkout)
        shutil.move(next(checkout.glob("build/ward_*.deb")), place / "ward.deb")
        shutil.rmtree(checkout)
        run("dpkg-deb", "--extract", place / "ward.deb", place / "package")
        yield place


@pytest.mark.parametrize("way", ["package", "clone"])
def test_an_ordinary_user_starts_both_ways(installed, scratch, kafka, way):
    with contextlib.closing(Ward(scratch, True, installed / way / "usr/bin/ward")) as ward:
        assert "after" in ward.run("demo").stdout.lower()

        kafka.dead_letters(3)
        topics = kafka.dead_letter_pattern
        console = ward.terminal("--brokers", kafka.address, "--topics", topics, "--yes")
        console.wait_for_text(re.compile("private", re.I), "3 unresolved", "Connection refused")
        console.press("q")
        assert console.wait_for_exit() == 0


def test_everything_is_installed_and_uninstalled(installed):
    assert files(installed / "clone/usr") >= {
        "bin/ward",
        "lib/systemd/system/ward-worker.service",
        "share/bash-completion/completions/ward",
        "share/doc/ward/docs/examples/config.ini",
        "share/doc/ward/docs/examples/rules.ini",
        "share/man/man1/ward.1",
        "share/ward/themes/dark.ini",
        "share/zsh/site-functions/_ward",
    }
    assert files(installed / "removed") == set()


def test_dpkg_accepts_the_package(installed):
    assert "librdkafka1" in run("dpkg-deb", "--field", installed / "ward.deb", "Depends")
    assert "Inst ward" in run("apt-get", "--simulate", "install", installed / "ward.deb")
